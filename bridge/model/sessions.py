"""A session's state, as a fold over its events. Every transition is in `advance`, and none of them decides anything."""

import os
from typing import Any, Literal

from pydantic import Field

from bridge.model import events
from bridge.model.checks import CheckRun, ProjectRun
from bridge.model.choices import Effort
from bridge.model.cuts import WorkCut
from bridge.model.errors import Problem
from bridge.model.modes import Ceiling, Mode
from bridge.model.pauses import Pause
from bridge.model.pulls import Published
from bridge.model.records import Record
from bridge.model.routing import ROUTE_RULE, UNROUTED_RULE, TurnRouting
from bridge.model.spending import Budget, Spent
from bridge.model.workers import Worker
from bridge.model.worktrees import Worktree

Status = Literal["idle", "running", "waiting", "paused", "failed"]

_TITLE_LENGTH = 80


class Totals(Record):
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = Field(default=None, description="In US dollars. Null where the host gives no price.")
    unpriced_tokens: int = Field(default=0, description="Those that `cost` does not cover.")
    tokens_awaiting_price: int = Field(default=0, description="Those of them that the turn's end may still price.")
    context_tokens: int | None = None
    context_window: int | None = None


class Queued(Record):
    id: str
    seq: int = Field(description="Of its `message` event.")
    from_worker: str | None = None
    quiet: bool = False
    resumes: bool = Field(default=False, description="With it, a cut turn goes on.")
    untrusted: bool = False


class WaitingPlan(Record):
    card: str
    seq: int = Field(description="Of its `card.opened` event, or its last `card.changed`.")


class Session(Record):
    id: str
    host: str
    cwd: str
    mode: Mode = Field(description="The effective mode.")
    requested_mode: Mode
    return_mode: Mode = Field(description="Where approving a plan leads.")
    capped: str | None = Field(default=None, description="Why `mode` is lower than `requested_mode`.")
    ceiling: Ceiling | None = Field(default=None, description="The one that binds it for life.")
    refuse_cards: bool = Field(default=False, description="Every card is refused at once, for good.")
    budget: Budget | None = Field(default=None, description="For it and its workers. Null for that of config.toml.")
    spent_by_deleted: Spent = Field(default=Spent(), description="What deleted sessions took from its budget.")
    status: Status = "idle"
    parent: str | None = None
    worker: Worker | None = None
    channel: str | None = Field(default=None, description="The chat channel that started it, or the top of its tree.")
    routed: bool = Field(default=False, description="Each turn must call `route` before it works.")
    routing: TurnRouting = TurnRouting()
    briefing: int | None = Field(default=None, description="The `seq` of its `briefed` event.")
    awaited: tuple[str, ...] = Field(default=(), description="Its workers whose results have yet to arrive.")
    model: str | None = None
    effort: Effort | None = Field(default=None, description="Null for the host's default.")
    agent: str | None = Field(default=None, description="One of the host's own agents. Null for its default.")
    title: str | None = None
    created_at: float
    updated_at: float
    conversation: str | None = Field(default=None, description="The host's own id for the conversation.")
    folders: tuple[str, ...] = Field(default=(), description="Folders that count as part of the workspace.")
    ports: tuple[int, ...] = Field(default=(), description="Local services that confined commands may reach.")
    released: dict[str, float] = Field(
        default_factory=dict, description="The key files whose values its model may see, each with when that was asked."
    )
    sandboxed: bool = Field(default=False, description="If not, only the gate stands before its commands.")
    worktree: Worktree | None = None
    base: str | None = Field(default=None, description="The commit against which its changes are shown.")
    stranger: bool = Field(default=False, description="It works on a stranger's pull request, so it gets no keys.")
    setup: ProjectRun | None = Field(default=None, description="The project's `setup` in its present worktree.")
    check: CheckRun | None = Field(default=None, description="The latest run of the project's `check` on its files.")
    published: Published | None = Field(default=None, description="Where bridge last pushed its work.")
    archived: bool = False
    moved_to: str | None = Field(default=None, description="The session that carries it on, on another host.")
    earlier: tuple[str, ...] = Field(default=(), description="The sessions that it was moved from. It has their rules.")
    earlier_hosts: tuple[str, ...] = Field(
        default=(), description="The hosts that its work was moved from. The deny rules in their settings bind it."
    )
    planned_in: tuple[str, ...] = Field(
        default=(), description="The chat sessions whose plan it carries out. Their deny and ask rules bind it."
    )
    forked_from: str | None = Field(default=None, description="The session that it is a fork of. That may be gone.")
    schedule: str | None = Field(default=None, description="The schedule of which it is a run. That may be gone.")
    pending_fork: int | None = Field(
        default=None, description="The `seq` of a `conversation.switched` whose fork the host has yet to make."
    )
    handover: int | None = Field(default=None, description="The `seq` of a handover that the model has yet to hear.")
    rewound: int | None = Field(default=None, description="The `seq` of a rewind to undo, if no turn has come since.")
    queue: tuple[Queued, ...] = ()
    cut: WorkCut | None = Field(default=None, description="Its work was cut off, and Continue takes that up.")
    pause: Pause | None = Field(default=None, description="Why its queue waits, and until when.")
    in_turn: bool = False
    compacting: bool = Field(default=False, description="The turn that is running is a `/compact`.")
    reviewing: bool = Field(default=False, description="A `/review` is under way, so no call can write.")
    background_agents: int = 0
    processes: int = Field(default=0, description="How many of its commands go on in the background.")
    open_cards: dict[str, str] = Field(default_factory=dict, description="The call behind each open card, by its id.")
    with_reviewer: dict[str, str] = Field(default_factory=dict, description="The same, for the reviewer's cards.")
    cards_opened: int = 0
    waiting_plan: WaitingPlan | None = Field(default=None, description="A chat's plan, which holds up no turn.")
    untrusted: bool = Field(default=False, description="Its present or last turn stems from forwarded text.")
    error: str | None = Field(default=None, description="Why the last turn failed, if it did.")
    problem: Problem | None = None
    todos: tuple[events.Todo, ...] = ()
    usage: Totals = Totals()

    @property
    def is_busy(self) -> bool:
        return self.status in ("running", "waiting")

    @property
    def call_mode(self) -> Mode:
        """The one in which its calls are decided. A review leaves `mode` alone, since a lower one ends its servers."""
        return Mode.READ_ONLY if self.reviewing and self.mode.can_write else self.mode

    @property
    def command_mode(self) -> Mode:
        """The one in which its commands run. A reviewer's get the throwaway layer of `plan`."""
        runs_tests = self.worker and self.worker.runs_tests and self.sandboxed
        return Mode.PLAN if runs_tests and self.mode is Mode.READ_ONLY else self.call_mode

    @property
    def is_at_work(self) -> bool:
        """A pause counts. A worker does while it waits for a place, and until its result has been gathered."""
        return self.is_busy or self.pause is not None or (self.worker is not None and self.worker.state != "finished")

    @property
    def project(self) -> str:
        """Its folder, or for a worktree the folder that this stands in for."""
        if self.worker:
            return self.worker.project
        if self.worktree is None:
            return self.cwd
        return os.path.normpath(os.path.join(self.worktree.origin, os.path.relpath(self.cwd, self.worktree.path)))


def created(event: events.SessionCreated) -> Session:
    return Session(
        id=event.session,
        host=event.host,
        cwd=event.cwd,
        mode=event.mode,
        requested_mode=event.requested_mode or event.mode,
        capped=event.capped,
        ceiling=event.ceiling,
        refuse_cards=event.refuse_cards,
        budget=event.budget,
        worker=event.worker,
        channel=event.channel,
        earlier=event.earlier,
        earlier_hosts=event.earlier_hosts,
        planned_in=event.planned_in,
        forked_from=event.forked_from,
        schedule=event.schedule,
        untrusted=event.untrusted,
        return_mode=Mode.ASK if event.mode is Mode.PLAN else event.mode,
        parent=event.parent,
        model=event.model,
        effort=event.effort,
        agent=event.host_agent,
        title=event.title,
        sandboxed=event.sandboxed,
        worktree=event.worktree,
        base=event.base,
        stranger=event.stranger,
        routed=event.routed,
        created_at=event.time,
        updated_at=event.time,
    )


def advance(session: Session, event: events.Event) -> Session:
    """Returns the same object when the event changes nothing."""
    changes = _changes(session, event)
    if routing := _routing(session, event):
        changes = (changes or {}) | {"routing": routing}
    if changes is None:
        return session
    after = session.model_copy(update=changes)
    return after.model_copy(update={"status": _status(after), "updated_at": event.time})


def _status(session: Session) -> Status:
    if session.open_cards:
        return "waiting"
    if session.in_turn or session.background_agents:
        return "running"
    if session.pause:
        return "paused"
    return "idle" if session.error is None else "failed"


def _changes(session: Session, event: events.Event) -> dict[str, Any] | None:
    match event:
        case events.SessionUpdated():
            stamps = {"type", *events.BaseEvent.model_fields}
            changed = {name: value for name, value in event if value is not None and name not in stamps}
            if event.worktree and event.worktree.state == "open" and session.worktree:
                changed |= {} if session.worktree.state == "open" else {"setup": None, "check": None}
            is_closed = event.worktree and event.worktree.state != "open" and not event.worktree.pruned
            if event.archived or (is_closed and not session.worker):
                changed["cut"] = None
            if event.effort == "":
                changed["effort"] = None
            if event.host_agent is not None:
                changed["agent"] = changed.pop("host_agent") or None
            return changed | {"pending_fork": None} if event.conversation else changed
        case events.ConversationSwitched():
            pending = {"pending_fork": event.seq if event.fork else None, "handover": event.seq if event.text else None}
            return {"conversation": event.conversation or None, **pending}
        case events.Handover():
            return {"handover": event.seq}
        case events.Briefed():
            return {"briefing": event.seq}
        case events.WorkerChanged():
            return {"worker": event.worker}
        case events.SetupChanged():
            return {"setup": event.setup}
        case events.CheckChanged():
            return _with_check(session, event.check)
        case events.FilesChanged() if event.by != "merge" and session.check and not session.check.stale:
            return _with_check(session, session.check.model_copy(update={"stale": True}))
        case events.Dispatched():
            others = (each for each in session.awaited if each != event.replaces)
            return {"awaited": tuple(dict.fromkeys((*others, event.worker)))}
        case events.Message(role="user", seq=int(seq), imported=False, from_worker=str(worker)):
            result = Queued(id=event.id, seq=seq, from_worker=worker, quiet=event.quiet, untrusted=event.untrusted)
            awaited = tuple(each for each in session.awaited if each != worker)
            return {"queue": (*session.queue, result), "awaited": awaited}
        case events.Message(role="user", seq=int(seq), imported=False, resumes=True):
            first = Queued(id=event.id, seq=seq, untrusted=event.untrusted, resumes=True)
            return {"queue": (first, *session.queue), "cut": None, "archived": False}
        case events.Message(role="user", seq=int(seq), imported=False):
            title = session.title or " ".join(event.text.split())[:_TITLE_LENGTH] or None
            queued = Queued(id=event.id, seq=seq, untrusted=event.untrusted)
            return {"queue": (*session.queue, queued), "title": title, "archived": False}
        case events.MessageSteered():
            untrusted = session.untrusted or any(q.untrusted for q in session.queue if q.id == event.message)
            return {"queue": _without(session.queue, event.message), "untrusted": untrusted}
        case events.MessageDropped():
            return {"queue": _without(session.queue, event.message)}
        case events.MessageQuieted():
            quieted = {"quiet": True}
            return {"queue": tuple(q.model_copy(update=quieted) if q.id == event.message else q for q in session.queue)}
        case events.TurnStarted():
            begun = {"in_turn": True, "error": None, "problem": None, "untrusted": _untrusted(session, event.message)}
            return {
                "queue": _without(session.queue, event.message),
                "rewound": None,
                "cut": None,
                "compacting": event.compacts,
                "reviewing": event.review,
                **begun,
            }
        case events.TurnEnded():
            handover = None if event.status == "completed" and not session.compacting else session.handover
            ended = {"in_turn": False, "error": event.error, "problem": event.problem, "handover": handover}
            usage = session.usage.model_copy(update={"tokens_awaiting_price": 0})
            reviewing = session.reviewing and bool(session.background_agents or session.awaited)
            return ended | {"compacting": False, "reviewing": reviewing, "usage": usage}
        case events.CardOpened(seq=int(seq)) if event.details.durable:
            return {"waiting_plan": WaitingPlan(card=event.card, seq=seq), "cards_opened": session.cards_opened + 1}
        case events.CardChanged(seq=int(seq)) if session.waiting_plan and session.waiting_plan.card == event.card:
            return {"waiting_plan": WaitingPlan(card=event.card, seq=seq)}
        case events.CardClosed() if session.waiting_plan and session.waiting_plan.card == event.card:
            return {"waiting_plan": None}
        case events.ReviewerAsked():
            cards = session.with_reviewer | {event.card: event.call}
            return {"with_reviewer": cards, "cards_opened": session.cards_opened + 1}
        case events.CardOpened() | events.CardClosed() if event.card in session.with_reviewer:
            opened = {event.card: event.call} if isinstance(event, events.CardOpened) else {}
            cards = {card: call for card, call in session.with_reviewer.items() if card != event.card}
            return {"with_reviewer": cards, "open_cards": session.open_cards | opened}
        case events.CardOpened():
            cards = session.open_cards | {event.card: event.call}
            return {"open_cards": cards, "cards_opened": session.cards_opened + 1}
        case events.CardClosed():
            return {"open_cards": {card: call for card, call in session.open_cards.items() if card != event.card}}
        case events.ModeChanged():
            modes = {name: getattr(event, name) for name in ("mode", "requested_mode", "return_mode", "capped")}
            # A person who approves a plan wants it carried out.
            return modes | ({"reviewing": False} if session.mode is Mode.PLAN and event.by == "user" else {})
        case events.CutOff():
            return {"cut": None if event.cut.resumes else event.cut}
        case events.Paused():
            return {"pause": event.pause}
        case events.Resumed():
            return {"pause": None, "error": None, "problem": None}
        case events.Todos(agent=None):
            return {"todos": event.todos}
        case events.Rewound():
            cleared = {"error": None, "problem": None, "cut": None} if event.conversation else {}
            return {"rewound": event.earlier if event.undoes else event.seq, **cleared}
        case events.Background():
            return {"background_agents": event.agents}
        case events.ProcessesChanged():
            return {"processes": event.running}
        case events.Compacted():
            return {"usage": session.usage.model_copy(update={"context_tokens": event.tokens_after})}
        case events.Usage():
            return {"usage": _add(session.usage, event)}
    return None


def _routing(session: Session, event: events.Event) -> TurnRouting | None:
    now = session.routing
    match event:
        case events.SessionUpdated(routed=True) if not session.routed:
            return TurnRouting(open=session.is_busy)  # Work that is under way was never told to route.
        case _ if not session.routed:
            return None
        case events.TurnStarted():
            resumes = any(queued.resumes for queued in session.queue if queued.id == event.message)
            return now if resumes else TurnRouting()
        case events.RouteChosen():
            return now.model_copy(update={"open" if event.route.direct else "handed_over": True})
        case events.Decided() if event.rule == UNROUTED_RULE:
            return now.model_copy(update={"refusals": now.refusals + 1})
        case events.Decided() if event.rule == ROUTE_RULE:
            return now.model_copy(update={"asked": True})
    return None


def _with_check(session: Session, check: CheckRun) -> dict[str, Any]:
    """A finished worker's result tells of its files as they are, so it follows."""
    if not ((worker := session.worker) and worker.result and worker.state == "finished"):
        return {"check": check}
    result = worker.result.model_copy(update={"check": check})
    return {"check": check, "worker": worker.model_copy(update={"result": result})}


def _untrusted(session: Session, message: str | None) -> bool:
    """Only a person's own message lifts the mark, and not from a worker or from subagents that are still at work."""
    first = next((queued for queued in session.queue if queued.id == message), None)
    if first is None:
        return session.untrusted
    carries_over = bool(first.from_worker or session.worker or session.background_agents)
    return first.untrusted or (session.untrusted and carries_over)


def _without(queue: tuple[Queued, ...], message: str | None) -> tuple[Queued, ...]:
    return tuple(queued for queued in queue if queued.id != message)


def _add(totals: Totals, usage: events.Usage) -> Totals:
    tokens, awaiting = usage.input_tokens + usage.output_tokens, totals.tokens_awaiting_price
    if usage.cost is None:
        unpriced, awaiting = totals.unpriced_tokens + tokens, awaiting + (tokens if usage.price_follows else 0)
    elif usage.reviewer:
        unpriced = totals.unpriced_tokens
    else:
        unpriced, awaiting = totals.unpriced_tokens - awaiting, 0
    return Totals(
        input_tokens=totals.input_tokens + usage.input_tokens,
        cached_tokens=totals.cached_tokens + usage.cached_tokens,
        output_tokens=totals.output_tokens + usage.output_tokens,
        cost=totals.cost if usage.cost is None else (totals.cost or 0) + usage.cost,
        unpriced_tokens=unpriced,
        tokens_awaiting_price=awaiting,
        context_tokens=usage.context_tokens or totals.context_tokens,
        context_window=usage.context_window or totals.context_window,
    )
