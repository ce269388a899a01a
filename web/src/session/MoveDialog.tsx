import { useState } from "preact/hooks";
import type { Mode } from "../api/types";
import { move } from "../state/actions";
import { clearDrafts, useDraft } from "../state/drafts";
import { sessions } from "../state/hub";
import { FormDialog } from "../ui/Dialog";
import { Field, hostOptions } from "../ui/fields";
import { typing } from "../ui/hooks";
import { choiceOf, onAnotherHost, orNulls, SuccessorFields } from "../ui/modelFields";

export function MoveDialog(props: {
  id: string;
  plan?: string;
  mode?: Mode;
  onMoved?: () => void;
  onClose: () => void;
}) {
  const { id, plan, onClose } = props;
  const session = sessions.value.get(id);
  const hosts = hostOptions(session?.host);
  const name = `move-${id}`; // with a dot, it would follow the session that it moves
  const [host, setHost] = useDraft(`${name}.host`, hosts[0]?.[0] ?? "");
  const [choice, setChoice] = useDraft(`${name}.choice`, onAnotherHost(choiceOf(session)));
  const chooseHost = (chosen: string) => {
    setHost(chosen);
    setChoice(onAnotherHost(choice));
  };
  // A plan's mode is kept on its card, and an older choice must not replace that.
  const [forPlan, forSession] = [useState(props.mode ?? "ask"), useDraft(`${name}.mode`, session?.mode ?? "ask")];
  const [mode, setMode] = plan ? forPlan : forSession;
  // A paused session's queue goes along, and holds the message with which its work goes on.
  const cutShort = !plan && (session?.status !== "idle" || !!session.cut) && !session?.pause;
  const [text, setText] = useDraft(`${name}.text`, cutShort ? "Carry on from where the work stopped." : "");
  const submit = async () => {
    await move(id, { host, mode, plan, ...orNulls(choice), effort: choice.effort, text: text.trim() || null });
    clearDrafts(name);
    props.onMoved?.();
  };
  return (
    <FormDialog
      title={plan ? "Hand the plan to another host" : "Move to another host"}
      action={plan ? "Hand over" : "Move"}
      onClose={onClose}
      onSubmit={submit}
    >
      <p class="muted">
        {plan && session?.channel
          ? "A new session in the same folder gets only the plan, and is not held to the chat's level. The chat goes on."
          : "A new session in the same folder gets the transcript, the plan and the todos. This one is stopped and archived."}
      </p>
      <SuccessorFields
        hosts={hosts}
        cwd={session?.cwd}
        host={[host, chooseHost]}
        choice={[choice, setChoice]}
        mode={[mode, setMode]}
      />
      <Field label="First message (optional)">
        <textarea rows={2} value={text} onInput={typing(setText)} />
      </Field>
    </FormDialog>
  );
}
