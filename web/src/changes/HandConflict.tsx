import { call, PATIENTLY } from "../api/client";
import type { Api, Session } from "../api/types";
import { go, sessionPath } from "../state/router";
import { say } from "../state/toasts";
import { Problem } from "../ui/basics";
import { counted } from "../ui/format";
import { useTask } from "../ui/hooks";

/** `base` is the branch to catch up with, if that is not the merge's target. */
export function HandConflict({ session, base, onDone }: { session: Session; base?: string; onDone?: () => void }) {
  const task = useTask();
  const hand = async () => {
    const { files } = await call<Api["HandedConflict"]>("POST", `sessions/${session.id}/conflict`, { base }, PATIENTLY);
    say(`The agent has the conflicts in ${counted(files.length, "file")}.`);
    onDone?.();
    go(sessionPath(session.id));
  };
  return (
    <>
      <div class="notice">
        <p class="grow roomy-field">
          The agent can settle the conflict in its worktree. Your own files stay as they are.
        </p>
        <button type="button" aria-busy={task.busy} onClick={() => task.run(hand)}>
          Hand it to the agent
        </button>
      </div>
      <Problem text={task.problem} />
    </>
  );
}
