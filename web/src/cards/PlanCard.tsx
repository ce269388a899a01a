import { useState } from "preact/hooks";
import { stored } from "../state/stored";
import { MoveDialog } from "../session/MoveDialog";
import { Exact } from "../ui/basics";
import { modeOptions, Select } from "../ui/fields";
import { typing } from "../ui/hooks";
import { Markdown } from "../ui/Markdown";
import type { CardProps } from "./answering";
import { Refusal } from "./Refusal";

const MOST_EDITS_KEPT = 10;
/** By card, so that an edit survives a reload or a look at another page. */
const edits = stored<[string, string][]>("plans", []);

/** Whoever holds the phone can dictate a chat's plan, and Markdown would hide link titles and definitions in it. */
function AsWritten({ text }: { text: string }) {
  return (
    <div class="markdown">
      <p class="plain">
        <Exact text={text} />
      </p>
    </div>
  );
}

export function PlanCard({ card, answering: { answer } }: CardProps) {
  const [mode, setMode] = useState(card.plan?.return_mode ?? "ask");
  const [editing, setEditing] = useState(false);
  const [then, setThen] = useState<"send-back" | "hand-over" | null>(null);
  const text = new Map(edits.value).get(card.id) ?? card.plan?.text ?? "";
  const edited = text === card.plan?.text ? undefined : text;
  const startsSession = card.plan?.starts_session;
  const edit = (now: string) => (edits.value = [...new Map(edits.value).set(card.id, now)].slice(-MOST_EDITS_KEPT));
  return (
    <>
      <div class="row">
        <h2 class="grow">Approve this plan? {edited !== undefined && <span class="tag">edited</span>}</h2>
        <button class="quiet" onClick={() => setEditing(!editing)}>
          {editing ? "Preview" : "Edit"}
        </button>
      </div>
      {editing ? (
        <textarea class="mono" aria-label="The plan" rows={14} value={text} onInput={typing(edit)} />
      ) : (
        <div class="framed padded" tabIndex={0}>
          {startsSession ? <AsWritten text={text} /> : <Markdown text={text} />}
        </div>
      )}
      {startsSession && (
        <p class="muted small">
          This plan came from a chat. Allowing it starts a new session, which is told only the plan and is not held to
          the chat's level.
        </p>
      )}
      <div class="row card-actions">
        <button class="primary" onClick={() => answer({ answer: "allow", mode, plan: edited })}>
          Allow
        </button>
        <span class="muted">{startsSession ? "as a new session in" : "then"}</span>
        <Select label="Mode after approval" value={mode} onChange={setMode} options={modeOptions} />
        <span class="grow" />
        <button aria-expanded={then === "send-back"} onClick={() => setThen(then ? null : "send-back")}>
          Send back…
        </button>
        <button onClick={() => setThen("hand-over")}>To another host…</button>
      </div>
      {then === "send-back" && (
        <Refusal
          label="What should change?"
          action="Send back"
          onRefuse={(message) => answer({ answer: "deny", message, plan: edited })}
        />
      )}
      {then === "hand-over" && <MoveDialog id={card.session} plan={text} mode={mode} onClose={() => setThen(null)} />}
    </>
  );
}
