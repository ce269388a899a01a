"""Moving a conversation to another host. Hosts cannot read each other's, so a new session is told about the old.

A move is one transaction, so no crash can leave a new session without its restrictions, or both sessions open.
"""

import contextlib
import shutil
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from bridge.hub.cards.planning import steps_of
from bridge.hub.checkouts.locks import checkout_of
from bridge.hub.hosts.pool import find_program, with_remedy
from bridge.hub.journal.history import history
from bridge.hub.lifecycle import branching, chat_plans
from bridge.hub.lifecycle.sending import Messenger
from bridge.hub.lifecycle.slash.tasks import as_task
from bridge.hub.prompts import handover
from bridge.hub.session.agents import agent_named
from bridge.hub.session.creation import Lineage, new_session
from bridge.hub.session.pruned import restore_worktree
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.hub.session.terminal_turns import MAX_IMPORTED
from bridge.hub.settings.registry import host_named
from bridge.hub.workers import relief
from bridge.hub.workers.crew import Crew
from bridge.hub.workers.results import worker_of
from bridge.model import events
from bridge.model.cards import is_blank
from bridge.model.causes import Cause
from bridge.model.errors import Conflict, InvalidInput, Problem
from bridge.model.modes import Ceiling, Mode
from bridge.model.pauses import Pause
from bridge.model.requests import Move
from bridge.model.sessions import Session
from bridge.model.validation import check_length


async def move_session(
    registry: SessionRegistry, crew: Crew, messenger: Messenger, session: str, move: Move, during: Pause | None = None
) -> Session:
    """With `during`, it moves only while that pause lasts, and so can a worker."""
    live = registry.drive(session)
    _check(registry, live.state, move, during)
    await restore_worktree(registry, session)
    first = await as_task(registry.context, live.state, chat_plans.first_message(move))
    if move.agent:
        move = move.model_copy(update={"agent": await agent_named(registry, move.host, live.state.cwd, move.agent)})
    await live.gate.keys.ready()  # The new session's first events go through this one's mask.
    card = live.planning.card or live.cards.durable
    if move.plan and card and card.plan:
        move = move.model_copy(update={"mode": move.mode or card.plan.mode})
    if live.state.channel and move.plan:
        return chat_plans.carry_out(registry, messenger, live, move)
    title = host_named(move.host, registry.context.hosts).title
    cause = Cause(f"The plan was handed to {title}." if move.plan else f"The session was moved to {title}.")
    # A merge must not remove the worktree under the new session, nor a second move copy the old one again.
    family = (live, *_workers_below(registry, session))
    async with registry.checkouts.held(*(checkout_of(each.state) for each in family)):
        registry.check_can_go_on(live.state)
        _check(registry, live.state, move, during)  # A dispatch may have had the lock first.
        if during and live.state.pause != during:
            raise Conflict("The session is no longer paused.")
        workers = list(_workers_below(registry, session))
        with contextlib.ExitStack() as holds:
            for each in (live, *workers):
                holds.enter_context(each.paused())
            # The stop quiets every result, but only those that were quiet before it are to stay so.
            quiet = {queued.id for queued in live.state.queue if queued.quiet}
            await live.stop(cause=cause, keep_pause=True)
            await live.catch_up()
            old = live.state
            if old.worker and not crew.can_hand_over(old.id):
                raise Conflict("The worker's run has ended.")
            arrival = [*_settings(registry, old, move, crew.ceiling_of(old)), *_history(registry, old, move)]
            if move.text or move.plan:
                arrival.append(messenger.stage(arrival[0].session, first))
            arrival += _queue(registry, old, quiet, carries_on=not (move.text or move.plan))
            arrival += [events.Dispatched(worker=worker) for worker in old.awaited]
            moved = _switch(registry, live, workers, arrival)
            if old.worker:
                crew.hand_over(live, moved)
            crew.mode_changed(moved)
            moved.next_turn()
    await live.release()
    return moved.state


def _check(registry: SessionRegistry, old: Session, move: Move, during: Pause | None) -> None:
    host = host_named(move.host, registry.context.hosts)
    if old.worker and not during:
        raise Conflict("A worker stays on its host. Dispatch its task again, to the other host.")
    if old.awaited and not old.pause:
        raise Conflict("Its workers are still at work. Wait for them, or stop them.")
    if host.name == old.host:
        raise InvalidInput(f"`host` must be another than the session's own, {host.title}.")
    for field, text in (("text", move.text), ("plan", move.plan)):
        if text and is_blank(text):
            raise InvalidInput(f"`{field}` cannot be blank. Type something, or leave it out.")
        check_length(field, text or "")
    if not find_program(host, registry.context.env, registry.context.data):
        raise Conflict(with_remedy(host, Problem.MISSING, f"{host.title} is not installed."))


def _workers_below(registry: SessionRegistry, session: str) -> Iterator[LiveSession]:
    """Refuses one that another process drives, which could not go along."""
    for child in registry.log.children(session):
        yield registry.drive(child.id)
        yield from _workers_below(registry, child.id)


def _switch(
    registry: SessionRegistry, live: LiveSession, workers: Sequence[LiveSession], arrival: Sequence[events.Event]
) -> LiveSession:
    """`arrival` begins with the event that creates the new session."""
    old, new, data = live.state, arrival[0].session, registry.context.data
    if data.attachments(old.id).is_dir():
        shutil.copytree(data.attachments(old.id), data.attachments(new))
    departure: list[events.Event] = [events.MessageDropped(message=queued.id) for queued in old.queue]
    if old.pause:
        departure.append(events.Resumed(by="move"))
    departure.append(events.SessionUpdated(archived=True, moved_to=new))
    together = [*_of(new, arrival), *_of(old.id, departure)]
    for each in workers:
        together += _of(each.state.id, _adoption(each.state, old.id, new))
    others = [each.journal for each in workers]
    if old.worker and old.parent:
        together += relief.relieving(registry, old, new)
        others.append(registry.drive(old.parent).journal)
    live.journal.record_together(together, others)
    return registry.drive(new)


def _of(session: str, own: Iterable[events.Event]) -> list[events.Event]:
    return [event.model_copy(update={"session": session}) for event in own]


def _settings(registry: SessionRegistry, old: Session, move: Move, ceiling: Ceiling | None) -> Iterator[events.Event]:
    requested = move.mode or (old.return_mode if move.plan else old.requested_mode)
    created = new_session(
        "move",
        host=host_named(move.host, registry.context.hosts).name,
        cwd=old.cwd,
        mode=requested,
        limit=ceiling,
        model=move.model,
        effort=old.effort if move.effort is None else move.effort or None,
        agent=move.agent,
        title=old.title,
        lineage=relief.lineage_of(registry, old) if old.worker else Lineage.of_move(old),
    )
    yield created
    mode, why = created.mode, created.capped
    if mode is Mode.PLAN and old.return_mode is not Mode.ASK:
        yield events.ModeChanged(
            mode=mode, requested_mode=requested, return_mode=old.return_mode, capped=why, by="user"
        )
    yield events.SessionUpdated(folders=old.folders, ports=old.ports)
    # The new model has read nothing, so it normally must read each file anew. With that guard off, only the memory
    # of what was read keeps it from overwriting a later change.
    if not registry.context.config.guards.read_before_write:
        yield from history(registry.log, old.id, ("files.seen",))


def _history(registry: SessionRegistry, old: Session, move: Move) -> Iterator[events.Event]:
    past = branching.past_of(registry.log, old.id)
    for message in [event for event in past if isinstance(event, events.Message)][-MAX_IMPORTED:]:
        yield message.model_copy(update={"imported": True})
    todos = tuple(events.Todo(text=step) for step in steps_of(move.plan)) if move.plan else old.todos
    title, workers = host_named(old.host, registry.context.hosts).title, registry.log.children(old.id)
    text = handover.handover_text(handover.from_host(title), past, todos, workers, with_plan=not move.plan)
    yield events.Handover(from_session=old.id, from_host=old.host, text=text)
    if todos:
        yield events.Todos(todos=todos)


def _queue(registry: SessionRegistry, old: Session, quiet: set[str], carries_on: bool) -> Iterator[events.Message]:
    """A first message takes the place of the one that carries a cut turn on. The handover tells of that turn."""
    for queued in (each for each in old.queue if carries_on or not each.resumes):
        message = cast(events.Message, registry.log.event(queued.seq))
        yield message.model_copy(update={"quiet": message.quiet or queued.id in quiet})


def _adoption(state: Session, old: str, new: str) -> Iterator[events.Event]:
    """A worker stays under the old session's rules, and comes under the new one's."""
    if state.parent == old:
        yield events.SessionUpdated(parent=new)
    worker = worker_of(state)
    yield events.WorkerChanged(worker=worker.model_copy(update={"above": (*worker.above, new)}))
