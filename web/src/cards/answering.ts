import { call, hasCode, isUnreachable } from "../api/client";
import type { Api, Card } from "../api/types";
import { needOf } from "../state/attention";
import { cardDrafts, setCardDraft, type CardDraft } from "../state/cardDrafts";
import { connect, connection } from "../state/connection";
import { closeCard } from "../state/hub";
import { isRemote, machine } from "../state/machine";
import { go, sessionPath } from "../state/router";
import { say } from "../state/toasts";
import { useTask, type Task } from "../ui/hooks";
import { isTooEarly } from "./cooldown";

export const PATIENCE_MS = 10_000;

export interface Answering extends Task {
  answer: (answer: Api["Answer"]) => void;
  /** The link to the card's machine is known to be down. */
  offline: boolean;
  draft: CardDraft;
  enter: (change: CardDraft) => void;
}

export interface CardProps {
  card: Card;
  answering: Answering;
}

export function notDelivered(cause: unknown, on: string): Error {
  if (!on)
    return new Error("The hub cannot be reached, so this card is still open. Answer again when it is back.", { cause });
  const what = hasCode(cause, "link_down") ? `did not reach ${on}` : `may not have reached ${on}`;
  return new Error(`Your answer ${what}, and is not kept. If this card stays, answer it again.`, { cause });
}

/** A card goes only when the hub says that it is settled. An answer is never kept back to be sent later. */
export function useAnswering(card: Card): Answering {
  const task = useTask();
  const offline = isRemote && connection.value === "lost";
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
      throw isUnreachable(error) ? notDelivered(error, machine) : error;
    }
  };
  return {
    ...task,
    offline,
    answer: (answer) => offline || isTooEarly() || task.run(() => deliver(answer)),
    draft: cardDrafts.value[card.id] ?? {},
    enter,
  };
}
