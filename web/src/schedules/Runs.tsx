import { useState } from "preact/hooks";
import type { Api } from "../api/types";
import { sessions } from "../state/hub";
import { changesPath, sessionPath } from "../state/router";
import { HubText, Problem, StatusLabel } from "../ui/basics";
import { moment, spent } from "../ui/format";
import { useLoaded } from "../ui/hooks";

const FIRST_RUNS = 10;

export function Runs({ schedule, version }: { schedule: string; version: unknown }) {
  const { data, problem } = useLoaded<Api["ScheduledRuns"]>(`schedules/${schedule}/runs`, version);
  const [all, setAll] = useState(false);
  if (!data) return <Problem text={problem} />;
  if (!data.runs.length) return <p class="muted small">It has not run yet.</p>;
  const shown = all ? data.runs : data.runs.slice(0, FIRST_RUNS);
  return (
    <>
      <ul class="stack tight" aria-label="Runs">
        {shown.map((run) => (
          <li key={run.number}>
            <Run run={run} />
          </li>
        ))}
      </ul>
      {shown.length < data.runs.length && (
        <button class="more" onClick={() => setAll(true)}>
          Show {data.runs.length - shown.length} more
        </button>
      )}
    </>
  );
}

export function Run({ run }: { run: Api["ScheduledRun"] }) {
  const session = sessions.value.get(run.session ?? "");
  const time = moment(run.started_at ?? run.due_at);
  return (
    <div class="facts">
      <StatusLabel status={run.state} />
      {session ? <a href={sessionPath(session.id)}>{time}</a> : <span>{time}</span>}
      {run.by_hand && <span>by hand</span>}
      {run.skipped > 1 && <span>{run.skipped} times in a row</span>}
      {session && <span>{spent(session.usage)}</span>}
      {run.changed === false && <span>changed nothing</span>}
      {run.changed && session?.worktree?.state === "open" && <a href={changesPath(session.id)}>Review its changes</a>}
      {run.note && (
        <span>
          <HubText text={run.note} />
        </span>
      )}
    </div>
  );
}
