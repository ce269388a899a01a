import type { Api, Session } from "../api/types";

type Check = Api["CheckRun"] | null | undefined;

/** Green is only for a pass, on the present files, of tests that the session did not weaken. */
export function toneOf({ state, stale, alterations }: Api["CheckRun"]): string {
  if (state === "running") return "";
  if (stale || state === "stopped" || state === "skipped") return "caution";
  if (state === "failed") return "bad";
  return alterations.every(({ kind }) => kind === "added-test") ? "good" : "caution";
}

/** A worker that only reads, as a reviewer does, leaves nothing to check. */
export const claimsWork = ({ mode, worker }: Session, result: Api["Result"] | null | undefined) =>
  result?.status === "done" &&
  (result.files_changed.length > 0 || (!worker?.runs_tests && mode !== "read-only" && mode !== "plan"));

/** What the hub saw for itself, or else what the worker only `claims`. */
export function Verdict({ check, claims = false }: { check: Check; claims?: boolean }) {
  if (claims && (!check || check.state === "stopped" || check.state === "skipped"))
    return (
      <span class="tag verdict caution" title={check?.cause ?? "No check has run on its work."}>
        says it is done
      </span>
    );
  return check ? <span class={`tag verdict ${toneOf(check)}`}>{check.verdict}</span> : null;
}
