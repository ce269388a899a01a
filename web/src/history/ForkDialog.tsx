import { useState } from "preact/hooks";
import { call, PATIENTLY } from "../api/client";
import type { Api, Session } from "../api/types";
import type { DialogProps } from "../shell/dialogs";
import { clearDrafts, useDraft } from "../state/drafts";
import { keep } from "../state/hub";
import { go, sessionPath } from "../state/router";
import { reportFailure } from "../state/toasts";
import { FormDialog } from "../ui/Dialog";
import { Check, Field, hostOptions, Select } from "../ui/fields";
import { typing } from "../ui/hooks";
import { choiceOf, onAnotherHost, SuccessorFields } from "../ui/modelFields";
import { messageOptions, messagesOf, offerAgain } from "./messages";

export function ForkDialog({ session, at, onClose }: DialogProps & { session: Session; at: string }) {
  const { id } = session;
  const messages = messagesOf(id);
  const [message, setMessage] = useState(at);
  const [host, setHost] = useState(session.host);
  const [choice, setChoice] = useState(choiceOf(session));
  const [mode, setMode] = useState(session.requested_mode);
  const [worktree, setWorktree] = useState(false);
  const [text, setText] = useDraft(`fork.${id}`, "");
  const chooseHost = (chosen: string) => {
    setHost(chosen);
    setChoice(chosen === session.host ? { ...choiceOf(session), effort: choice.effort } : onAnotherHost(choice));
  };
  const submit = async () => {
    const given = { message: message || null, model: choice.model || null, text: text.trim() || null };
    const body: Api["Fork"] = { host, mode, worktree, effort: choice.effort, agent: choice.agent.trim(), ...given };
    const fork = keep(await call<Session>("POST", `sessions/${id}/fork`, body, PATIENTLY));
    clearDrafts(`fork.${id}`);
    const leftOut = messages.find((each) => each.id === message);
    if (leftOut && !body.text) reportFailure(offerAgain(leftOut, id, fork.id));
    go(sessionPath(fork.id));
  };
  const end = session.in_turn ? "Before the running turn" : "The end";
  return (
    <FormDialog title="Fork" action="Fork" onClose={onClose} onSubmit={submit}>
      <p class="muted">A new session gets the conversation up to a point. This one goes on untouched.</p>
      <Field label="Fork at">
        <Select
          label="Fork at"
          value={message}
          onChange={setMessage}
          options={[["", end], ...messageOptions(messages)]}
        />
      </Field>
      <SuccessorFields
        hosts={hostOptions()}
        cwd={session.cwd}
        host={[host, chooseHost]}
        choice={[choice, setChoice]}
        mode={[mode, setMode]}
      />
      <div>
        <Check value={worktree} onChange={setWorktree}>
          In a new worktree
        </Check>
        <p class="muted small">
          {worktree
            ? "It works on its own copy, with the files as they were at that point."
            : "It works in the same folder, on the files as they are now."}
        </p>
      </div>
      <Field label="First message (optional)">
        <textarea rows={2} value={text} onInput={typing(setText)} />
      </Field>
    </FormDialog>
  );
}
