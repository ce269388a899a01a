/** A card of another machine than the page's. All that it shows and asks comes from `ShownMachine`. */

import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { call, hasCode, isUnreachable, messageOf } from "../api/client";
import type { Api, Card } from "../api/types";
import { notDelivered, PATIENCE_MS, type Answering, type CardProps } from "../cards/answering";
import { CardFrame } from "../cards/CardView";
import { isTooEarly, startCooldown } from "../cards/cooldown";
import { headingOf, PermissionCard } from "../cards/PermissionCard";
import { QuestionCard } from "../cards/QuestionCard";
import { needOf } from "../state/attention";
import { cardDraftsOn, sessionOfCard, setCardDraft, typedIn, type CardDraft } from "../state/cardDrafts";
import { titleOf } from "../state/hub";
import { machineTitle, pageUrl } from "../state/machine";
import { ShownMachine, useMachine, type OtherMachine } from "../state/others";
import { sessionPath } from "../state/router";
import { say } from "../state/toasts";
import { Exact, Problem } from "../ui/basics";
import { excerpt, hubToolOf } from "../ui/format";
import { useTask } from "../ui/hooks";
import { MachineTag } from "../ui/MachineTag";
import { closeOtherCard } from "./watch";

/** The news that a card has gone can come before the reply, which tells that its text was sent. */
const underWay = signal<readonly string[]>([]);

function useAnswering({ name, up }: OtherMachine, card: Card): Answering {
  const task = useTask();
  const drafts = cardDraftsOn(name);
  const deliver = async (answer: Api["Answer"]) => {
    const key = `${name}:${card.id}`;
    underWay.value = [...underWay.peek(), key];
    try {
      const options = { on: name, patience: PATIENCE_MS };
      closeOtherCard(name, card.id, await call("POST", `cards/${card.id}`, answer, options));
    } catch (error) {
      if (hasCode(error, "conflict", "not_found")) say(`Your answer was not taken. ${messageOf(error)}`, true);
      throw isUnreachable(error) ? notDelivered(error, name) : error;
    } finally {
      underWay.value = underWay.peek().filter((each) => each !== key);
    }
  };
  return {
    ...task,
    offline: !up,
    answer: (answer) => !up || isTooEarly() || task.run(() => deliver(answer)),
    draft: drafts.value[card.id] ?? {},
    enter: (change: CardDraft) =>
      setCardDraft(card.id, { ...drafts.peek()[card.id], about: needOf(card), ...change }, name),
  };
}

/** These offer that machine's hosts, models and modes, or show its memories, which only its own pages know. */
const needsItsPage = ({ plan, permission }: Card) =>
  !!plan || !!permission?.route || (hubToolOf(permission?.tool ?? "") ?? permission?.tool) === "forget";

function OpenThere({ card }: CardProps) {
  const on = useMachine();
  return (
    <>
      <h2>{card.permission ? headingOf(card.permission) : "Approve this plan?"}</h2>
      <p class="muted">
        <Exact text={excerpt(card.plan?.edited ?? card.plan?.text ?? card.permission?.title ?? "", 240)} />
      </p>
      <div class="row card-actions">
        <a class="button" href={pageUrl(sessionPath(card.session), on)}>
          Review on {machineTitle(on)}
        </a>
      </div>
    </>
  );
}

/** A card that cannot be drawn must not take the local cards with it. */
function Contained({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary() as [unknown, () => void];
  const on = useMachine();
  return error ? (
    <Problem text={`A card on ${machineTitle(on)} cannot be shown: ${messageOf(error)}`} />
  ) : (
    <>{children}</>
  );
}

export function OtherCard({ other, card }: { other: OtherMachine; card: Card }) {
  const answering = useAnswering(other, card);
  const Body = needsItsPage(card) ? OpenThere : card.permission ? PermissionCard : QuestionCard;
  return (
    <ShownMachine.Provider value={other}>
      <Contained>
        <CardFrame card={card} answering={answering} named>
          <Body card={card} answering={answering} />
        </CardFrame>
      </Contained>
    </ShownMachine.Provider>
  );
}

/** The ids of its cards that have closed with text of the person's still in them. */
export const leftoversOn = ({ name, sessions, cards }: OtherMachine) =>
  Object.entries(cardDraftsOn(name).value)
    .filter(([id, kept]) => typedIn(kept) && sessions.has(sessionOfCard(id)) && !cards.some((card) => card.id === id))
    .map(([id]) => id)
    .filter((id) => !underWay.value.includes(`${name}:${id}`));

/** The session's own page has the same text, with a button to send it. */
export function OtherLeftover({ other, card }: { other: OtherMachine; card: string }) {
  const kept = cardDraftsOn(other.name).value[card] ?? {};
  const session = sessionOfCard(card);
  const discard = () => {
    setCardDraft(card, null, other.name);
    startCooldown();
  };
  return (
    <section class="leftover" aria-label="Text that was not sent">
      <p class="small">
        <MachineTag name={other.name} /> {titleOf(other.sessions.get(session))} <strong>Your text was not sent.</strong>{" "}
        Its card has closed.
      </p>
      <p class="exact">{kept.leftover ?? typedIn(kept)}</p>
      <div class="row">
        <a class="button" href={pageUrl(sessionPath(session), other.name)}>
          Open the session to send it
        </a>
        <button class="quiet" onClick={() => isTooEarly() || discard()}>
          Discard
        </button>
      </div>
    </section>
  );
}
