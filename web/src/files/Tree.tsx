import { ChevronDown, ChevronRight, File, FileSymlink, Lock, Search } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import type { Api } from "../api/types";
import { Exact, IconButton, Problem } from "../ui/basics";
import { useLoaded } from "../ui/hooks";
import type { Browsing } from "./state";

interface Branch {
  browsing: Browsing;
  depth: number;
  version: string;
  onSearch: () => void;
}

export function Tree({ path, ...branch }: Branch & { path: string }) {
  const { data, problem } = useLoaded<Api["FolderView"]>(branch.browsing.route("tree", { path }), branch.version);
  if (!data) return <Problem text={problem} />;
  const note = data.more ? `${data.more.toLocaleString()} more. Search to find them.` : !data.entries.length && "Empty";
  return (
    <ul style={{ "--depth": branch.depth }} aria-label={path || "Files"}>
      {data.entries.map((entry) => (
        <Entry key={entry.path} entry={entry} {...branch} />
      ))}
      {note && <li class="file-note">{note}</li>}
    </ul>
  );
}

function Entry({ entry, ...branch }: Branch & { entry: Api["FolderEntry"] }) {
  const { browsing } = branch;
  const { path, refusal } = entry;
  const folder = entry.folder && !refusal;
  const open = folder && browsing.unfolded.value.has(path);
  const current = browsing.place.value?.path === path;
  const row = useRef<HTMLButtonElement>(null);
  useEffect(() => void (current && row.current?.scrollIntoView({ block: "nearest" })), [current]);
  const Icon = refusal ? Lock : folder ? (open ? ChevronDown : ChevronRight) : entry.link ? FileSymlink : File;
  const onKeyDown = ({ key }: KeyboardEvent) => {
    if (key === "ArrowRight" && folder) browsing.fold(path, true);
    if (key !== "ArrowLeft") return;
    if (open) browsing.fold(path, false);
    else row.current?.closest("ul")?.closest("li")?.querySelector("button")?.focus();
  };
  const search = () => {
    browsing.within.value = path;
    branch.onSearch();
  };
  return (
    <li>
      <div class="file-entry">
        <button
          ref={row}
          class={entry.ignored || refusal ? "file-row muted" : "file-row"}
          title={refusal ?? (entry.ignored ? "Ignored by git" : undefined)}
          aria-expanded={folder ? open : undefined}
          aria-current={current || undefined}
          onClick={() => (folder ? browsing.fold(path, !open) : browsing.show({ path }))}
          onKeyDown={onKeyDown}
        >
          <Icon />
          <span class="file-name">
            <Exact text={entry.name} />
          </span>
        </button>
        {open && <IconButton icon={Search} label={`Search in ${entry.name}`} onClick={search} />}
      </div>
      {open && <Tree {...branch} path={path} depth={branch.depth + 1} />}
    </li>
  );
}
