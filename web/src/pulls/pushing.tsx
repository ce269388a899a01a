/** What the dialogs that push and that open a pull request share. */

import { useRef, useState } from "preact/hooks";
import { call, isUnreachable, newKey } from "../api/client";
import type { Api, Session } from "../api/types";
import { Commits, Paths, useHooks, WITH_HOOKS } from "../changes/parts";
import { clearDrafts, useDraft } from "../state/drafts";
import { Exact, Problem } from "../ui/basics";
import { Check, Field, Select } from "../ui/fields";
import { Fold } from "../ui/Fold";
import { counted } from "../ui/format";
import { typing, usePreview, useSettled } from "../ui/hooks";

/** `route` answers with what a push would do, which `pushOf` finds in its answer. */
export function usePushing<Answer>(
  session: Session,
  route: string,
  pushOf: (answer: Answer) => Api["PushPreview"],
  more: object = {},
) {
  // A pull request takes the uncommitted work in any case, by default under its title.
  const isPull = route.startsWith("pull");
  const draft = `push.${session.id}`;
  const [remote, setRemote] = useDraft(`${draft}.remote`, "");
  const [branch, setBranch] = useDraft(`${draft}.branch`, "");
  const [message, setMessage] = useDraft(`${draft}.message`, isPull ? "" : (session.title ?? ""));
  // These are decided anew for each push, so they are no drafts.
  const [personal, setPersonal] = useState(false);
  const [keys, setKeys] = useState<string[]>([]);
  const [replace, setReplace] = useState<string | null>(null);
  const [action] = useState(newKey);
  const [round, setRound] = useState(0);
  const hooks = useHooks([]);
  const choices = {
    remote: remote || null,
    branch: branch.trim() || null,
    personal,
    key_files: keys,
    replace,
    ...more,
  };
  // A preview asks the remote, so typing must not make one for each letter.
  const wanted = JSON.stringify({ ...choices, message: message.trim() ? "Preview" : null });
  const asked = useSettled(wanted, 300);
  const { current, problem } = usePreview<Answer>(
    `sessions/${session.id}/${route}`,
    JSON.parse(asked) as object,
    round,
  );
  // A mistyped name must not take away the field in which to correct it.
  const last = useRef(current);
  const answer = (last.current = current ?? last.current);
  const push = answer && pushOf(answer);

  const submit = async <Done,>(route: string, rest: object = {}): Promise<Done> => {
    const commits = push?.uncommitted.length && message.trim();
    const body = { ...choices, message: commits || null, commit: push?.commit, hooks: hooks.choice, ...rest };
    try {
      const done = await call<Done>("POST", `sessions/${session.id}/${route}`, body, { ...WITH_HOOKS, action });
      clearDrafts(draft);
      return done;
    } catch (error) {
      // It may have got halfway, as when it committed and could not push.
      if (!isUnreachable(error)) setRound(round + 1);
      return hooks.explain(error);
    }
  };
  const refusal = problem ?? push?.blocker;
  // It is there before the first answer too, which can be a refusal that asks for a branch.
  const needsName = !!refusal?.includes("`branch`");
  const where = (push || branch || remote || needsName) && (
    <Fold summary={push ? <Destination push={push} /> : "Where it goes"} open={needsName || !!branch || !!remote}>
      <div class="row">
        {(push || remote) && (
          <Field label="Remote">
            <Select
              label="Remote"
              value={remote || (push?.remote ?? "")}
              onChange={setRemote}
              options={
                push
                  ? push.remotes.map((each) => [each, each])
                  : [
                      [remote, remote],
                      ["", "The usual one"],
                    ]
              }
            />
          </Field>
        )}
        <Field label="Branch on the remote">
          <input class="mono" placeholder={push?.branch} value={branch} onInput={typing(setBranch)} />
        </Field>
      </div>
    </Fold>
  );
  const contents = push && (
    <>
      {push.commits.length > 0 && (
        <div class="framed padded listing" tabIndex={0} role="group" aria-label="Commits to push">
          <Commits commits={push.commits} />
        </div>
      )}
      {push.uncommitted.length > 0 && (
        <div class="stack tight">
          <Field label={`Commit message for ${counted(push.uncommitted.length, "uncommitted file")}`}>
            <textarea
              rows={isPull ? 1 : 2}
              placeholder={isPull ? "The title" : "With none, they are not pushed"}
              value={message}
              onInput={typing(setMessage)}
            />
          </Field>
          <div class="listing" tabIndex={0} role="group" aria-label="Uncommitted files">
            <Paths paths={push.uncommitted} />
          </div>
        </div>
      )}
      {push.key_files.map((path) => (
        <Check
          key={path}
          value={keys.includes(path)}
          onChange={(on) => setKeys(on ? [...keys, path] : keys.filter((each) => each !== path))}
        >
          Publish{" "}
          <code>
            <Exact text={path} />
          </code>
          , which may hold keys
        </Check>
      ))}
      {push.personal.length > 0 && (
        <Check value={personal} onChange={setPersonal}>
          Publish your own uncommitted work too, in <Exact text={push.personal.join(", ")} />
        </Check>
      )}
      {push.change === "force" && (
        <Check value={replace === push.remote_commit} onChange={(on) => setReplace(on ? push.remote_commit : null)}>
          Force: replace <code>{push.remote_commit?.slice(0, 8)}</code> on the remote, whose commits this branch lacks
        </Check>
      )}
      {hooks.field}
    </>
  );
  const fields = (
    <>
      {where}
      {contents}
      <Problem text={refusal} />
      {!push && !problem && <p role="status">Asking the remote…</p>}
      {refusal && (
        <div class="row">
          <button type="button" onClick={() => setRound(round + 1)}>
            Look again
          </button>
        </div>
      )}
    </>
  );
  return { answer, problem, fields, submit, blocked: !current || asked !== wanted || !!push?.blocker };
}

const Destination = ({ push }: { push: Api["PushPreview"] }) => (
  <span class="destination">
    {{ create: "Makes", update: "Updates", force: "Replaces", none: "Has every commit:" }[push.change]}{" "}
    <strong>
      <Exact text={`${push.remote}/${push.branch}`} />
    </strong>{" "}
    at <Exact text={push.url} />
  </span>
);
