import type { ComponentChildren } from "preact";
import { call } from "../api/client";
import type { Api, Session } from "../api/types";
import { stop } from "../state/actions";
import { hasEnded, isBusy } from "../state/hub";
import { changesPath, sessionPath } from "../state/router";
import { say } from "../state/toasts";
import { Exact, HubText, Problem } from "../ui/basics";
import { Fold } from "../ui/Fold";
import { counted, duration } from "../ui/format";
import { useLoaded, useTask } from "../ui/hooks";
import { Log } from "../ui/Log";
import { workVersion } from "../workers/reviews";
import { claimsWork, Verdict } from "./Verdict";

const MAX_UNFOLDED = 5;

interface Props {
  session: Session;
  check: Api["CheckRun"] | null;
  claims?: boolean;
  children?: ComponentChildren;
}

/** One run of the project's check. */
export function CheckView({ session, check, claims, children }: Props) {
  if (!check && !claims && !children) return null;
  return (
    <section class="check-run stack tight" aria-label="Check">
      <div class="row">
        <span class="row grow roomy-field" role="status">
          <Verdict check={check} claims={claims} />
          {check?.command && (
            <code>
              <Exact text={check.command} />
            </code>
          )}
          {!!check?.seconds && <span class="muted">{duration(check.seconds)}</span>}
          {!!check?.sent_back && <span class="muted">sent back {counted(check.sent_back, "time")}</span>}
        </span>
        {children}
      </div>
      {check?.cause && (
        <p>
          <HubText text={check.cause} />
        </p>
      )}
      {check && <Alterations session={session} all={check.alterations} />}
      {!!check?.left_out.length && (
        <p class="muted">
          It ran without these, since they would not merge: <Exact text={check.left_out.join(", ")} />
        </p>
      )}
      {check?.output && (
        <Fold summary="Output" open={check.state === "failed" && !check.stale}>
          <Log label="The check's output" text={check.output} />
        </Fold>
      )}
    </section>
  );
}

function Alterations({ session, all }: { session: Session; all: Api["Alteration"][] }) {
  const rows = (some: Api["Alteration"][]) => (
    <ul>
      {some.map(({ path, kind, what }) => (
        <li key={`${path} ${what}`}>
          <a class="mono" href={`${changesPath(session.id)}?${new URLSearchParams({ file: path })}`}>
            <Exact text={path} />
          </a>{" "}
          <span class={kind === "added-test" ? "muted" : "caution"}>{what}</span>
        </li>
      ))}
    </ul>
  );
  const rest = all.slice(MAX_UNFOLDED);
  return (
    <>
      {all.length > 0 && rows(all.slice(0, MAX_UNFOLDED))}
      {rest.length > 0 && <Fold summary={`${rest.length} more`}>{rows(rest)}</Fold>}
    </>
  );
}

/** The hub compares the files with those that it checked when it is asked, so a new `version` asks again. */
function useCheck(session: Session, version?: unknown) {
  const { id, status, rewound, check } = session;
  const now = JSON.stringify([status, rewound, check?.call, check?.state, check?.stale, workVersion(session), version]);
  const { data, problem, loading } = useLoaded<Api["CheckStatus"]>(`sessions/${id}/check`, now);
  return { status: data, problem, check: data && !loading ? data.check : check };
}

/** A session's latest check, and what can be done about it. */
export function LatestCheck({ session, version }: { session: Session; version?: unknown }) {
  const { id, worker, worktree } = session;
  const { status, problem, check } = useCheck(session, version);
  const task = useTask();
  const open = !hasEnded(session) && (worktree?.state ?? "open") === "open";
  const claims = worker?.state === "finished" && claimsWork(session, worker.result);
  const run = () => call("POST", `sessions/${id}/check`, {});
  const sendBack = () => call("POST", `sessions/${id}/check/send`, {}).then(() => say("The agent has the failure."));
  const actions =
    check?.state === "running" ? (
      <>
        <a href={sessionPath(id)}>Follow it</a>
        <button onClick={() => stop(id)}>Stop the check</button>
      </>
    ) : (
      open &&
      status?.command &&
      !isBusy(session) && (
        <>
          {check?.state === "failed" && !check.stale && (
            <button onClick={() => task.run(sendBack)}>Send to the agent</button>
          )}
          <button aria-busy={task.busy} onClick={() => task.run(run)}>
            {check ? "Check again" : "Run the check"}
          </button>
        </>
      )
    );
  const obstacle = open && claims && !check && status?.obstacle;
  return (
    <>
      <CheckView session={session} check={check} claims={claims}>
        {actions}
      </CheckView>
      {obstacle && (
        <p class="muted small">
          <HubText text={obstacle} />
        </p>
      )}
      <Problem text={task.problem ?? problem} />
    </>
  );
}

/** For a dialog that sends the work on. */
export function CheckedOrNot({ session }: { session: Session }) {
  const { check } = useCheck(session);
  const claims = claimsWork(session, session.worker?.result);
  return check || claims ? (
    <p>
      <Verdict check={check} claims={claims} />
    </p>
  ) : null;
}
