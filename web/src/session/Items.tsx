import { useMemo } from "preact/hooks";
import type { Api } from "../api/types";
import { MessageActions } from "../history/MessageActions";
import { Rewound } from "../history/Rewound";
import { TurnChanges } from "../history/TurnChanges";
import { Recalled } from "../memory/Recalled";
import { CutRemark } from "../pauses/Continue";
import { Routed } from "../routing/Routed";
import { openDialog } from "../shell/dialogs";
import { hostTitle, sessions, titleOf } from "../state/hub";
import { sessionPath } from "../state/router";
import type { Item, Remark, SettledCard } from "../state/items";
import { HubText } from "../ui/basics";
import { Fold } from "../ui/Fold";
import { excerpt, MODE_LABELS, short, shortTime } from "../ui/format";
import { Markdown } from "../ui/Markdown";
import { StoredImage } from "../ui/StoredImage";
import { ArrivedResult } from "../workers/ResultView";
import { WorkerMoved } from "../workers/WorkerTree";
import { MoveDialog } from "./dialogs";
import { MadeImage } from "./MadeImage";
import { Proposed } from "./Proposals";
import { outcomeOf, ToolRow } from "./ToolRow";
import { AsSent, Expansion, UserMessage } from "./UserMessage";

interface Place {
  session: string;
  /** The items no longer count, so nothing can be done with them. */
  rewound?: boolean;
}

export function Items({ items, ...place }: Place & { items: Item[] }) {
  return items.map((item) => <ItemView key={item.key} item={item} {...place} />);
}

function ItemView({ item, session, rewound = false }: Place & { item: Item }) {
  const revision = item.revision.value;
  // An item changes in place, so its revision is what tells that it must be drawn again.
  // eslint-disable-next-line hooks/exhaustive-deps
  return useMemo(() => drawn({ ...item }, session, rewound), [item, session, rewound, revision]);
}

function drawn(item: Item, session: string, rewound: boolean) {
  switch (item.kind) {
    case "user":
      if (item.resumes)
        return (
          <Fold class="step" summary="Told to go on from where it was cut">
            <p class="typed small">{item.text}</p>
          </Fold>
        );
      return (
        <div class="request">
          <UserMessage words={item} session={session} />
          {!rewound && <MessageActions id={session} message={item} />}
          {!!item.recalled?.length && <Recalled memories={item.recalled} />}
          {item.prompt && item.prompt !== item.text && <AsSent text={item.prompt} />}
        </div>
      );
    case "assistant":
      return (
        <div class="said" aria-busy={item.streaming}>
          <Markdown text={item.text} growing={item.streaming} />
          {item.partial && <span class="tag">cut short</span>}
        </div>
      );
    case "reasoning":
      return (
        <Fold class="step reasoning" summary={item.streaming ? "Thinking…" : "Reasoning"}>
          <Markdown text={item.text} growing={item.streaming} />
        </Fold>
      );
    case "tool":
      return <ToolRow call={item} inner={(items) => <Items items={items} session={session} />} />;
    case "card":
      return <Settled item={item} />;
    case "remark":
      return <RemarkView event={item.event} />;
    case "changes":
      return <TurnChanges summary={item} rewound={rewound} />;
    case "rewind":
      return (
        <Rewound mark={item} rewound={rewound} inner={(items) => <Items items={items} session={session} rewound />} />
      );
  }
}

function Settled({ item: { card, closed } }: { item: SettledCard }) {
  if (card.plan) {
    const outcome = { allow: "approved", deny: "sent back" }[closed.outcome as string] ?? outcomeOf(closed);
    return (
      <Fold class="step settled" summary={`Plan ${outcome}${closed.message ? `: ${closed.message}` : ""}`}>
        {closed.started && <a href={sessionPath(closed.started)}>Go to the session that it started</a>}
        <Markdown text={closed.plan ?? (closed.by === "user" ? null : card.plan.edited) ?? card.plan.text} />
      </Fold>
    );
  }
  return (
    <div class="settled padded">
      {card.questions.map((question) => (
        <p key={question.id}>
          <span class="muted">{question.text}</span> {closed.answers?.[question.id]?.join(", ") ?? outcomeOf(closed)}
          {closed.answers && closed.by !== "user" && <span class="muted"> (the default)</span>}
        </p>
      ))}
      {closed.message && <p>{closed.message}</p>}
    </div>
  );
}

const AFTER_PAUSE: Record<Api["Resumed"]["by"], string> = {
  reset: "Resumed",
  person: "Resumed by you",
  stop: "Stopped while paused",
  move: "Moved to another host",
};

function RemarkView({ event }: { event: Remark["event"] }) {
  if (event.type === "mode.changed") {
    const who = event.capped ? `. ${event.capped}` : event.by === "model" ? ", at the agent's request" : "";
    return (
      <p class="remark">
        <span>
          <HubText text={`Mode: ${MODE_LABELS[event.mode]}${who}`} />
        </span>
      </p>
    );
  }
  if (event.type === "cut") return <CutRemark cut={event.cut} />;
  if (event.type === "paused") {
    return <p class="remark">{`Paused at a ${event.pause.reason.replace("_", " ")}, ${shortTime(event.time)}`}</p>;
  }
  if (event.type === "resumed") return <p class="remark">{`${AFTER_PAUSE[event.by]}, ${shortTime(event.time)}`}</p>;
  if (event.type === "message") return <ArrivedResult message={event} />;
  if (event.type === "message.expanded") return <Expansion event={event} />;
  if (event.type === "compacted") {
    const { automatic, tokens_before: before, tokens_after: after } = event;
    const sizes = [before && `from ${short(before)}`, after && `to ${short(after)}`].filter(Boolean).join(" ");
    return <p class="remark">{`Compacted${automatic ? " to make room" : ""}${sizes && `, ${sizes} tokens`}`}</p>;
  }
  if (event.type === "picture") {
    if (event.generated) return <MadeImage session={event.session} image={event.image} caption={event.caption} />;
    return <StoredImage path={`sessions/${event.session}/images/${event.image.id}`} alt={event.caption} />;
  }
  if (event.type === "briefed") {
    return (
      <Fold class="step" summary={`Briefing${event.playbook ? `, with the ${event.playbook} playbook` : ""}`}>
        <Markdown text={event.text} />
      </Fold>
    );
  }
  if (event.type === "handover") {
    return (
      <p class="remark">
        Moved here from <a href={sessionPath(event.from_session)}>{hostTitle(event.from_host)}</a>
      </p>
    );
  }
  if (event.type === "route.chosen") return <Routed route={event.route} />;
  if (event.type === "dispatched") return <WorkerMoved event={event} />;
  if (event.type === "forked") {
    const source = sessions.value.get(event.from_session);
    return (
      <p class="remark">
        <span>
          Forked from {source ? <a href={sessionPath(source.id)}>{excerpt(titleOf(source))}</a> : "a deleted session"}
        </span>
      </p>
    );
  }
  if (event.type === "turn.ended" && event.status === "stopped")
    return <p class="remark">{event.cause ?? "Stopped"}</p>;
  if (event.type === "notice" && event.style_proposal) return <Proposed event={event} />;
  const [text, tone] = event.type === "notice" ? [event.text, event.level] : [event.error ?? "", "failure"];
  const canMove = event.problem === "rate_limited" && !sessions.value.get(event.session)?.moved_to;
  return (
    <div class={`notice ${tone}`}>
      <p>
        <HubText text={text} />
      </p>
      {canMove && (
        <button onClick={() => openDialog((props) => <MoveDialog id={event.session} {...props} />)}>
          Move to another host…
        </button>
      )}
    </div>
  );
}
