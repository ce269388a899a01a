import { useId, useState } from "preact/hooks";
import type { Api } from "../api/types";
import { sessions } from "../state/hub";
import { Exact, HubText } from "../ui/basics";
import { Diff } from "../ui/Diff";
import { Check } from "../ui/fields";
import { withTilde } from "../ui/format";
import { Reason } from "../ui/Reason";
import { RouteFields } from "../workers/RouteFields";
import type { CardProps } from "./answering";
import { Refusal } from "./Refusal";

function headingOf({ command, diff, effect, tool, route }: Api["Permission"]): string {
  if (route) return "Dispatch this worker?";
  if (command !== null) return effect === "network" ? "Run this command, with the network?" : "Run this command?";
  if (diff !== null) return "Make this edit?";
  return effect === "read" ? "Read this?" : `Use ${tool}?`;
}

export function PermissionCard({ card, answering: { answer } }: CardProps) {
  const [explaining, setExplaining] = useState(false);
  const [addFolders, setAddFolders] = useState(false);
  const [routeChange, setRouteChange] = useState<Api["RouteChange"]>();
  const ruleId = useId();
  const { permission } = card;
  if (!permission) return null;
  const { command, cwd, diff, always, folders, route } = permission;
  const workspace = sessions.value.get(card.session)?.cwd;
  const outside = permission.paths.filter((path) => !`${path}/`.startsWith(`${workspace}/`));
  return (
    <>
      <h2>
        {headingOf(permission)} {card.agent && <span class="tag">subagent</span>}
      </h2>
      {route && <RouteFields route={route} change={routeChange ?? {}} onChange={setRouteChange} />}
      {!route && (command !== null || !diff) && (
        <pre class="exact">
          <Exact text={command ?? JSON.stringify(permission.input, null, 2)} />
        </pre>
      )}
      {diff && (
        <div class="framed" tabIndex={0}>
          <Diff diff={diff} />
        </div>
      )}
      {cwd && cwd !== workspace && <Paths label="Starts in" paths={[cwd]} />}
      {outside.length > 0 && <Paths label="Outside the workspace" paths={outside} />}
      <p class="muted small">
        <Reason text={permission.reason} session={card.session} /> <span class="tag">{permission.rule}</span>
      </p>
      {folders.length > 0 && (
        <Check value={addFolders} onChange={setAddFolders}>
          Add <code>{folders.map(withTilde).join(", ")}</code> to this session's workspace
        </Check>
      )}
      <div class="row card-actions">
        <button
          class="primary"
          onClick={() => answer({ answer: "allow", add_folders: addFolders, route: routeChange })}
        >
          Allow
        </button>
        {always.length > 0 && (
          <button
            aria-describedby={ruleId}
            onClick={() => answer({ answer: "allow", always: true, add_folders: addFolders })}
          >
            Always allow
          </button>
        )}
        <button onClick={() => answer({ answer: "deny" })}>Deny</button>
        <button class="quiet" aria-expanded={explaining} onClick={() => setExplaining(!explaining)}>
          Say why not…
        </button>
      </div>
      {explaining && (
        <Refusal
          label="What should the agent do instead?"
          action="Deny with message"
          onRefuse={(message) => answer({ answer: "deny", message })}
        />
      )}
      {always.length > 0 && (
        <p id={ruleId} class="muted small">
          Always allow saves: <HubText text={always.join("; ")} />{" "}
          <button
            class="inline"
            onClick={() => answer({ answer: "allow", always: true, only_this_session: true, add_folders: addFolders })}
          >
            Only for this session
          </button>
        </p>
      )}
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
