/** What a session's menu offers. The palette offers the same. */

import type { Session } from "../api/types";
import { openDialog, type DialogProps } from "../shell/dialogs";
import { OpenBeside } from "../shell/Picker";
import { change } from "../state/actions";
import { clearDrafts, useDraft } from "../state/drafts";
import { go, MAX_PANES, sessionPath, shownSessions } from "../state/router";
import { reportFailure } from "../state/toasts";
import { FormDialog } from "../ui/Dialog";
import { Field, ModelInput } from "../ui/fields";
import { typing } from "../ui/hooks";
import type { Command } from "../ui/Menu";
import { DispatchDialog } from "../workers/DispatchDialog";
import { findIn } from "./find";
import { MoveDialog } from "./MoveDialog";
import { archive } from "./queue";

export function commandsFor(session: Session): Command[] {
  const { id, parent } = session;
  const roomBeside = shownSessions.value.length < MAX_PANES && matchMedia("(min-width: 1000px)").matches;
  const commands = [
    { label: "Find in this session", run: () => findIn(id) },
    !session.moved_to && {
      label: "Dispatch a worker",
      run: () => openDialog((props) => <DispatchDialog parent={id} {...props} />),
    },
    !!parent &&
      session.worktree?.state === "open" && {
        label: "Have it reviewed",
        run: () => openDialog((props) => <DispatchDialog parent={parent} about={id} {...props} />),
      },
    { label: "Rename", run: () => openDialog((props) => <Rename session={session} {...props} />) },
    { label: "Change model", run: () => openDialog((props) => <ChangeModel session={session} {...props} />) },
    roomBeside && { label: "Open another beside it", run: () => openDialog((props) => <OpenBeside {...props} />) },
    { label: "Show its decisions", run: () => go(`/audit?session=${id}`) },
    !session.moved_to &&
      !parent && {
        label: "Move to another host",
        run: () => openDialog((props) => <MoveDialog id={id} {...props} />),
      },
    session.archived
      ? { label: "Unarchive", run: () => reportFailure(change(id, { archived: false })) }
      : { label: "Archive", run: () => reportFailure(archive(id)) },
  ];
  return commands.filter((command) => command !== false);
}

export function closePane(id: string): void {
  const [first, ...rest] = shownSessions.value.filter((other) => other !== id);
  go(first ? sessionPath(first, ...rest) : "/");
}

function Rename({ session, onClose }: DialogProps & { session: Session }) {
  const [title, setTitle] = useDraft(`title.${session.id}`, session.title ?? "");
  const save = () => change(session.id, { title: title.trim() }).then(() => clearDrafts(`title.${session.id}`));
  return (
    <FormDialog title="Rename" action="Rename" onClose={onClose} onSubmit={save}>
      <Field label="Title">
        <input required pattern=".*\S.*" maxLength={200} value={title} onInput={typing(setTitle)} />
      </Field>
    </FormDialog>
  );
}

function ChangeModel({ session, onClose }: DialogProps & { session: Session }) {
  const [model, setModel] = useDraft(`model-${session.id}`, session.model ?? "");
  const save = () => change(session.id, { model }).then(() => clearDrafts(`model-${session.id}`));
  return (
    <FormDialog title="Change model" action="Change" onClose={onClose} onSubmit={save}>
      <Field label="Model">
        <ModelInput host={session.host} value={model} onChange={setModel} />
      </Field>
      <p class="muted small">It holds from the next turn.</p>
    </FormDialog>
  );
}
