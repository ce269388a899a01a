/** How the project's `setup` and `check` stand, above a session's prompt box. Their output is in the transcript. */

import { call } from "../api/client";
import type { Session } from "../api/types";
import { stop } from "../state/actions";
import { isBusy, keep } from "../state/hub";
import { reportFailure } from "../state/toasts";
import { HubText } from "../ui/basics";
import { Fold } from "../ui/Fold";
import { LatestCheck } from "./parts";
import { Verdict } from "./Verdict";

const SETUP_STATES = {
  running: "The worktree is being set up. The agent starts after that.",
  failed: "Setup failed.",
  stopped: "Setup was stopped.",
  skipped: "Setup did not run.",
};

export function SetupNotice({ session }: { session: Session }) {
  const { id, setup, worktree } = session;
  if (!setup || setup.state === "passed" || worktree?.state !== "open" || session.moved_to) return null;
  const running = setup.state === "running";
  const again = () => reportFailure(call<Session>("POST", `sessions/${id}/setup`, {}).then(keep));
  return (
    <div class={running ? "notice" : "notice warning"} role="status">
      <p class="grow roomy-field">
        {SETUP_STATES[setup.state]} <HubText text={setup.cause ?? ""} />
      </p>
      {running && !isBusy(session) && <button onClick={() => stop(id)}>Stop setup</button>}
      {!running && !isBusy(session) && <button onClick={again}>Run setup</button>}
    </div>
  );
}

export function CheckFold({ session }: { session: Session }) {
  if (!session.check) return null;
  const summary = (
    <>
      <span class="tool">Check</span> <Verdict check={session.check} />
    </>
  );
  return (
    <Fold class="docked" summary={summary}>
      <LatestCheck session={session} />
    </Fold>
  );
}
