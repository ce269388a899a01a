/** Going to another machine's pages. */

import { draftOf } from "../session/drafts";
import { openDialog } from "../shell/dialogs";
import { Picker, type Entry } from "../shell/Picker";
import { joined } from "../state/drafts";
import { hostTitle, projectOf, titleOf } from "../state/hub";
import { LOCAL, machine, machineTitle, pageUrl } from "../state/machine";
import { others } from "../state/others";
import { sessionPath, visit } from "../state/router";
import { stored } from "../state/stored";
import { say } from "../state/toasts";
import { lastName } from "../ui/format";
import { MachineIcon } from "../ui/MachineTag";
import { links } from "./watch";

function pickMachine(onChoose: (name: string) => void): void {
  const entries = [{ name: LOCAL, target: "", state: "up" }, ...(links.peek() ?? [])].map(
    ({ name, target, state }) => ({
      label: machineTitle(name),
      hint: state === "down" ? `${target} · link down` : target,
      run: () => name !== machine && onChoose(name),
    }),
  );
  openDialog((props) => (
    <Picker title="Choose a machine" label="Machine" placeholder="A machine's name" entries={entries} {...props} />
  ));
}

/** What was typed for a new session goes along. */
function startOn(name: string): void {
  const draft = draftOf("new");
  if (draft.files.peek().length) return say("Remove the attached files, and attach them on that machine's page.", true);
  const there = stored("draft.new", "", name);
  there.value = joined(there.peek(), draft.text.peek());
  draft.type("");
  visit(pageUrl("/", name));
}

/** With no `path`, it is the choice of where a new session starts. */
export function MachineButton({ path }: { path?: string }) {
  if (!others.value.length) return null;
  const choose = () => pickMachine(path ? (name) => visit(pageUrl(path, name)) : startOn);
  return (
    <button type="button" class="folder" title="Choose a machine" onClick={choose}>
      <MachineIcon name={machine} /> <span class="unseen">Machine: </span>
      <span class="cut">{machineTitle(machine)}</span>
    </button>
  );
}

export const paletteEntries = (): Entry[] => [
  ...others.value.map(({ name }) => ({ label: `Go to ${machineTitle(name)}`, run: () => visit(pageUrl("/", name)) })),
  ...others.value.flatMap(({ name, sessions }) =>
    [...sessions.values()]
      .filter((session) => !session.archived)
      .map((session) => ({
        label: titleOf(session),
        hint: `${machineTitle(name)} · ${hostTitle(session.host)} · ${lastName(projectOf(session))}`,
        run: () => visit(pageUrl(sessionPath(session.id), name)),
      })),
  ),
];
