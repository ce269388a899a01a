import type { Session } from "../api/types";
import { hostTitle, sessions } from "../state/hub";
import { sessionPath } from "../state/router";

/** Stands in for the prompt box of a session that can take no more messages. */
export function Ending({ session: { moved_to: next, worktree } }: { session: Session }) {
  return (
    <p class="notice">
      {next ? (
        <span>
          This conversation goes on in{" "}
          <a href={sessionPath(next)}>{hostTitle(sessions.value.get(next)?.host ?? "another session")}</a>.
        </span>
      ) : (
        <span>
          Its worktree was {worktree?.state}. <a href="/">Start a new session</a> to go on.
        </span>
      )}
    </p>
  );
}
