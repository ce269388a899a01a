import { call, hasCode, isUnreachable } from "../api/client";
import type { Api, Card } from "../api/types";
import { connect } from "../state/connection";
import { forgetCard } from "../state/hub";
import { go, sessionPath } from "../state/router";
import { say } from "../state/toasts";
import { useTask, type Task } from "../ui/hooks";

const PATIENCE_MS = 10_000;

export interface Answering extends Task {
  answer: (answer: Api["Answer"]) => void;
}

export interface CardProps {
  card: Card;
  answering: Answering;
}

/** A card goes only when the hub says that it is settled. An answer is never kept back to be sent later. */
export function useAnswering(card: Card): Answering {
  const task = useTask();
  const deliver = async (answer: Api["Answer"]) => {
    try {
      const { started } = await call<Api["CardClosed"]>("POST", `cards/${card.id}`, answer, { patience: PATIENCE_MS });
      forgetCard(card.id);
      if (started) go(sessionPath(started));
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
  return { ...task, answer: (answer) => task.run(() => deliver(answer)) };
}
