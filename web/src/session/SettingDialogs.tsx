/** The dialogs that change one thing about a session. */

import type { Session } from "../api/types";
import type { DialogProps } from "../shell/dialogs";
import { change } from "../state/actions";
import { clearDrafts, useDraft } from "../state/drafts";
import { FormDialog } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { typing } from "../ui/hooks";
import { choiceOf, ModelFields } from "../ui/modelFields";

export function Rename({ session, onClose }: DialogProps & { session: Session }) {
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

export function ChangeModel({ session, onClose }: DialogProps & { session: Session }) {
  const [name, now] = [`choice-${session.id}`, choiceOf(session)];
  const [choice, setChoice] = useDraft(name, now);
  // Only what differs is sent, since naming a model counts as picking it.
  const changed = Object.entries({ ...choice, agent: choice.agent.trim() }).filter(
    ([field, value]) => value !== now[field as keyof typeof now],
  );
  const save = () => change(session.id, Object.fromEntries(changed)).then(() => clearDrafts(name));
  return (
    <FormDialog title="Model, effort and agent" action="Change" onClose={onClose} onSubmit={save}>
      <ModelFields host={session.host} cwd={session.cwd} value={choice} onChange={setChoice} />
      <p class="muted small">They hold from the next turn. Whichever agent you choose, its calls pass the gate.</p>
    </FormDialog>
  );
}
