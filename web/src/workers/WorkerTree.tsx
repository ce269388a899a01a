import type { Session } from "../api/types";
import { hostTitle, titleOf, workersOf } from "../state/hub";
import { sessionPath } from "../state/router";
import { ModeTag, Status } from "../ui/basics";
import { Fold } from "../ui/Fold";
import { counted, spent } from "../ui/format";
import { changesPath } from "../session/commands";

export const below = (id: string): Session[] => workersOf(id).flatMap((worker) => [worker, ...below(worker.id)]);

export const awaitsReview = ({ worktree, worker }: Session) =>
  worktree?.state === "open" && worker?.state === "finished" && !!worker.result?.files_changed.length;

export function WorkerTree({ parent }: { parent: string }) {
  return (
    <ul class="tree">
      {workersOf(parent).map((session) => (
        <li key={session.id}>
          <WorkerRow session={session} />
          {workersOf(session.id).length > 0 && <WorkerTree parent={session.id} />}
        </li>
      ))}
    </ul>
  );
}

function WorkerRow({ session }: { session: Session }) {
  const { id, worker, worktree } = session;
  return (
    <div class="worker">
      <a class="cut" href={sessionPath(id)}>
        {titleOf(session)}
      </a>
      <span class="facts">
        <Status session={session} />
        <span>
          {worker?.task_class} · {hostTitle(session.host)}
        </span>
        <span title={session.capped ?? undefined}>
          <ModeTag mode={session.mode} /> {session.capped && "capped"}
        </span>
        <span class="roomy">{spent(session.usage)}</span>
        {worktree?.state === "merged" && <span class="tag good">merged</span>}
        {awaitsReview(session) && (
          <a href={changesPath(id)}>Review {counted(worker?.result?.files_changed.length ?? 0, "file")}</a>
        )}
        {worker?.group && worktree?.state === "open" && <a href={`/compare?group=${worker.group}`}>Compare</a>}
      </span>
    </div>
  );
}

/** Above a session's prompt box. */
export function Workers({ parent }: { parent: string }) {
  const all = below(parent);
  if (!all.length) return null;
  const unfinished = all.filter((session) => session.worker?.state !== "finished").length;
  const toReview = all.filter(awaitsReview).length;
  const summary = (
    <>
      <span class="tool">
        Workers {all.length - unfinished}/{all.length}
      </span>
      {toReview > 0 && <span>{toReview} to review</span>}
    </>
  );
  return (
    <Fold class="workers" summary={summary} open={unfinished + toReview > 0}>
      <WorkerTree parent={parent} />
    </Fold>
  );
}
