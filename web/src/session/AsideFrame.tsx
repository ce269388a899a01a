import { X } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Session } from "../api/types";
import { startCooldown } from "../cards/cooldown";
import { closeAside, type Aside } from "../state/aside";
import { cards } from "../state/hub";
import { IconButton } from "../ui/basics";

/** The column beside a conversation. In a narrow pane it takes the conversation's place, but for open cards. */
export function AsideFrame({ session, aside }: { session: Session; aside: Aside }) {
  const frame = useRef<HTMLElement>(null);
  const onClose = () => closeAside(session.id);
  useLayoutEffect(() => {
    const [opener, element] = [document.activeElement as HTMLElement | null, frame.current];
    if (!element?.contains(opener)) element?.focus();
    // The opener may be hidden until the frame has gone.
    return () => void (element?.contains(document.activeElement) && requestAnimationFrame(() => opener?.focus()));
  }, []);
  // In a narrow pane a card comes up where the person was tapping on something else.
  const firstCard = cards.value.find((card) => card.session === session.id)?.id;
  useLayoutEffect(() => void (firstCard && startCooldown()), [firstCard]);
  return (
    <section ref={frame} class="aside" aria-label={aside.title} tabIndex={-1}>
      <header>
        <h2 class="grow">{aside.title}</h2>
        <IconButton icon={X} label={`Close ${aside.title.toLowerCase()}`} onClick={onClose} />
      </header>
      <div class="aside-body">{aside.draw({ session, onClose })}</div>
    </section>
  );
}
