import type { Api } from "../api/types";
import { Proposal } from "../schedules/Proposal";
import { useSession } from "../state/others";
import { Exact } from "../ui/basics";
import { Diff } from "../ui/Diff";
import { Reason } from "../ui/Reason";
import { HubCall, hubHeading } from "./HubCall";

export const leaves = ({ run }: Api["Permission"]) => run?.sandbox === "open";

export const isSchedule = ({ rule }: Api["Permission"]) => rule === "schedule";

/** All that the person must see of a call before they allow it. */
export function CallDetails({ permission, session }: { permission: Api["Permission"]; session: string }) {
  const { command, cwd, diff, route, run } = permission;
  const shown = command ?? (permission.tool === "Network" ? (permission.input.made_by as string | null) : null);
  const ofHub = hubHeading(permission) !== undefined;
  const workspace = useSession(session)?.cwd;
  const outside = permission.paths.filter((path) => !`${path}/`.startsWith(`${workspace}/`));
  return (
    <>
      {isSchedule(permission) && <Proposal permission={permission} />}
      {ofHub && <HubCall permission={permission} />}
      {!route && !ofHub && !isSchedule(permission) && (command !== null || !diff) && (
        <pre class="exact">
          <Exact text={shown ?? JSON.stringify(permission.input, null, 2)} />
        </pre>
      )}
      {diff && (
        <div class="framed" tabIndex={0}>
          <Diff diff={diff} />
        </div>
      )}
      {cwd && cwd !== workspace && <Paths label="Starts in" paths={[cwd]} />}
      {run?.sandbox !== "confined" && outside.length > 0 && <Paths label="Outside the workspace" paths={outside} />}
      {permission.run_summary && (
        <p class={leaves(permission) ? "notice failure" : "small"}>
          <Exact text={permission.run_summary} />
        </p>
      )}
      {/* Where no plan and no diff say what happens, the reason does. */}
      <p class={run || diff ? "muted small" : "small"}>
        <Reason text={permission.reason} session={session} /> <span class="tag">{permission.rule}</span>
      </p>
    </>
  );
}

const Paths = ({ label, paths }: { label: string; paths: string[] }) => (
  <p class="small">
    {label}:{" "}
    <code>
      <Exact text={paths.join(", ")} />
    </code>
  </p>
);
