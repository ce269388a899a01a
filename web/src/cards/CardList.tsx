import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { cardDrafts, sessionOfCard, typedIn } from "../state/cardDrafts";
import { cards, sessions, successorOf } from "../state/hub";
import { machineTitle, pageUrl } from "../state/machine";
import { machineViews, MAX_OTHER_CARDS, others } from "../state/others";
import { CardView } from "./CardView";
import { Leftover } from "./Leftover";

const carriedOnIn = (card: string) => successorOf(sessionOfCard(card)) ?? sessionOfCard(card);

/** The ids of the cards that have closed with text of the person's still in them. */
const leftovers = () =>
  Object.entries(cardDrafts.value)
    .filter(([id, kept]) => typedIn(kept) && sessions.value.has(sessionOfCard(id)))
    .map(([id]) => id)
    .filter((id) => !cards.value.some((card) => card.id === id));

export const hasLeftovers = () =>
  leftovers().length > 0 || others.value.some((other) => machineViews.value?.leftoversOn(other).length);

/** A new card goes last, whichever machine it is from, so that it never pushes a button from under the pointer. */
function useOrderOfArrival(drawn: VNode[]): VNode[] {
  const order = useRef<unknown[]>([]);
  const byKey = new Map(drawn.map((node) => [node.key as unknown, node]));
  order.current = [...new Set([...order.current, ...byKey.keys()])].filter((key) => byKey.has(key));
  return order.current.flatMap((key) => byKey.get(key) ?? []);
}

/** One session's open cards and leftover texts, or with no `session` those of all, on every machine. */
export function CardList({ session }: { session?: string }) {
  const shown = (id: string) => session === undefined || id === session;
  const views = session === undefined ? machineViews.value : null;
  const open = useOrderOfArrival([
    ...cards.value
      .filter((card) => shown(card.session))
      .map((card) => <CardView key={card.id} card={card} named={!session} />),
    ...(views
      ? others.value.flatMap((other) =>
          other.cards
            .slice(0, MAX_OTHER_CARDS)
            .map((card) => <views.OtherCard key={`/${other.name}/${card.id}`} other={other} card={card} />),
        )
      : []),
  ]);
  return (
    <>
      {leftovers()
        .filter((card) => shown(carriedOnIn(card)))
        .map((card) => (
          <Leftover key={card} card={card} session={carriedOnIn(card)} named={!session} />
        ))}
      {views &&
        others.value.flatMap((other) =>
          views
            .leftoversOn(other)
            .map((card) => <views.OtherLeftover key={`/${other.name}/${card}`} other={other} card={card} />),
        )}
      {open}
      {views &&
        others.value
          .filter(({ cards }) => cards.length > MAX_OTHER_CARDS)
          .map(({ name, cards }) => (
            <a key={name} href={pageUrl("/", name)}>
              {cards.length - MAX_OTHER_CARDS} more on {machineTitle(name)}
            </a>
          ))}
    </>
  );
}
