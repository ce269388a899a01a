/** Only the end of a long transcript is in the page. It follows new output until the person scrolls up. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";

const STEP = 60;
const NEAR_END = 48;
const NEAR_TOP = 400;
const ABOVE_CARD = 4;

export function useWindow(count: number, resetOn: unknown) {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  /** The first item shown, which stays put while the person reads back. Null while following. */
  const [held, setHeld] = useState<number | null>(null);
  const seen = useRef({ following: true, top: 0, fromEnd: null as number | null, card: null as Element | null });
  const first = held ?? Math.max(0, count - STEP);

  const stick = () => {
    const outer = scroller.current;
    if (!outer || !seen.current.following) return;
    // Following stops at the first card's top, so that its buttons never show without what they would allow.
    const card = outer.querySelector(".card");
    const toCard = card && card.getBoundingClientRect().top - outer.getBoundingClientRect().top - ABOVE_CARD;
    const scrolledInto = card === seen.current.card && toCard !== null && toCard < 0;
    if (!scrolledInto) outer.scrollTop += toCard ?? outer.scrollHeight;
    Object.assign(seen.current, { card, top: outer.scrollTop });
  };
  const hold = (from: number | null) => {
    seen.current.following = from === null;
    setHeld(from);
  };
  const toEnd = () => {
    hold(null);
    seen.current.card = null;
    stick();
  };
  const showEarlier = () => {
    if (scroller.current) seen.current.fromEnd = scroller.current.scrollHeight - scroller.current.scrollTop;
    hold(Math.max(0, first - STEP));
  };
  const onScroll = () => {
    if (!scroller.current) return;
    const { scrollTop, scrollHeight, clientHeight } = scroller.current;
    const wentUp = scrollTop < seen.current.top;
    seen.current.top = scrollTop;
    if (scrollHeight - scrollTop - clientHeight < NEAR_END) hold(null);
    else if (wentUp && scrollTop < NEAR_TOP && first > 0) showEarlier();
    else if (wentUp || !seen.current.following) hold(first);
  };

  useLayoutEffect(() => {
    const { fromEnd } = seen.current;
    if (scroller.current && fromEnd !== null) scroller.current.scrollTop = scroller.current.scrollHeight - fromEnd;
    seen.current.fromEnd = null;
  }, [held]);
  useLayoutEffect(toEnd, [resetOn]);
  useLayoutEffect(() => {
    const [outer, inner] = [scroller.current, content.current];
    if (!outer || !inner) return;
    const observer = new ResizeObserver(stick);
    observer.observe(outer);
    observer.observe(inner);
    const changes = new MutationObserver(stick); // a card can give way to one of the same height
    changes.observe(inner, { childList: true });
    // What the person unfolds should open downwards, and not be scrolled away.
    const onUnfold = ({ target }: Event) => {
      if (!(target instanceof Element && target.closest(".fold-summary[aria-expanded=false]"))) return;
      seen.current.following = false;
      requestAnimationFrame(() => outer.dispatchEvent(new Event("scroll")));
    };
    inner.addEventListener("click", onUnfold, { capture: true });
    return () => [observer, changes].forEach((each) => each.disconnect());
  }, []);

  return { scroller, content, first, following: held === null, onScroll, showEarlier, toEnd };
}
