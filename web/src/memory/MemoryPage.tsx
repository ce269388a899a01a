import { useLayoutEffect, useState } from "preact/hooks";
import { withQuery } from "../api/client";
import type { Api } from "../api/types";
import { openDialog } from "../shell/dialogs";
import { connection } from "../state/connection";
import { recentFolders } from "../state/hub";
import { address, go } from "../state/router";
import { Empty, Page, Problem } from "../ui/basics";
import { Check, Select } from "../ui/fields";
import { typing, useLoaded, useReturns, useSettled } from "../ui/hooks";
import { FOR_ALL, MemoryDialog, projectOptions } from "./MemoryDialog";
import { MemoryRow } from "./MemoryRow";
import "./memory.css";

const PAGE = 50;

export function MemoryPage() {
  const id = address.value.searchParams.get("id");
  return (
    <Page title="Memory" lead="Notes that all hosts share. Each of your messages brings up to three that bear on it.">
      {id ? <One key={id} id={id} /> : <Search />}
    </Page>
  );
}

function One({ id }: { id: string }) {
  const { data, problem, reload } = useLoaded<Api["MemoryWithHistory"]>(`memories/${encodeURIComponent(id)}`);
  return (
    <>
      <p>
        <a href="/memory">All memories</a>
      </p>
      <Problem text={problem} />
      {data && (
        <ul class="list">
          <MemoryRow memory={data} projects={[]} onChange={reload} onErased={() => go("/memory", { replace: true })} />
        </ul>
      )}
    </>
  );
}

/** The filters are in the address, so a search can be bookmarked. */
function Search() {
  const { q = "", project = "", deleted = "", from = "" } = Object.fromEntries(address.value.searchParams);
  const set = (change: Record<string, string | number>) =>
    go(withQuery("/memory", { q, project, deleted, ...change }), { replace: true });
  const offset = Math.max(0, Number.parseInt(from) || 0);
  const whose = project === FOR_ALL ? { scope: "user" } : { project };
  const path = useSettled(withQuery("memories", { q: q.trim(), ...whose, deleted, limit: PAGE, offset }), 150);
  // It does not load again by itself as agents write, since the rows' buttons would move under the pointer.
  const { data, problem, reload } = useLoaded<Api["MemoryList"]>(path, `${connection.value === "lost"}${useReturns()}`);
  // A row that was just deleted or restored stays in its place, so that this can be undone.
  const [changed, setChanged] = useState<Record<string, Api["Memory"]>>({});
  const keep = (memory: Api["Memory"]) => setChanged((last) => ({ ...last, [memory.id]: memory }));
  useLayoutEffect(() => setChanged({}), [data]);
  const projects = [...(data?.projects ?? []), ...(project && project !== FOR_ALL ? [project] : [])];
  const [newest] = useState(recentFolders.value[0] ?? FOR_ALL);
  const add = () =>
    openDialog((props) => <MemoryDialog project={project || newest} projects={projects} onDone={reload} {...props} />);
  // The rows that were deleted or restored here have left the list, and those after them have moved up.
  const gone = Object.values(changed).filter((memory) => !!memory.deleted_at !== !!deleted).length;
  const turn = (from: number) => {
    if (from === offset) reload();
    set({ from: from || "" });
    document.querySelector("main .scroller")?.scrollTo(0, 0);
  };
  return (
    <>
      <div class="row" role="search">
        <input
          class="grow roomy-field"
          type="search"
          aria-label="Search"
          placeholder="Search"
          maxLength={1000}
          value={q}
          onInput={typing((q) => set({ q }))}
        />
        <Select
          label="Project"
          value={project}
          onChange={(project) => set({ project })}
          options={[["", "Every memory"], ...projectOptions(projects)]}
        />
        <Check value={!!deleted} onChange={(on) => set({ deleted: on ? "true" : "" })}>
          Deleted
        </Check>
        <button class="primary" onClick={add}>
          Add…
        </button>
      </div>
      <Problem text={problem} />
      {data?.memories.length === 0 && <Empty>{nothing(!!(q.trim() || project || offset), !!deleted)}</Empty>}
      {!!data?.memories.length && (
        <ul class="list" aria-label="Memories">
          {data.memories.map((memory) => (
            <MemoryRow
              key={memory.id}
              memory={changed[memory.id] ?? memory}
              projects={projects}
              onChange={keep}
              onErased={reload}
            />
          ))}
        </ul>
      )}
      {data && (offset > 0 || data.total > PAGE) && (
        <div class="row">
          <span class="muted small grow" role="status">
            {data.memories.length > 0 && `${offset + 1} to ${offset + data.memories.length} of ${data.total}`}
          </span>
          <button aria-disabled={!offset} onClick={() => offset && turn(Math.max(0, offset - PAGE))}>
            Previous
          </button>
          <button
            aria-disabled={offset + PAGE >= data.total}
            onClick={() => offset + PAGE < data.total && turn(offset + PAGE - gone)}
          >
            Next
          </button>
        </div>
      )}
    </>
  );
}

function nothing(filtered: boolean, deleted: boolean): string {
  if (filtered) return "Nothing matches.";
  return deleted ? "Nothing has been deleted." : "Nothing yet. Tell an agent to remember something, or add it here.";
}
