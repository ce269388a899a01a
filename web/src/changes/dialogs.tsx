import { useState } from "preact/hooks";
import { call, hasCode } from "../api/client";
import type { Api, Session } from "../api/types";
import type { DialogProps } from "../shell/dialogs";
import { keep } from "../state/hub";
import { say } from "../state/toasts";
import { Exact } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { Check, Field } from "../ui/fields";
import { withTilde } from "../ui/format";
import { typing } from "../ui/hooks";

type Props = DialogProps & { session: Session };

export function CommitDialog(props: Props & { files: Api["FileDiff"][]; unlisted: number; onDone: () => void }) {
  const { session, files } = props;
  const [message, setMessage] = useState("");
  const [leftOut, setLeftOut] = useState<string[]>([]);
  const commit = async () => {
    const paths = files.map((file) => file.path).filter((path) => !leftOut.includes(path));
    if (!paths.length) throw new Error("Choose at least one file.");
    // By name where that is possible, so that a file that appeared meanwhile is not committed unseen.
    const body: Api["NewCommit"] = { message, paths: props.unlisted && !leftOut.length ? null : paths };
    const made = await call<Api["Commit"]>("POST", `sessions/${session.id}/commit`, body);
    say(`Committed ${made.id.slice(0, 8)}.`);
    props.onDone();
  };
  return (
    <FormDialog title="Commit" action="Commit" onClose={props.onClose} onSubmit={commit}>
      <Field label="Commit message">
        <textarea required rows={3} value={message} onInput={typing(setMessage)} />
      </Field>
      <div class="framed padded">
        {files.map(({ path }) => (
          <Check
            key={path}
            value={!leftOut.includes(path)}
            onChange={(kept) => setLeftOut(kept ? leftOut.filter((each) => each !== path) : [...leftOut, path])}
          >
            <code>
              <Exact text={path} />
            </code>
          </Check>
        ))}
      </div>
      <p class="muted small">The repository's hooks are not run, since an agent could have written them.</p>
    </FormDialog>
  );
}

export function MergeDialog({ session, onClose }: Props) {
  const [message, setMessage] = useState("");
  const merge = async () => {
    keep(await call<Session>("POST", `sessions/${session.id}/merge`, { message: message.trim() || null }));
    say("Merged.");
  };
  return (
    <FormDialog title="Merge the worktree" action="Merge" onClose={onClose} onSubmit={merge}>
      <p>
        All its changes, committed or not, go into <code>{withTilde(session.worktree?.origin ?? "")}</code>, and the
        worktree is removed. On a conflict nothing changes.
      </p>
      <Field label="Commit message (leave it empty to get uncommitted changes)">
        <textarea rows={2} value={message} onInput={typing(setMessage)} />
      </Field>
    </FormDialog>
  );
}

export function DiscardDialog({ session, onClose }: Props) {
  const [holdsWork, setHoldsWork] = useState(false);
  const [force, setForce] = useState(false);
  const discard = async () => {
    try {
      keep(await call<Session>("POST", `sessions/${session.id}/discard`, { force }));
    } catch (error) {
      if (!hasCode(error, "would_lose_work")) throw error;
      setHoldsWork(true);
      throw new Error("It holds work that is nowhere else. Merge it, or confirm that it may be lost.", {
        cause: error,
      });
    }
  };
  return (
    <FormDialog danger title="Discard the worktree" action="Discard" onClose={onClose} onSubmit={discard}>
      <p>The worktree and its branch are removed. The project's own folder is not touched.</p>
      {holdsWork && (
        <Check value={force} onChange={setForce}>
          Delete its unmerged work for good
        </Check>
      )}
    </FormDialog>
  );
}
