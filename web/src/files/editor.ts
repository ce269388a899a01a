/** The person's editor, which a browser can reach only by an address of the editor's own scheme. */

import { isRemote, LOCAL } from "../state/machine";
import { stored } from "../state/stored";

export const EDITORS: [address: string, name: string][] = [
  ["vscode://file{path}:{line}", "Visual Studio Code"],
  ["cursor://file{path}:{line}", "Cursor"],
  ["windsurf://file{path}:{line}", "Windsurf"],
  ["vscodium://file{path}:{line}", "VSCodium"],
  ["zed://file{path}:{line}", "Zed"],
  ["idea://open?file={path}&line={line}", "IntelliJ IDEA"],
  ["pycharm://open?file={path}&line={line}", "PyCharm"],
  ["webstorm://open?file={path}&line={line}", "WebStorm"],
];

export const editor = stored("editor", "", LOCAL);
export const linksOpenEditor = stored("linksOpenEditor", true, LOCAL);

/** A browser's own schemes would run the path as code, or send it to a server. */
export const isEditorAddress = (address: string) =>
  /^(?!(?:javascript|data|blob|https?|file):)[a-z][a-z\d+.-]*:\S*\{path\}\S*$/i.test(address);

export function inEditor(absolute: string, line = 1): string | undefined {
  // The editor would open the local file of that name, which another machine must not get to choose.
  if (isRemote || !isEditorAddress(editor.value)) return undefined;
  const path = absolute.split("/").map(encodeURIComponent).join("/");
  return editor.value.replace(/\{(path|line)\}/g, (_, name) => (name === "path" ? path : String(line)));
}
