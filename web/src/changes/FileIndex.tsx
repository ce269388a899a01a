/** All changed files at a glance, since the first diff alone can fill the screen. */

import type { Api } from "../api/types";
import { address, go } from "../state/router";
import { Exact } from "../ui/basics";
import { Counts } from "../ui/Diff";
import { Fold } from "../ui/Fold";

export const scrollToFile = (path: string) =>
  document.querySelector(`[data-path="${CSS.escape(path)}"]`)?.scrollIntoView();

/** The address names the file, which unfolds it. */
function show(path: string): void {
  const query = new URLSearchParams(address.value.search);
  query.set("file", path);
  go(`${address.value.pathname}?${query}`, { replace: true });
  scrollToFile(path);
}

export const FileIndex = ({ files }: { files: Api["FileDiff"][] }) => (
  <Fold summary="Go to a file">
    <ul class="list options file-index">
      {files.map((file) => (
        <li key={file.path}>
          <button onClick={() => show(file.path)}>
            <span class="grow">
              <Exact text={file.path} />
            </span>
            {file.status !== "modified" && <span class="tag">{file.status}</span>}
            <Counts added={file.added} removed={file.removed} />
          </button>
        </li>
      ))}
    </ul>
  </Fold>
);
