/** Where the keyboard goes when the card that had it closes. The next key must not start or approve anything. */

import { useLayoutEffect, useRef } from "preact/hooks";
import { cards } from "../state/hub";
import { machine } from "../state/machine";
import { others, useMachine } from "../state/others";
import { startCooldown } from "./cooldown";

const cardsOn = (on: string) => (on === machine ? cards.peek() : others.peek().find(({ name }) => name === on)?.cards);

export function useCardExit(card: string, answeredHere: boolean) {
  const on = useMachine();
  const own = useRef<HTMLElement>(null);
  const answered = useRef(answeredHere);
  answered.current = answeredHere;
  useLayoutEffect(() => {
    const element = own.current;
    return () => {
      if (cardsOn(on)?.some(({ id }) => id === card)) return; // only the page has changed
      startCooldown();
      const area = element?.closest<HTMLElement>(".pane, main");
      if (!area || !element?.contains(document.activeElement)) return;
      // By then the card has left the page, and what was left of its text is in it.
      queueMicrotask(() => moveFocus(area, card, answered.current));
    };
  }, [card, on]);
  return own;
}

function moveFocus(area: HTMLElement, card: string, answered: boolean): void {
  const leftover = area.querySelector<HTMLTextAreaElement>(`textarea[data-card="${CSS.escape(card)}"]`);
  if (leftover && !answered) {
    leftover.focus();
    return leftover.setSelectionRange(leftover.value.length, leftover.value.length);
  }
  // A second Enter would send a prompt that has text, and the one on the home page would start a session.
  const prompt = area.querySelector<HTMLTextAreaElement>(".dock textarea[data-prompt]");
  const free = answered && !prompt?.value && matchMedia("(pointer: fine)").matches ? prompt : null;
  const nowhere = area.querySelector<HTMLElement>(".conversation > .scroller") ?? area;
  // In a narrow pane, an aside hides the conversation.
  const places = [area.querySelector<HTMLElement>(".card"), free, nowhere, area.querySelector<HTMLElement>(".aside")];
  places.find((place) => place?.getClientRects().length)?.focus({ preventScroll: true });
}
