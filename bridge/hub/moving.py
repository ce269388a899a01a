"""Moving a conversation to another host. Hosts cannot read each other's, so a new session is told about the old."""

import shutil
from typing import cast

from bridge.hub import handover, waiting_plans
from bridge.hub.hosts import find_program, with_remedy
from bridge.hub.hub import Hub, check_length
from bridge.hub.journal import Journal
from bridge.hub.placing import new_id
from bridge.hub.planning import steps_of, waiting_card
from bridge.hub.registry import host_named
from bridge.hub.terminal_turns import MOST_IMPORTED
from bridge.model import events
from bridge.model.cards import is_blank
from bridge.model.errors import Conflict, InvalidInput, Problem
from bridge.model.modes import Mode
from bridge.model.requests import Move
from bridge.model.sessions import Session


async def move_session(hub: Hub, session: str, move: Move) -> Session:
    live = hub.drive(session)
    _check(hub, live.state, move)
    card = live.planning.card or waiting_card(live.journal)
    if move.plan and card and card.plan:
        move = move.model_copy(update={"mode": move.mode or card.plan.mode})
    if live.state.channel and move.plan:
        return waiting_plans.carry_out(hub, live.journal, move)
    # A merge must not remove the worktree under the new session, nor a second move copy the old one again.
    async with hub.worktree_lock:
        hub.check_can_go_on(live.state)
        with live.paused():
            await live.stop()
            await live.catch_up()
            # Read only now, since more can arrive while the turn stops.
            unsent = [cast(events.Message, hub.log.event(queued.seq)) for queued in live.state.queue]
            journal = _successor(hub, live.state, move)
            live.journal.record(events.SessionUpdated(archived=True, moved_to=journal.state.id))
            moved = hub.drive(journal.state.id)
            if first := _first_message(move):
                moved.send(first)
            for message in unsent:
                live.drop_message(message.id)
                moved.receive(message.model_copy(update={"seq": None}))
    await live.release()
    return moved.state


def _first_message(move: Move) -> str:
    return "\n\n".join(filter(None, (move.text, move.plan and f"Carry out this plan:\n\n{move.plan}")))


def _check(hub: Hub, old: Session, move: Move) -> None:
    host = host_named(move.host, hub.around.hosts)
    if old.worker:
        raise Conflict("A worker stays on its host. Dispatch its task again, to the other host.")
    if old.awaited:
        raise Conflict("Its workers would have nobody to report to. Wait for them, or stop them.")
    if host.name == old.host:
        raise InvalidInput(f"`host` must be another than the session's own, {host.title}.")
    for field, text in (("text", move.text), ("plan", move.plan)):
        if text and is_blank(text):
            raise InvalidInput(f"`{field}` cannot be blank. Type something, or leave it out.")
        check_length(field, text or "")
    if not find_program(host, hub.around.env, hub.around.data):
        raise Conflict(with_remedy(host, Problem.MISSING, f"{host.title} is not installed."))


def _successor(hub: Hub, old: Session, move: Move) -> Journal:
    queued = {each.id for each in old.queue}
    past = [each for each in _past(hub, old.id) if not (isinstance(each, events.Message) and each.id in queued)]
    mode = move.mode or (old.return_mode if move.plan else old.mode)
    kept = old.model_dump(include={"cwd", "title", "worktree", "base"})
    if old.channel:  # a move does not lead out from under a channel's level
        kept["channel"], mode = old.channel, move.mode or old.requested_mode
    host = host_named(move.host, hub.around.hosts).name
    journal = hub.add(events.SessionCreated(session=new_id(), host=host, mode=mode, model=move.model, **kept))
    if mode is Mode.PLAN and journal.state.return_mode is not old.return_mode:
        journal.record(events.ModeChanged(mode=mode, requested_mode=mode, return_mode=old.return_mode, by="user"))
    if (images := hub.around.data.attachments(old.id)).is_dir():
        shutil.copytree(images, hub.around.data.attachments(journal.state.id))
    for message in [event for event in past if isinstance(event, events.Message)][-MOST_IMPORTED:]:
        journal.record(message.model_copy(update={"imported": True}))
    todos = tuple(events.Todo(text=step) for step in steps_of(move.plan)) if move.plan else old.todos
    text = handover.handover_text(host_named(old.host, hub.around.hosts).title, past, todos, with_plan=not move.plan)
    journal.record(events.Handover(from_session=old.id, from_host=old.host, text=text))
    journal.record(events.SessionUpdated(folders=old.folders, ports=old.ports))
    if todos:
        journal.record(events.Todos(todos=todos))
    return journal


def _past(hub: Hub, session: str) -> list[events.Event]:
    """Back through earlier moves, which copied the messages but not the calls or the plan."""
    own = handover.spoken(hub.log.replay(session, handover.TYPES))
    arrival = next(hub.log.replay(session, ("handover",)), None)
    if not isinstance(arrival, events.Handover):
        return own
    since = (each for each in own if (each.seq or 0) > (arrival.seq or 0))
    return [*_past(hub, arrival.from_session), *since]
