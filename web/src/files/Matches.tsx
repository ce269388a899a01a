import { File } from "lucide-preact";
import type { Api } from "../api/types";
import { Exact, Problem } from "../ui/basics";
import { counted } from "../ui/format";
import { useLoaded, useSettled } from "../ui/hooks";
import { wholePlace } from "./places";
import type { Browsing } from "./state";

const NAMES_SHOWN = 12;

export function Matches({ browsing, version }: { browsing: Browsing; version: string }) {
  const [query, path] = [browsing.query.value, browsing.within.value];
  const typed = wholePlace(query) ?? { path: query };
  const names = useLoaded<Api["PathMatches"]>(path ? null : browsing.route("tree/names", { q: typed.path }), version);
  const flags = { case: String(browsing.matchCase.value), word: String(browsing.wholeWord.value) };
  const wanted = browsing.route("tree/search", { q: query, path, ...flags });
  const asked = useSettled(wanted);
  const text = useLoaded<Api["TextHits"]>(asked, version);
  const searching = text.loading || asked !== wanted;
  const files = text.data?.files ?? [];
  const named = names.data?.paths.slice(0, files.length ? NAMES_SHOWN : undefined) ?? [];
  return (
    <>
      <Problem text={text.problem ?? names.problem} />
      <ul aria-label="Files by name">
        {named.map(({ path }) => (
          <li key={path}>
            <button class="file-row" title={path} onClick={() => browsing.show({ ...typed, path })}>
              <File />
              <Named path={path} />
            </button>
          </li>
        ))}
      </ul>
      <p class="file-note" role="status">
        {searching ? "Searching the text…" : text.data && summary(text.data)}
      </p>
      {files.map(({ path, hits, more }) => (
        <ul key={path} class="file-hits" aria-label={path}>
          <li class="file-heading" title={path}>
            <Named path={path} />
          </li>
          {hits.map(({ line, before, match, after }) => (
            <li key={line}>
              <button class="file-row" onClick={() => browsing.show({ path, line })}>
                <span class="muted">{line}</span>{" "}
                <span class="file-name">
                  {before}
                  <mark>{match}</mark>
                  {after}
                </span>
              </button>
            </li>
          ))}
          {more > 0 && <li class="file-note">{more.toLocaleString()} more in this file</li>}
        </ul>
      ))}
    </>
  );
}

function summary({ files, complete, too_large }: Api["TextHits"]): string {
  const lines = files.reduce((sum, file) => sum + file.hits.length + file.more, 0);
  return [
    lines ? `${counted(lines, "line")} in ${counted(files.length, "file")}.` : "No line holds that text.",
    complete ? "" : "The search stopped early. Narrow it to see the rest.",
    too_large ? `Only the start of ${counted(too_large, "large file")} was searched.` : "",
  ].join(" ");
}

function Named({ path }: { path: string }) {
  const cut = path.lastIndexOf("/");
  return (
    <span class="file-name">
      <Exact text={path.slice(cut + 1)} /> <span class="muted">{path.slice(0, Math.max(cut, 0))}</span>
    </span>
  );
}
