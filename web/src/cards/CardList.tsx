import { cardDrafts, sessionOfCard, typedIn } from "../state/cardDrafts";
import { cards, sessions, successorOf } from "../state/hub";
import { CardView } from "./CardView";
import { Leftover } from "./Leftover";

const carriedOnIn = (card: string) => successorOf(sessionOfCard(card)) ?? sessionOfCard(card);

/** The ids of the cards that have closed with text of the person's still in them. */
export const leftovers = () =>
  Object.entries(cardDrafts.value)
    .filter(([id, kept]) => typedIn(kept) && sessions.value.has(sessionOfCard(id)))
    .map(([id]) => id)
    .filter((id) => !cards.value.some((card) => card.id === id));

/** One session's open cards and leftover texts, or with no `session` those of all. */
export function CardList({ session }: { session?: string }) {
  const shown = (id: string) => session === undefined || id === session;
  return (
    <>
      {leftovers()
        .filter((card) => shown(carriedOnIn(card)))
        .map((card) => (
          <Leftover key={card} card={card} session={carriedOnIn(card)} named={!session} />
        ))}
      {cards.value
        .filter((card) => shown(card.session))
        .map((card) => (
          <CardView key={card.id} card={card} named={!session} />
        ))}
    </>
  );
}
