import type { Api, Session } from "../api/types";
import { Subject } from "../changes/parts";
import { CheckedOrNot } from "../checks/CheckView";
import type { DialogProps } from "../shell/dialogs";
import { clearDrafts, useDraft } from "../state/drafts";
import { go, pullPath } from "../state/router";
import { say } from "../state/toasts";
import { Dialog, FormDialog } from "../ui/Dialog";
import { Check, Field } from "../ui/fields";
import { typing } from "../ui/hooks";
import { usePushing } from "./pushing";

const TITLE = "Open a pull request";

export function PullDialog({
  session,
  onClose,
  onPushInstead,
}: DialogProps & { session: Session; onPushInstead: () => void }) {
  const name = `pull.${session.id}`;
  const [base, setBase] = useDraft(`${name}.base`, "");
  const pushing = usePushing(session, "pull/draft", (draft: Api["PullDraft"]) => draft.push, {
    base: base.trim() || null,
  });
  const { answer: drafted, problem, fields, blocked, submit } = pushing;
  const [title, setTitle] = useDraft(`${name}.title`, drafted?.title ?? "");
  const [body, setBody] = useDraft(`${name}.body`, drafted?.body ?? "");
  const [draft, setDraft] = useDraft(`${name}.draft`, false);
  if (drafted?.existing)
    return (
      <Dialog title={TITLE} onClose={onClose}>
        <p>
          Its branch has an open pull request already:{" "}
          <a href={pullPath(session.id)} onClick={onClose}>
            #{drafted.existing.number} {drafted.existing.title}
          </a>
        </p>
        <div class="row end">
          <button onClick={onPushInstead}>Push to it…</button>
        </div>
      </Dialog>
    );
  const open = async () => {
    const { pull, created } = await submit<Api["OpenedPull"]>("pull", { title, body, draft });
    clearDrafts(name);
    say(created ? `Opened #${pull.number}.` : `#${pull.number} was open already, so nothing was changed.`);
    go(pullPath(session.id));
  };
  return (
    <FormDialog title={TITLE} action="Push and open" blocked={blocked} onClose={onClose} onSubmit={open}>
      <Subject session={session} />
      <CheckedOrNot session={session} />
      {drafted && (
        <>
          <Field label="Title">
            <input required maxLength={256} value={title} onInput={typing(setTitle)} />
          </Field>
          <Field label="Description">
            <textarea rows={8} value={body} onInput={typing(setBody)} />
          </Field>
          <Check value={draft} onChange={setDraft}>
            Open it as a draft
          </Check>
        </>
      )}
      {(drafted || base) && (
        <Field label={drafted ? `Into this branch of ${drafted.repository}` : "Into this branch"}>
          <input class="mono" placeholder={drafted?.base} value={base} onInput={typing(setBase)} />
        </Field>
      )}
      {fields}
      {!drafted && problem && (
        <p>
          A push needs neither <code>gh</code> nor GitHub.{" "}
          <button type="button" class="inline" onClick={onPushInstead}>
            Only push…
          </button>
        </p>
      )}
    </FormDialog>
  );
}
