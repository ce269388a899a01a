import type { Session } from "../api/types";
import { openUnmerge } from "../history/open";
import { hostTitle, sessions } from "../state/hub";
import { pullPath, sessionPath } from "../state/router";
import type { Transcript } from "../state/transcript";

/** Stands in for the prompt box of a session that can take no more messages. */
export function Ending({
  session: { id, moved_to, worktree, published },
  transcript,
}: {
  session: Session;
  transcript: Transcript;
}) {
  void transcript.revision.value;
  if (moved_to) return <Moved next={sessions.value.get(moved_to)} />;
  if (published?.merged)
    return (
      <p class="notice">
        <span>
          <a href={pullPath(id)}>Pull request #{published.pull}</a> was merged. <a href="/">Start a new session</a> to
          go on.
        </span>
      </p>
    );
  const unmerged = transcript.items.some((item) => item.kind === "rewind" && item.event.merge && !item.event.undoes);
  return (
    <p class="notice">
      <span class="grow roomy-field">
        Its worktree was {worktree?.state}
        {unmerged && ", and the merge was taken back"}. <a href="/">Start a new session</a> to go on.
      </span>
      {worktree?.state === "merged" && !unmerged && <button onClick={() => openUnmerge(id)}>Undo the merge…</button>}
    </p>
  );
}

const Moved = ({ next }: { next?: Session }) => (
  <p class="notice">
    {next ? (
      <span>
        This conversation goes on in <a href={sessionPath(next.id)}>{hostTitle(next.host)}</a>.
      </span>
    ) : (
      "This conversation went on in a session that has been deleted. Fork it to go on from here."
    )}
  </p>
);
