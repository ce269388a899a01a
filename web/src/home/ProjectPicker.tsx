/** The project that a page is about. It is in the address, so a link or a reload keeps it. */

import { useState } from "preact/hooks";
import { openDialog } from "../shell/dialogs";
import { recentFolders } from "../state/hub";
import { address, go } from "../state/router";
import { Select, type Choosing } from "../ui/fields";
import { nameFirst } from "../ui/format";
import { FolderPicker } from "./FolderPicker";

const show = (project: string) =>
  go(`${address.value.pathname}?${new URLSearchParams({ project })}`, { replace: true });

/** Empty for no project. */
export function useProject(initial = recentFolders.value[0] ?? ""): [string, (project: string) => void] {
  // The newest session changes while others work, and the project on show must not change with it.
  const [first] = useState(initial);
  return [address.value.searchParams.get("project") ?? first, show];
}

/** `none` names the empty choice, and `known` are projects to offer besides those of the sessions. */
export function ProjectPicker(props: Choosing<string> & { none?: string; known?: string[] }) {
  const { value, onChange, none = "No project", known = [] } = props;
  const folders = [...new Set([value, ...known, ...recentFolders.value])].filter(Boolean).sort();
  const options = folders.map((folder): [string, string] => [folder, nameFirst(folder)]);
  const pick = () => openDialog((dialog) => <FolderPicker start={value || "~"} onChoose={onChange} {...dialog} />);
  return (
    <>
      <Select label="Project" value={value} onChange={onChange} options={[["", none], ...options]} />
      <button onClick={pick}>Another folder…</button>
    </>
  );
}
