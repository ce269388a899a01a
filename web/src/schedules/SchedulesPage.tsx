import { call, hasCode, PATIENTLY } from "../api/client";
import type { Api } from "../api/types";
import { openDialog, type DialogProps } from "../shell/dialogs";
import { focusWork } from "../shell/focus";
import { budgetText } from "../spending/budget";
import { connection } from "../state/connection";
import { clearDrafts } from "../state/drafts";
import { hostTitle, newestFirst, sessions } from "../state/hub";
import { sessionPath } from "../state/router";
import { Empty, HubText, ModeTag, Page, Problem } from "../ui/basics";
import { FormDialog } from "../ui/Dialog";
import { Fold } from "../ui/Fold";
import { excerpt, lastName, withTilde } from "../ui/format";
import { usePolled, useTask } from "../ui/hooks";
import { foldOf } from "../ui/modes";
import { Sentences } from "../ui/Sentences";
import { Run, Runs } from "./Runs";
import { ScheduleDialog } from "./ScheduleDialog";
import { inZone, timeoutText } from "./timing";

type Schedule = Api["Schedule"];
const OPEN_RUNS = ["queued", "running", "waiting", "paused"];

const nameOf = ({ title, text }: Schedule) => title ?? excerpt(text);

/** No event tells of a schedule, and a run's end is noted a little after its session's. */
const waitAfter = ({ schedules }: Api["ScheduleList"]) =>
  schedules.some(({ last_run }) => OPEN_RUNS.includes(last_run?.state ?? "")) ? 2000 : 15_000;

export function SchedulesPage() {
  const runs = newestFirst.value.filter((session) => session.schedule);
  const version = [connection.value, ...runs.map(({ id, status }) => id + status).sort()].join();
  const { data, problem, reload } = usePolled<Api["ScheduleList"]>("schedules", waitAfter, version);
  return (
    <Page title="Schedules" lead="Tasks that start by themselves. Each run is a session in a worktree of its own.">
      <div class="row">
        <button class="primary" onClick={() => openDialog((props) => <ScheduleDialog onDone={reload} {...props} />)}>
          New schedule…
        </button>
      </div>
      <Problem text={problem} />
      <Sentences class="notice failure" texts={data?.problems ?? []} />
      {data?.schedules.length === 0 && (
        <Empty>
          Nothing is scheduled. Have an agent update dependencies each week, say, or look into failing tests each night.
        </Empty>
      )}
      {data?.schedules.map((schedule) => (
        <Entry key={schedule.id} schedule={schedule} onChange={reload} />
      ))}
      <p class="muted small">
        <HubText text="Runs start only while the hub is running. `bridge service install` keeps it running." />
      </p>
    </Page>
  );
}

function Entry({ schedule, onChange }: { schedule: Schedule; onChange: () => void }) {
  const { id, paused, next_at, timezone, last_run, proposed_by } = schedule;
  const task = useTask();
  const act = (work: () => Promise<unknown>) => () => task.run(() => work().finally(onChange));
  const { mode, cap } = foldOf(schedule.mode);
  const limit = budgetText(schedule.budget);
  return (
    <section class="box stack tight schedule" aria-label={nameOf(schedule)} aria-busy={task.busy}>
      <h2>
        {nameOf(schedule)} {paused && <span class="tag caution">paused</span>}
      </h2>
      <p>
        {schedule.summary}{" "}
        <span class="muted">
          {next_at !== null ? `Next: ${inZone(next_at, timezone)}` : !paused && "No time is left."}
        </span>
      </p>
      <div class="facts">
        <span title={withTilde(schedule.cwd)}>{lastName(schedule.cwd)}</span>
        <span>{[hostTitle(schedule.host), schedule.model].filter(Boolean).join(" · ")}</span>
        <span title={cap ?? undefined}>
          <ModeTag mode={mode} /> {cap && "capped"}
        </span>
        {limit && <span>up to {limit} a run</span>}
        <span>stops after {timeoutText(schedule.timeout)} of work</span>
        {schedule.refuse_cards && <span>refuses cards</span>}
        {proposed_by && sessions.value.has(proposed_by) && <a href={sessionPath(proposed_by)}>proposed by an agent</a>}
      </div>
      {last_run && <Run run={last_run} />}
      <div class="row">
        <button onClick={act(() => call("POST", `schedules/${id}/run`, {}, PATIENTLY))}>Run now</button>
        {(paused || next_at !== null) && (
          <button onClick={act(() => call("PATCH", `schedules/${id}`, { paused: !paused }))}>
            {paused ? "Resume" : "Pause"}
          </button>
        )}
        <button
          onClick={() => openDialog((props) => <ScheduleDialog schedule={schedule} onDone={onChange} {...props} />)}
        >
          Edit…
        </button>
        <button
          class="quiet"
          onClick={() => openDialog((props) => <Removal schedule={schedule} onDone={onChange} {...props} />)}
        >
          Delete…
        </button>
      </div>
      <Problem text={task.problem} />
      <Fold summary="Task and runs">
        <div class="stack tight">
          <pre class="output" tabIndex={0}>
            {schedule.text}
          </pre>
          <Runs schedule={id} version={JSON.stringify([last_run, next_at])} />
        </div>
      </Fold>
    </section>
  );
}

function Removal({ schedule, onDone, onClose }: DialogProps & { schedule: Schedule; onDone: () => void }) {
  const remove = async () => {
    // It is gone already if the reply to an earlier try was lost.
    await call("DELETE", `schedules/${schedule.id}`).catch((error: unknown) => {
      if (!hasCode(error, "not_found")) throw error;
    });
    clearDrafts(`schedule.${schedule.id}`);
    requestAnimationFrame(focusWork);
    onDone();
  };
  return (
    <FormDialog danger title="Delete the schedule" action="Delete" onClose={onClose} onSubmit={remove}>
      <p>“{nameOf(schedule)}” starts no more runs. The sessions of its runs stay, with their work.</p>
    </FormDialog>
  );
}
