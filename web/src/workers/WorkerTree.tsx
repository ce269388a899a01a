import type { Api, Session } from "../api/types";
import { claimsWork, Verdict } from "../checks/Verdict";
import { PullLink } from "../pulls/open";
import { stop } from "../state/actions";
import { hostTitle, sessions, titleOf, workersOf } from "../state/hub";
import { changesPath, sessionPath } from "../state/router";
import { ModeTag, Status } from "../ui/basics";
import { Fold } from "../ui/Fold";
import { counted, excerpt, spent } from "../ui/format";
import { mergedLabel } from "./ResultView";
import { below, filesToReview } from "./reviews";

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
  const files = filesToReview(session);
  return (
    <div class="worker">
      <a class="cut" href={sessionPath(id)}>
        {titleOf(session)}
      </a>
      <span class="facts">
        <Status session={session} />
        {(worker?.state === "finished" || session.check?.state === "running") && (
          <Verdict check={session.check} claims={claimsWork(session, worker?.result)} />
        )}
        <span>
          {worker?.task_class} · {hostTitle(session.host)}
        </span>
        <span title={session.capped ?? undefined}>
          <ModeTag mode={session.mode} /> {session.capped && "capped"}
        </span>
        <span class="roomy">{spent(session.usage)}</span>
        {worktree?.state === "merged" && <span class="tag good">{mergedLabel(session)}</span>}
        {files > 0 && <a href={changesPath(id)}>Review {counted(files, "file")}</a>}
        <PullLink session={session} />
        {worker?.group && <a href={`/compare?group=${worker.group}`}>Compare</a>}
        {worker?.state !== "finished" && (
          <button aria-label={`Stop ${titleOf(session)}, on ${hostTitle(session.host)}`} onClick={() => stop(id)}>
            Stop
          </button>
        )}
      </span>
    </div>
  );
}

/** In the parent's transcript. */
export function WorkerMoved({ event }: { event: Api["Dispatched"] }) {
  const heir = sessions.value.get(event.worker);
  if (!heir) return <p class="remark">A worker moved to another host</p>;
  return (
    <p class="remark">
      <span>
        <a href={sessionPath(heir.id)}>{excerpt(titleOf(heir))}</a> goes on in {hostTitle(heir.host)}
      </span>
    </p>
  );
}

/** Above a session's prompt box. */
export function Workers({ parent }: { parent: string }) {
  const all = below(parent);
  if (!all.length) return null;
  const unfinished = all.filter((session) => session.worker?.state !== "finished").length;
  const toReview = all.filter(filesToReview).length;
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
