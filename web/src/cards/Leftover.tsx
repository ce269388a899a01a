import { useEffect } from "preact/hooks";
import { send } from "../state/actions";
import { cardDrafts, sessionOfCard, setCardDraft, typedIn } from "../state/cardDrafts";
import { sessions, titleOf } from "../state/hub";
import { sessionPath } from "../state/router";
import { follow } from "../state/transcripts";
import { Problem } from "../ui/basics";
import { typing, useTask } from "../ui/hooks";
import { AnswerButton } from "./AnswerButton";
import { isTooEarly, startCooldown } from "./cooldown";

/** Text whose card closed before it was sent. It is no form, so the Enter that was meant for the card sends nothing. */
export function Leftover({ card, session, named }: { card: string; session: string; named: boolean }) {
  const kept = cardDrafts.value[card] ?? {};
  const text = kept.leftover ?? typedIn(kept);
  const task = useTask();
  // The card's history tells whether an answer from elsewhere carried this text.
  useEffect(() => void follow(sessionOfCard(card)), [card]);
  const discard = () => {
    setCardDraft(card, null);
    startCooldown();
  };
  return (
    <section class="leftover" aria-label="Text that was not sent">
      <p class="small">
        {named && <a href={sessionPath(session)}>{titleOf(sessions.value.get(session))}</a>}{" "}
        <strong>{kept.plan ? "Your edit of the plan" : "Your text"} was not sent.</strong> Its card has closed
        {kept.about && !kept.plan ? `: ${kept.about}` : "."}
      </p>
      <textarea
        data-card={card}
        aria-label="Your unsent text"
        rows={Math.min(text.split("\n").length + 1, 8)}
        value={text}
        onInput={typing((leftover) => setCardDraft(card, { ...kept, leftover }))}
      />
      <div class="row">
        <AnswerButton
          onClick={() => isTooEarly() || task.run(() => send(session, { text }, { action: card }).then(discard))}
        >
          Send as a message
        </AnswerButton>
        <AnswerButton class="quiet" onClick={() => isTooEarly() || discard()}>
          Discard
        </AnswerButton>
      </div>
      <Problem text={task.problem} />
    </section>
  );
}
