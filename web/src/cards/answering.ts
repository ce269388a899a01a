import { call, hasCode, isUnreachable } from "../api/client";
import type { Api, Card } from "../api/types";
import { needOf } from "../state/attention";
import { cardDrafts, setCardDraft, type CardDraft } from "../state/cardDrafts";
import { connect } from "../state/connection";
import { closeCard } from "../state/hub";
import { go, sessionPath } from "../state/router";
import { say } from "../state/toasts";
import { useTask, type Task } from "../ui/hooks";
import { isTooEarly } from "./cooldown";

const PATIENCE_MS = 10_000;

export interface Answering extends Task {
  answer: (answer: Api["Answer"]) => void;
  draft: CardDraft;
  enter: (change: CardDraft) => void;
}

export interface CardProps {
  card: Card;
  answering: Answering;
}

/** A card goes only when the hub says that it is settled. An answer is never kept back to be sent later. */
export function useAnswering(card: Card): Answering {
  const task = useTask();
  const enter = (change: CardDraft) =>
    setCardDraft(card.id, { ...cardDrafts.peek()[card.id], about: needOf(card), ...change });
  const deliver = async (answer: Api["Answer"]) => {
    try {
      const closed = await call<Api["CardClosed"]>("POST", `cards/${card.id}`, answer, { patience: PATIENCE_MS });
      if (answer.plan) enter({ plan: undefined });
      closeCard(closed);
      if (closed.started) go(sessionPath(closed.started));
    } catch (error) {
      // Connecting again loads the cards, which shows whether this one is still open.
      if (isUnreachable(error) || hasCode(error, "conflict", "not_found")) void connect();
      if (hasCode(error, "conflict", "not_found")) say(`Your answer was not taken. ${(error as Error).message}`, true);
      if (!isUnreachable(error)) throw error;
      throw new Error("The hub cannot be reached, so this card is still open. Answer again when it is back.", {
        cause: error,
      });
    }
  };
  return {
    ...task,
    answer: (answer) => isTooEarly() || task.run(() => deliver(answer)),
    draft: cardDrafts.value[card.id] ?? {},
    enter,
  };
}
