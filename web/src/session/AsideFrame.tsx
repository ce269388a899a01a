import { X } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Session } from "../api/types";
import { closeAside, type Aside } from "../state/aside";
import { IconButton } from "../ui/basics";

/** The column beside a conversation. In a narrow pane it takes the conversation's place. */
export function AsideFrame({ session, aside }: { session: Session; aside: Aside }) {
  const frame = useRef<HTMLElement>(null);
  const onClose = () => closeAside(session.id);
  useLayoutEffect(() => {
    const [opener, element] = [document.activeElement as HTMLElement | null, frame.current];
    if (!element?.contains(opener)) element?.focus();
    // The opener may be hidden until the frame has gone.
    return () => void (element?.contains(document.activeElement) && requestAnimationFrame(() => opener?.focus()));
  }, []);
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
