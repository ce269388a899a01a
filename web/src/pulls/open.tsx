import type { Session } from "../api/types";
import { openDialog } from "../shell/dialogs";
import { pullPath } from "../state/router";
import { lazy } from "../ui/lazy";

const PushDialog = lazy(async () => (await import("./PushDialog")).PushDialog);
const PullDialog = lazy(async () => (await import("./PullDialog")).PullDialog);

export const openPush = (session: Session, onDone?: () => void) =>
  openDialog((props) => <PushDialog session={session} onDone={onDone} {...props} />);

export const openNewPull = (session: Session) =>
  openDialog((props) => <PullDialog session={session} onPushInstead={() => openPush(session)} {...props} />);

/** The number of the pull request that the session opened, or works on. */
export const pullOf = ({ published, worktree }: Session) => published?.pull ?? worktree?.based_on?.pull ?? null;

export function PullLink({ session }: { session: Session }) {
  const number = pullOf(session);
  return number ? <a href={pullPath(session.id)}>Pull request #{number}</a> : null;
}
