/** The dialogs that change one thing about a session. */

import type { Session } from "../api/types";
import type { DialogProps } from "../shell/dialogs";
import { change } from "../state/actions";
import { clearDrafts, useDraft } from "../state/drafts";
import { FormDialog } from "../ui/Dialog";
import { Field, ModelInput } from "../ui/fields";
import { typing } from "../ui/hooks";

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
