import { useEffect, useState } from "preact/hooks";
import { call, hasCode, messageOf } from "../api/client";
import type { Api, Session } from "../api/types";
import { CheckedOrNot } from "../checks/CheckView";
import type { DialogProps } from "../shell/dialogs";
import { clearDrafts, useDraft } from "../state/drafts";
import { keep } from "../state/hub";
import { say } from "../state/toasts";
import { HubText, Problem } from "../ui/basics";
import { Dialog, FormDialog } from "../ui/Dialog";
import { Check, Field } from "../ui/fields";
import { withTilde } from "../ui/format";
import { typing } from "../ui/hooks";
import { HandConflict } from "./HandConflict";
import { Commits, Paths, Subject, useHooks, WITH_HOOKS } from "./parts";

type Props = DialogProps & { session: Session };

/** Only whether there is a message bears on what a merge would do, so typing one does not ask again. */
function usePreview(session: string, squash: boolean, commits: boolean, round: number) {
  const [state, setState] = useState<{ preview?: Api["MergePreview"]; problem?: string }>({});
  useEffect(() => {
    let wanted = true;
    const body: Api["Merge"] = { squash, message: commits ? "Preview" : null };
    call<Api["MergePreview"]>("POST", `sessions/${session}/merge/preview`, body, { repeatable: true }).then(
      (preview) => wanted && setState({ preview }),
      (error: unknown) => wanted && setState((last) => ({ ...last, problem: messageOf(error) })),
    );
    return () => void (wanted = false);
  }, [session, squash, commits, round]);
  return state;
}

function messageLabel({ uncommitted, commits }: Api["MergePreview"], squash: boolean): string {
  if (squash || !commits.length) return "Commit message (leave it empty to get uncommitted changes)";
  return uncommitted
    ? "Commit message for the uncommitted work (leave it empty to get that uncommitted)"
    : "Commit message for a merge commit (optional)";
}

/** `changes` are those on screen. The hub refuses the merge if the worktree holds anything else. */
export function MergeDialog(props: Props & { changes: Api["Changes"]; onStale: () => void }) {
  const { session, changes, onClose } = props;
  const draft = `merge.${session.id}`;
  const [message, setMessage] = useDraft(`${draft}.message`, "");
  const [squash, setSquash] = useDraft(`${draft}.squash`, false);
  const [round, setRound] = useState(0);
  const [refusal, setRefusal] = useState<string>();
  const { preview, problem } = usePreview(session.id, squash, !!message.trim(), round);
  const hooks = useHooks(message.trim() ? changes.hooks : []);
  if (!preview)
    return (
      <Dialog title="Merge the worktree" onClose={onClose}>
        <Subject session={session} />
        {problem ? <Problem text={problem} /> : <p role="status">Checking what would land…</p>}
      </Dialog>
    );
  const { target } = preview;
  const merge = async () => {
    const body = { message: message.trim() || null, squash, token: changes.token, target, hooks: hooks.choice };
    try {
      const merged = keep(await call<Session>("POST", `sessions/${session.id}/merge`, body, WITH_HOOKS));
      say(`Merged into ${target ?? withTilde(merged.worktree?.origin ?? "")}.`);
      clearDrafts(draft);
    } catch (error) {
      setRefusal(messageOf(error));
      if (!hasCode(error, "unreachable")) setRound(round + 1);
      hooks.explain(error);
    }
  };
  const lookAgain = () => {
    props.onStale();
    onClose();
  };
  const title = target ? `Merge into ${target}` : "Merge the worktree";
  return (
    <FormDialog title={title} action="Merge" onClose={onClose} onSubmit={merge}>
      <Subject session={session} />
      <p>
        Its work goes into <code>{withTilde(session.worktree?.origin ?? "")}</code>, and the worktree is removed. On a
        conflict nothing changes.
      </p>
      <CheckedOrNot session={session} />
      {preview.token && preview.token !== changes.token && (
        <p class="notice warning">
          The worktree has changed since its diff was shown.
          <button type="button" onClick={lookAgain}>
            Show the new diff
          </button>
        </p>
      )}
      {changes.commits.length > 0 && (
        <>
          <div class="framed padded">
            <Commits commits={preview.commits.length ? preview.commits : changes.commits} />
          </div>
          <Check value={squash} onChange={setSquash}>
            Squash: take only the changes, without these commits
          </Check>
        </>
      )}
      {(target ?? message) && (
        <Field label={messageLabel(preview, squash)}>
          <textarea rows={2} value={message} onInput={typing(setMessage)} />
        </Field>
      )}
      {hooks.field}
      {preview.ignored.length > 0 && (
        <div>
          <p>Git ignores these. They are not merged, and bridge keeps a copy:</p>
          <Paths paths={preview.ignored} />
        </div>
      )}
      {preview.notes.map((note) => (
        <p key={note}>
          <HubText text={note} />
        </p>
      ))}
      <Problem text={problem ?? (preview.blocker === refusal ? null : preview.blocker)} />
      {preview.conflicts.length > 0 && <HandConflict session={session} onDone={onClose} />}
    </FormDialog>
  );
}

export function DiscardDialog({ session, onClose }: Props) {
  const [holdsWork, setHoldsWork] = useState(false);
  const [force, setForce] = useState(false);
  const discard = async () => {
    try {
      const discarded = keep(await call<Session>("POST", `sessions/${session.id}/discard`, { force }));
      say(discarded.worktree?.outcome ?? "Discarded.");
    } catch (error) {
      if (hasCode(error, "would_lose_work")) setHoldsWork(true);
      throw error;
    }
  };
  return (
    <FormDialog danger title="Discard the worktree" action="Discard" onClose={onClose} onSubmit={discard}>
      <Subject session={session} />
      <p>The worktree and its branch are removed. The project's own files are not touched.</p>
      {holdsWork && (
        <Check value={force} onChange={setForce}>
          Force: set its unmerged work aside, and discard it
        </Check>
      )}
    </FormDialog>
  );
}
