import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import type { Mode, Session } from "../api/types";
import { finishedOn, unseen } from "../state/attention";
import { workersOf } from "../state/hub";
import { ShownMachine, type OtherMachine } from "../state/others";
import { ago, MODE_LABELS, moment } from "./format";
import { usePageTitle } from "./hooks";

/** It ignores the second click of a double-click, since the button of the next row may have taken its place. */
export function IconButton(props: { icon: LucideIcon; label: string; onClick: () => void; class?: string }) {
  const { icon: Icon, label, onClick } = props;
  return (
    <button
      type="button"
      class={`icon-button ${props.class ?? ""}`}
      aria-label={label}
      title={label}
      onClick={(event) => event.detail > 1 || onClick()}
    >
      <Icon />
    </button>
  );
}

/** The hub's messages mark commands and names with backticks. */
export function HubText({ text }: { text: string }) {
  return <>{text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

export function Problem({ text }: { text: string | null | undefined }) {
  if (!text) return null;
  return (
    <p class="problem" role="alert">
      <HubText text={text} />
    </p>
  );
}

/** Each with its label and its look. */
const STATUSES = {
  waiting: ["Needs you", "waiting"],
  running: ["Working", "running"],
  delegating: ["Delegating", "running"],
  queued: ["Queued", "idle"],
  paused: ["Paused", "paused"],
  cut: ["Cut off", "paused"],
  skipped: ["Skipped", "idle"],
  failed: ["Failed", "failed"],
  finished: ["Finished", "done"],
  done: ["Done", "done"],
  blocked: ["Blocked", "failed"],
  needs_input: ["Needs input", "waiting"],
  stopped: ["Stopped", "idle"],
  idle: ["Idle", "idle"],
} as const;

const isAsking = (session: Session): boolean => session.status === "waiting" || workersOf(session.id).some(isAsking);

function isAskingOn({ cards, sessions }: OtherMachine, id: string): boolean {
  const asking = new Set(cards.map((card) => card.session));
  // A set visits what is added to it, and ends even if a machine says that two sessions are each other's parents.
  for (const each of asking) asking.add(sessions.get(each)?.parent ?? each);
  return asking.has(id);
}

function statusOf(session: Session, other: OtherMachine | null): keyof typeof STATUSES {
  const { id, status, worker, awaited, cut, moved_to } = session;
  if (status === "waiting" || (other ? isAskingOn(other, id) : isAsking(session))) return "waiting";
  if (status === "running" || status === "paused") return status;
  if (awaited.length) return "delegating";
  if (worker) return worker.state === "finished" ? (worker.result?.status ?? "done") : worker.state;
  if (cut && !moved_to) return "cut";
  return status === "idle" && (other ? finishedOn(other.name) : unseen).value.includes(id) ? "finished" : status;
}

export function Status({ session, dotOnly }: { session: Session; dotOnly?: boolean }) {
  return <StatusLabel status={statusOf(session, useContext(ShownMachine))} dotOnly={dotOnly} />;
}

export function StatusLabel({ status, dotOnly }: { status: keyof typeof STATUSES; dotOnly?: boolean }) {
  const [label, look] = STATUSES[status];
  return (
    <span class={`status status-${look}`} title={dotOnly ? label : undefined}>
      <span class="dot" />
      <span class={dotOnly ? "unseen" : ""}>{label}</span>
    </span>
  );
}

export const ModeTag = ({ mode }: { mode: Mode }) => <span class={`tag mode-${mode}`}>{MODE_LABELS[mode]}</span>;

export const Ago = ({ time }: { time: number }) => (
  <time dateTime={new Date(time * 1000).toJSON()} title={moment(time)}>
    {ago(time)}
  </time>
);

export const Empty = ({ children }: { children: ComponentChildren }) => <p class="empty">{children}</p>;

export function Page(props: { title: string; lead?: string; wide?: boolean; children: ComponentChildren }) {
  usePageTitle(props.title);
  return (
    <div class="scroller">
      <div class={props.wide ? "page wide" : "page"}>
        <header>
          <h1>{props.title}</h1>
          {props.lead && <p class="muted">{props.lead}</p>}
        </header>
        {props.children}
      </div>
    </div>
  );
}

// Control, format and odd space characters, with which a command could look like another.
const HIDDEN = /((?![\n\t ])[\p{Cc}\p{Cf}\p{Z}])/u;

/** Text that the person is to judge, with nothing in it invisible. */
export function Exact({ text }: { text: string }) {
  const code = (character: string) => `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  return <>{text.split(HIDDEN).map((part, index) => (index % 2 ? <mark key={index}>{code(part)}</mark> : part))}</>;
}
