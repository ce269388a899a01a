import { useId } from "preact/hooks";
import type { Api } from "../api/types";
import { RouteChoice } from "../routing/RouteChoice";
import { useSession } from "../state/others";
import { HubText } from "../ui/basics";
import { Check } from "../ui/fields";
import { useTilde } from "../ui/format";
import { RouteFields } from "../workers/RouteFields";
import { AnswerButton } from "./AnswerButton";
import type { CardProps } from "./answering";
import { CallDetails, isSchedule, leaves } from "./CallDetails";
import { hubHeading } from "./HubCall";
import { Refusal, toggledReason } from "./Refusal";

function changesOfPush({ input, tool }: Api["Permission"]): string[] {
  return tool === "git push" ? ((input.refs ?? []) as { change: string }[]).map(({ change }) => change) : [];
}

/** Whether allowing it gives up the sandbox or a key, or loses something on a remote. */
export const isGrave = (permission: Api["Permission"]) =>
  leaves(permission) ||
  permission.rule === "release-key-file" ||
  changesOfPush(permission).some((change) => change === "force" || change === "delete");

const isRoute = ({ route }: Api["Permission"]) => typeof route?.summary === "string";

export function headingOf(permission: Api["Permission"]): string {
  const { command, diff, effect, input, tool, route } = permission;
  const pushed = changesOfPush(permission);
  if (isRoute(permission)) return "Route the request this way?";
  if (route) return "Dispatch this worker?";
  if (isSchedule(permission)) return "Run this by itself, on a schedule?";
  const ofHub = hubHeading(permission);
  if (ofHub) return ofHub;
  if (leaves(permission)) return "Leave the sandbox to run this?";
  if (pushed.includes("delete")) return "Delete this on the remote?";
  if (pushed.length) return pushed.includes("force") ? "Force-push this?" : "Push this?";
  if (permission.rule === "release-key-file") return `${permission.title}?`;
  if (tool === "gh") return "Do this on GitHub, with your login?";
  if (tool === "Network") return `Connect to ${String(input.host)}?`;
  if (command !== null) return effect === "network" ? "Run this command, with the network?" : "Run this command?";
  if (diff !== null) return "Make this edit?";
  return effect === "read" ? "Read this?" : `Use ${tool}?`;
}

export function PermissionCard({ card, answering }: CardProps) {
  const { answer, draft, enter } = answering;
  const { addFolders = false, route: routeChange, reason } = draft;
  const deny = () => answer({ answer: "deny", message: reason?.trim() });
  const ruleId = useId();
  const session = useSession(card.session);
  const withTilde = useTilde();
  const { permission } = card;
  if (!permission) return null;
  const { always, folders, route } = permission;
  return (
    <>
      <h2>
        {headingOf(permission)} {card.agent && <span class="tag">subagent</span>}
      </h2>
      {route && isRoute(permission) && (
        <RouteChoice
          session={card.session}
          route={route}
          change={routeChange ?? {}}
          onChange={(route) => enter({ route })}
        />
      )}
      {route && !isRoute(permission) && (
        <RouteFields
          cwd={session?.cwd}
          route={route}
          change={routeChange ?? {}}
          onChange={(route) => enter({ route })}
        />
      )}
      <CallDetails permission={permission} session={card.session} />
      {folders.length > 0 && (
        <Check value={addFolders} onChange={(addFolders) => enter({ addFolders })}>
          Add <code>{folders.map(withTilde).join(", ")}</code> to this session's workspace
        </Check>
      )}
      <div class="row card-actions">
        <AnswerButton
          class={isGrave(permission) ? "danger" : "primary"}
          onClick={() => answer({ answer: "allow", add_folders: addFolders, route: routeChange })}
        >
          Allow
        </AnswerButton>
        {always.length > 0 && (
          <AnswerButton
            aria-describedby={ruleId}
            onClick={() => answer({ answer: "allow", always: true, add_folders: addFolders })}
          >
            Always allow
          </AnswerButton>
        )}
        <AnswerButton onClick={deny}>Deny</AnswerButton>
        <button class="quiet" aria-expanded={reason !== undefined} onClick={() => enter(toggledReason(answering))}>
          Say why not…
        </button>
      </div>
      {reason !== undefined && (
        <Refusal
          label="What should the agent do instead?"
          action="Deny with message"
          answering={answering}
          onRefuse={deny}
        />
      )}
      {always.length > 0 && (
        <p id={ruleId} class="muted small">
          Always allow saves: <HubText text={always.join("; ")} />{" "}
          <AnswerButton
            class="inline"
            onClick={() => answer({ answer: "allow", always: true, only_this_session: true, add_folders: addFolders })}
          >
            Only for this session
          </AnswerButton>
        </p>
      )}
    </>
  );
}
