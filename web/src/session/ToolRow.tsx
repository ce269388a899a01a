import { Ban, Check, CirclePause, CircleQuestionMark, LoaderCircle, ScanEye, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Api } from "../api/types";
import { Reviewed } from "../reviewer/Reviewed";
import type { Item, Request, ToolCall } from "../state/items";
import { Counts, Diff } from "../ui/Diff";
import { Fold } from "../ui/Fold";
import { counted, toolName } from "../ui/format";
import { Reason } from "../ui/Reason";
import { readDiff } from "../ui/unified";
import { LiveOutput } from "./LiveOutput";

const FIRST_CHARACTERS = 20_000;
const LONGEST_UNFOLDED_DIFF = 40;
const NEWEST_INNER_STEPS = 30;

const SETTLERS: Record<string, string> = {
  timeout: "not answered in time",
  unattended: "refused, with nobody there to answer",
  stop: "withdrawn by the stop",
  mode: "withdrawn by a change of mode",
  host: "withdrawn by the host",
  hub: "closed by bridge",
  restart: "expired when the hub restarted",
};

const ANSWERERS: Record<string, string> = { rule: "a new rule", reviewer: "the reviewer" };

export const outcomeOf = ({ by, outcome }: Pick<Api["CardClosed"], "by" | "outcome">) =>
  SETTLERS[by] ?? `${outcome === "allow" ? "allowed" : "denied"} by ${ANSWERERS[by] ?? "you"}`;

const MARKS = {
  running: [LoaderCircle, "Running"],
  reviewing: [ScanEye, "With the reviewer"],
  waiting: [CirclePause, "Waiting for you"],
  done: [Check, "Done"],
  failed: [X, "Failed"],
  unknown: [CircleQuestionMark, "Outcome unknown"],
  refused: [Ban, "Refused"],
  unrouted: [Ban, "Refused until the turn has a route"],
} as const;

const isAwaited = ({ decision, closed }: Request) => decision.decision === "ask" && !closed;
const isRefused = ({ decision, closed }: Request) =>
  decision.decision === "deny" || (closed !== undefined && closed.outcome !== "allow");

function verdictOn({ decision, closed, withReviewer }: Request): string {
  if (withReviewer) return "with the reviewer";
  if (decision.decision === "ask") return closed ? outcomeOf(closed) : "waiting for you";
  return decision.decision === "allow" ? "allowed" : "refused";
}

function stateOf({ decision, card, closed, finished, requests, withReviewer, cutOff }: ToolCall): keyof typeof MARKS {
  if (decision?.rule === "unrouted") return "unrouted";
  if (decision?.decision === "deny" || (card?.permission && closed && closed.outcome !== "allow")) return "refused";
  if (cutOff && !finished?.ok) return "unknown";
  if (finished) return finished.ok ? "done" : "failed";
  if (withReviewer || requests.some((request) => request.withReviewer)) return "reviewing";
  return (card && !closed) || requests.some(isAwaited) ? "waiting" : "running";
}

export function ToolRow({ call, inner }: { call: ToolCall; inner: (items: Item[]) => ComponentChildren }) {
  const { started, decision, closed, finished, children } = call;
  const state = stateOf(call);
  const [Mark, stateName] = MARKS[state];
  const lines = finished?.diff ? readDiff(finished.diff) : [];
  const count = (kind: string) => lines.filter((line) => line.kind === kind).length;
  const summary = (
    <>
      <Mark class={`mark ${state}`} role="img" aria-hidden={false} aria-label={stateName} />
      <span class="tool">{toolName(started.tool)}</span>
      <span class="subject">{started.title}</span>
      {state === "unrouted" && <span class="tag">not routed yet</span>}
      {lines.length > 0 && <Counts added={count("added")} removed={count("removed")} />}
    </>
  );
  return (
    <div class="step">
      <Fold summary={summary} open={lines.length > 0 && lines.length <= LONGEST_UNFOLDED_DIFF}>
        {finished?.diff ? <Diff diff={finished.diff} /> : <Details call={call} />}
      </Fold>
      <LiveOutput call={call} />
      {state === "refused" && decision && closed?.by !== "reviewer" && (
        <p class="refusal">
          {decision.decision === "deny" || !closed ? (
            <Reason text={decision.reason} session={decision.session} />
          ) : (
            <>
              <strong>Not run: {outcomeOf(closed)}.</strong> {closed.message}
            </>
          )}{" "}
          <span class="tag">{decision.rule}</span>
        </p>
      )}
      <Reviewed carded={call} />
      {call.requests
        .filter((request) => isRefused(request) && request.closed?.by !== "reviewer")
        .map((request) => (
          <p class="refusal" key={request.decision.call}>
            <strong>
              {request.decision.title}: {verdictOn(request)}.
            </strong>{" "}
            {request.decision.decision === "deny" ? (
              <Reason text={request.decision.reason} session={request.decision.session} />
            ) : (
              request.closed?.message
            )}{" "}
            <span class="tag">{request.decision.rule}</span>
          </p>
        ))}
      {call.requests.map((request) => (
        <Reviewed key={request.decision.call} carded={request} subject={request.decision.title} />
      ))}
      {children.length > 0 && <Subagent steps={children} inner={inner} />}
    </div>
  );
}

function Subagent({ steps, inner }: { steps: Item[]; inner: (items: Item[]) => ComponentChildren }) {
  const [shown, setShown] = useState(NEWEST_INNER_STEPS);
  return (
    <Fold class="subagent" summary={`Subagent: ${counted(steps.length, "step")}`} open>
      {steps.length > shown && (
        <button class="more" onClick={() => setShown(shown * 4)}>
          Show earlier: {steps.length - shown} more
        </button>
      )}
      {inner(steps.slice(-shown))}
    </Fold>
  );
}

function Details({ call: { started, decision, closed, finished, requests } }: { call: ToolCall }) {
  const command = started.input.command ?? started.input.cmd;
  return (
    <>
      <Output text={typeof command === "string" ? `$ ${command}` : JSON.stringify(started.input, null, 2)} />
      {finished?.output && <Output text={finished.output} />}
      {decision && (
        <p class="muted small">
          {decision.effect} · {closed && decision.decision === "ask" ? outcomeOf(closed) : decision.decision} · rule{" "}
          {decision.rule}
        </p>
      )}
      {requests.map((request) => (
        <p class="muted small" key={request.decision.call}>
          {request.decision.title} · {verdictOn(request)} · rule {request.decision.rule}
        </p>
      ))}
    </>
  );
}

// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\x1b\[[0-9;?]*[a-zA-Z]/g;

export function Output({ text }: { text: string }) {
  const [whole, setWhole] = useState(false);
  const cut = !whole && text.length > FIRST_CHARACTERS;
  return (
    <>
      <pre class="output" tabIndex={0}>
        {(cut ? text.slice(0, FIRST_CHARACTERS) : text).replace(TERMINAL_CODES, "")}
      </pre>
      {cut && (
        <button class="more" onClick={() => setWhole(true)}>
          Show all {text.length.toLocaleString()} characters
        </button>
      )}
    </>
  );
}
