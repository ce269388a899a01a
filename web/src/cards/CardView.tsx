import { useLayoutEffect, useRef } from "preact/hooks";
import type { Card } from "../api/types";
import { needOf } from "../state/attention";
import { hostTitle, projectOf, sessions, titleOf } from "../state/hub";
import { sessionPath } from "../state/router";
import { Ago, ModeTag, Problem } from "../ui/basics";
import { lastName } from "../ui/format";
import { useAnswering } from "./answering";
import { PermissionCard } from "./PermissionCard";
import { PlanCard } from "./PlanCard";
import { QuestionCard } from "./QuestionCard";

const BODIES = { permission: PermissionCard, plan: PlanCard, question: QuestionCard };

export function CardView({ card, named = false }: { card: Card; named?: boolean }) {
  const session = sessions.value.get(card.session);
  const answering = useAnswering(card);
  const Body = BODIES[card.kind];
  return (
    <article
      ref={useFocusHandover()}
      class="card"
      tabIndex={-1}
      aria-label={needOf(card)}
      aria-busy={answering.busy}
      onClickCapture={ignoreDoubleClick}
    >
      {named && session && (
        <div class="card-source">
          <a href={sessionPath(session.id)}>{titleOf(session)}</a>
          <span class="muted">
            {hostTitle(session.host)} · {lastName(projectOf(session))} · <Ago time={card.opened_at} />
          </span>
          <ModeTag mode={session.mode} />
        </div>
      )}
      <Body card={card} answering={answering} />
      <Problem text={answering.problem} />
    </article>
  );
}

/** By the second click, the next card's Allow may be under the pointer. */
function ignoreDoubleClick(event: MouseEvent): void {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest(".card-actions button")) {
    event.preventDefault();
    event.stopPropagation();
  }
}

/** When an answered card goes, the focus moves to the next one as a whole, never to a button of it. */
function useFocusHandover() {
  const own = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const element = own.current;
    return () => {
      if (!element?.contains(document.activeElement)) return;
      const area = element.closest(".pane, main");
      const others = [...(area?.querySelectorAll<HTMLElement>(".card") ?? [])].filter((other) => other !== element);
      const typed = matchMedia("(pointer: fine)").matches ? area?.querySelector("textarea[data-prompt]") : null;
      (others[0] ?? (typed as HTMLElement | null))?.focus({ preventScroll: true });
    };
  }, []);
  return own;
}
