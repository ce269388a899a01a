import { useEffect, useRef, useState } from "preact/hooks";
import { call, withQuery } from "../api/client";
import type { Api } from "../api/types";
import { hostTitle, sessions } from "../state/hub";
import { sessionPath } from "../state/router";
import { Exact, Problem } from "../ui/basics";
import { lastName } from "../ui/format";
import { useSettled, useTask } from "../ui/hooks";
import "./away.css";

type Entry = Api["AwayEntry"];

const FIRST = 6;
const LOOKS: Record<Entry["outcome"], string> = {
  waiting: "waiting",
  failed: "failed",
  paused: "idle",
  stopped: "idle",
  finished: "done",
  running: "running",
};

const when = (time: number) =>
  new Date(time * 1000).toLocaleString(undefined, {
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
  });
const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export function Summary({ summary, reload }: { summary: Api["AwaySummary"]; reload: () => void }) {
  const [all, setAll] = useState(false);
  const task = useTask();
  useFollowing(summary.entries, reload);
  const shown = all ? summary.entries : summary.entries.slice(0, FIRST);
  const hidden = summary.entries.length - shown.length;
  const dismiss = () => call("POST", "away/dismiss", { through: summary.through }, { repeatable: true }).then(reload);
  return (
    <section class="stack tight away" aria-labelledby="away">
      <div class="row">
        <h1 id="away" class="grow">
          While you were away
        </h1>
        <button class="quiet" onClick={() => task.run(dismiss)}>
          Dismiss
        </button>
      </div>
      <p>
        {summary.since && `Since ${when(summary.since)}: `}
        {summary.headline} {summary.facts.length > 0 && <span class="muted">{capital(summary.facts.join(", "))}.</span>}
      </p>
      <Problem text={task.problem} />
      <ul class="list">
        {shown.map((entry) => (
          <Row key={entry.session ?? `${entry.schedule}@${entry.time}`} entry={entry} />
        ))}
      </ul>
      {hidden > 0 && (
        <button class="more" onClick={() => setAll(true)}>
          Show {hidden} more
        </button>
      )}
      {all && summary.more > 0 && <p class="muted small">And {summary.more} more, among the sessions below.</p>}
    </section>
  );
}

/** An entry says how its session stands now, so it must not go on asking for an answer that has been given. */
function useFollowing(entries: Entry[], reload: () => void): void {
  const listed = entries.map(({ session }) => sessions.value.get(session ?? ""));
  const states = useSettled(listed.map((each) => `${each?.status} ${each?.archived} ${each?.worker?.state}`).join());
  const loaded = useRef(states);
  useEffect(() => {
    if (loaded.current !== states) reload();
    loaded.current = states;
  }, [states, reload]);
}

function Row({ entry }: { entry: Entry }) {
  const { session, title, outcome, status, until, detail, refusals } = entry;
  return (
    <li class="away-entry">
      <a class="cut" href={session ? sessionPath(session) : "/schedules"}>
        {title}
      </a>
      <span class={`status status-${LOOKS[outcome]}`}>
        <span class="dot" />
        {capital(status)}
        {until && ` until ${when(until)}`}
      </span>
      {detail && <p>{detail}</p>}
      {refusals.map(({ call, reason }, index) => (
        <p key={index} class="muted">
          <a href={withQuery("/audit", { session })}>Refused</a>{" "}
          <code>
            <Exact text={call} />
          </code>{" "}
          {reason}
        </p>
      ))}
      <span class="facts">
        {entry.parent ? <span>Worker</span> : entry.schedule && <span>Scheduled</span>}
        {[hostTitle(entry.host), lastName(entry.project), ...entry.facts].map((fact, index) => (
          <span key={index}>{fact}</span>
        ))}
      </span>
    </li>
  );
}
