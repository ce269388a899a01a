import { ArrowUp, Square } from "lucide-preact";
import type { Session } from "../api/types";
import { PromptBox } from "../prompt/PromptBox";
import { destinationOf } from "../prompt/sources";
import { stop } from "../state/actions";
import { hostTitle, isBusy } from "../state/hub";
import { Problem } from "../ui/basics";
import { MODE_LABELS } from "../ui/format";
import { useTask } from "../ui/hooks";
import { Answer } from "./Answer";
import { draftOf } from "./drafts";
import { ModeLine, ModeSwitch } from "./ModeSwitch";
import { openSlashDialog, sendDraft } from "./slash";

export function Composer({ session }: { session: Session }) {
  const draft = draftOf(session.id);
  const task = useTask();
  const send = (steer: boolean) =>
    draft.isEmpty || task.run(async () => (await openSlashDialog(session, draft)) || sendDraft(session.id, steer));
  const busy = isBusy(session);
  const queues = session.in_turn || !!session.pause || session.worker?.state === "queued";
  return (
    <>
      <Answer draft={draft} />
      <Problem text={task.problem && `Not sent. ${task.problem}`} />
      <PromptBox
        draft={draft}
        to={destinationOf(session)}
        label="Message"
        placeholder={queues ? "Queue a message" : `Message ${hostTitle(session.host)}`}
        onSubmit={send}
      >
        <ModeSwitch session={session} />
        <span class="grow" />
        {session.in_turn && !draft.isEmpty && (
          <button type="button" class="quiet" title="Join the running turn (Ctrl+Enter)" onClick={() => send(true)}>
            Send now
          </button>
        )}
        {busy && (
          <button type="button" onClick={() => stop(session.id)}>
            <Square class="solid" /> Stop
          </button>
        )}
        <button class="primary send" aria-label={queues ? "Queue" : "Send"} aria-disabled={draft.isEmpty}>
          <ArrowUp />
        </button>
      </PromptBox>
      <ModeLine mode={session.mode} sandboxed={session.sandboxed} cap={capOf(session)} />
    </>
  );
}

function capOf({ capped, requested_mode: asked }: Session): string | null {
  return capped && `Capped below ${MODE_LABELS[asked]}. ${capped}`;
}
