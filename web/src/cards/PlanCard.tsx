import { useState } from "preact/hooks";
import { MoveDialog } from "../session/dialogs";
import { openDialog } from "../shell/dialogs";
import { setCardDraft } from "../state/cardDrafts";
import { editPlan, shownPlan } from "../state/plans";
import { Exact } from "../ui/basics";
import { modeChoices, Select } from "../ui/fields";
import { typing } from "../ui/hooks";
import { Markdown } from "../ui/Markdown";
import { AnswerButton } from "./AnswerButton";
import type { CardProps } from "./answering";
import { Refusal, toggledReason } from "./Refusal";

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

export function PlanCard({ card, answering }: CardProps) {
  const { answer, draft, enter, run } = answering;
  const [editing, setEditing] = useState(false);
  if (!card.plan) return null;
  const { text, mode } = shownPlan(card.id, card.plan);
  const startsSession = card.plan.starts_session;
  const ifWritten = (act: () => void) => () =>
    text.trim() ? act() : run(() => Promise.reject(new Error("The plan is blank. Write one, or send it back.")));
  const approve = ifWritten(() => answer({ answer: "allow", mode, plan: text }));
  const onMoved = () => setCardDraft(card.id, null);
  const handOver = ifWritten(() =>
    openDialog((props) => <MoveDialog id={card.session} plan={text} mode={mode} onMoved={onMoved} {...props} />),
  );
  const sendBack = () => answer({ answer: "deny", message: draft.reason?.trim(), plan: text || undefined });
  return (
    <>
      <div class="row">
        <h2 class="grow">Approve this plan? {text !== card.plan.text && <span class="tag">edited</span>}</h2>
        <button class="quiet" onClick={() => setEditing(!editing)}>
          {editing ? "Preview" : "Edit"}
        </button>
      </div>
      {editing ? (
        <textarea
          class="mono"
          aria-label="The plan"
          rows={14}
          value={text}
          onInput={typing((plan) => editPlan(card.id, { plan }))}
        />
      ) : (
        <div class="framed padded" tabIndex={0}>
          {startsSession ? <AsWritten text={text} /> : <Markdown text={text} />}
        </div>
      )}
      {startsSession && (
        <p class="muted small">
          This plan came from a chat. Approving it starts a new session, which is told only the plan and is not held to
          the chat's level.
        </p>
      )}
      <div class="row card-actions">
        <AnswerButton class="primary" onClick={approve}>
          Approve
        </AnswerButton>
        <span class="muted">{startsSession ? "as a new session in" : "then"}</span>
        <Select
          label="Mode after approval"
          value={mode}
          onChange={(mode) => editPlan(card.id, { mode })}
          options={modeChoices()}
        />
        <span class="grow" />
        <button aria-expanded={draft.reason !== undefined} onClick={() => enter(toggledReason(answering))}>
          Send back…
        </button>
        <button onClick={handOver}>To another host…</button>
      </div>
      {draft.reason !== undefined && (
        <Refusal label="What should change?" action="Send back" answering={answering} onRefuse={sendBack} />
      )}
    </>
  );
}
