import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Card } from "../api/types";
import { needOf } from "../state/attention";
import { hostTitle, projectOf, titleOf } from "../state/hub";
import { isRemote, linkOn, machineTitle } from "../state/machine";
import { useMachine, useSession } from "../state/others";
import { sessionPath } from "../state/router";
import { Ago, ModeTag, Problem } from "../ui/basics";
import { lastName } from "../ui/format";
import { MachineTag } from "../ui/MachineTag";
import { Offline } from "./AnswerButton";
import { useAnswering, type CardProps } from "./answering";
import { endCooldown, startCooldown } from "./cooldown";
import { useCardExit } from "./focus";
import { isGrave, PermissionCard } from "./PermissionCard";
import { PlanCard } from "./PlanCard";
import { QuestionCard } from "./QuestionCard";

const BODIES = { permission: PermissionCard, plan: PlanCard, question: QuestionCard };

export function CardView({ card, named = false }: { card: Card; named?: boolean }) {
  const answering = useAnswering(card);
  const Body = BODIES[card.kind];
  return (
    <CardFrame card={card} answering={answering} named={named}>
      <Body card={card} answering={answering} />
    </CardFrame>
  );
}

function useCooldownOnChange(shown: unknown): void {
  const last = useRef(shown);
  useLayoutEffect(() => {
    if (last.current !== shown) startCooldown();
    last.current = shown;
  }, [shown]);
}

/** It names a remote card's machine whatever the card holds, so that none can pass for a local one. */
export function CardFrame(props: CardProps & { named: boolean; children: ComponentChildren }) {
  const { card, answering, named, children } = props;
  const on = useMachine();
  const session = useSession(card.session);
  const tagged = isRemote || !!on;
  // Another machine can change any of these at will, and with them move the buttons of the cards below.
  useCooldownOnChange(
    tagged && JSON.stringify([answering.offline, card.permission, card.questions, session?.title, session?.cwd]),
  );
  return (
    <article
      ref={useCardExit(card.id, answering.busy)}
      class={`card${card.permission && isGrave(card.permission) ? " grave" : ""}${on ? " remote" : ""}`}
      tabIndex={-1}
      aria-label={(tagged ? `On ${machineTitle(on)}: ` : "") + needOf(card)}
      aria-busy={answering.busy}
      // Whoever types in a card has seen it.
      onInput={({ target }) => (target as Element).matches("textarea, input:not([type])") && endCooldown()}
    >
      {(tagged || (named && session)) && (
        <div class="card-source">
          {tagged && <MachineTag name={on} />}
          {named && session && (
            <>
              <a href={linkOn(on, sessionPath(session.id))}>{titleOf(session)}</a>
              <span class="muted">
                {hostTitle(session.host)} · {lastName(projectOf(session))} · <Ago time={card.opened_at} />
              </span>
              <ModeTag mode={session.mode} />
            </>
          )}
        </div>
      )}
      {answering.offline && (
        <p class="small bad" role="status">
          {on ? `The link to ${on} is down` : "The hub cannot be reached"}, so this card cannot be answered now.
        </p>
      )}
      <Offline.Provider value={answering.offline}>{children}</Offline.Provider>
      <Problem text={answering.problem} />
    </article>
  );
}
