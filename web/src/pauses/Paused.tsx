import { call } from "../api/client";
import type { Session } from "../api/types";
import { MoveDialog } from "../session/dialogs";
import { openDialog } from "../shell/dialogs";
import { openSpending } from "../spending/open";
import { hasEnded, keep, workersOf } from "../state/hub";
import { HubText, Problem } from "../ui/basics";
import { shortTime } from "../ui/format";
import { useTask } from "../ui/hooks";

const firstPaused = (session: Session): Session | undefined =>
  session.pause ? session : workersOf(session.id).map(firstPaused).find(Boolean);

/** Above the prompt box, while the session or a worker of its waits at a limit. */
export function Paused({ session }: { session: Session }) {
  const task = useTask();
  const paused = firstPaused(session);
  if (!paused?.pause || hasEnded(session)) return null;
  const { id, parent } = session;
  const resume = () =>
    task.run(() => call<Session>("POST", `sessions/${id}/resume`, {}, { repeatable: true }).then(keep));
  return (
    <div class="notice warning held" role="status">
      <p class="grow roomy-field">
        <strong>
          {paused === session ? "Paused" : "A worker is paused"}
          {paused.pause.until && ` until ${shortTime(paused.pause.until)}`}.
        </strong>{" "}
        <HubText text={paused.pause.text} />
      </p>
      {paused.pause.reason === "spending_limit" ? (
        <button onClick={() => openSpending(paused)}>Raise the limit…</button>
      ) : (
        <div class="row">
          <button aria-busy={task.busy} onClick={resume}>
            Resume now
          </button>
          {paused === session && !parent && (
            <button onClick={() => openDialog((props) => <MoveDialog id={id} {...props} />)}>
              Move to another host…
            </button>
          )}
        </div>
      )}
      <Problem text={task.problem} />
    </div>
  );
}
