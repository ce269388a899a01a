"""Which of a host's saved conversations are bridge's to delete: those that it began, and that only it has added to."""

import asyncio
from collections.abc import Iterable

from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.terminal_turns import history_of
from bridge.model import events
from bridge.model.errors import Problem
from bridge.model.records import Record
from bridge.model.sessions import Session
from bridge.store.log import EventLog

_NAMING_TYPES = ("session.updated", "conversation.switched")
_TYPES = (*_NAMING_TYPES, "message", "turn.started", "turn.ended", "card.closed")


class OwnConversation(Record):
    id: str
    until: float
    """Whatever the person said in it after this, they said in the host's terminal."""


def conversations_of(past: Iterable[events.Event]) -> tuple[dict[str, float], set[str]]:
    """Those that a session began, oldest first and each with its `until`, and those that a terminal has had."""
    until: dict[str, float] = {}
    shared: set[str] = set()
    current, was_asked = "", False
    for event in past:
        match event:
            case events.SessionUpdated(conversation=str(current)) if current:
                until[current] = event.time
                if not was_asked:
                    shared.add(current)
            case events.ConversationSwitched():
                current = event.conversation
            case events.Message(imported=True) if current:
                shared.add(current)
            case events.Message(role="user", imported=False):
                was_asked = True
            # After a crash these are recorded only at the next start, and the terminal may have come first.
            case events.TurnEnded(problem=Problem.HUB_FAILED) | events.CardClosed(by="restart"):
                pass
            case events.TurnEnded() | events.CardClosed() | events.Message() if current in until:
                until[current] = event.time
    return {id: time for id, time in until.items() if id not in shared}, shared


async def own_conversations(registry: SessionRegistry, session: Session) -> tuple[list[OwnConversation], list[str]]:
    """Also returns a sentence on each that stays."""
    from bridge.hub.reports.export import stored_events

    past = await stored_events(registry.log, session.id, _TYPES)
    own, shared = await asyncio.to_thread(conversations_of, (each.parse() for each in past))
    title = next((host.title for host in registry.context.hosts if host.name == session.host), session.host)
    return [OwnConversation(id=id, until=time) for id, time in own.items()], [stays(title, id) for id in sorted(shared)]


def ids_of(log: EventLog, session: str | None) -> list[str]:
    named = (each for each in log.replay(session, ("session.updated",)) if isinstance(each, events.SessionUpdated))
    return list(dict.fromkeys(each.conversation for each in named if each.conversation))


def stays(host_title: str, conversation: str) -> str:
    return f"{host_title} keeps its conversation {conversation}, since you also used that in its terminal."


def conversations_in_use(registry: SessionRegistry, host: str) -> set[str]:
    """By the sessions that are left: as their own, or as the start of a fork."""
    from bridge.hub.lifecycle.branching import conversations_needed

    own = {each.id for each in registry.sessions() if each.host == host}
    past = [each for each in registry.log.replay(None, _NAMING_TYPES) if each.session in own]
    found = {each.conversation for each in past if isinstance(each, events.SessionUpdated) and each.conversation}
    branched = {each.session for each in past if isinstance(each, events.ConversationSwitched)}
    return found.union(*(conversations_needed(registry.log, each) for each in branched))


async def delete_conversation(registry: SessionRegistry, host_name: str, conversation: OwnConversation) -> list[str]:
    """Returns a sentence if it is the person's by now, and so stays."""
    hosts, env, holder = registry.hosts, registry.context.env, object()
    host = hosts.named(host_name)
    history = history_of(host)
    if history and await asyncio.to_thread(history.last_said_at, env, conversation.id) > conversation.until:
        found = await asyncio.to_thread(history.conversation, env, conversation.id)
        if found and any(each.role == "user" and each.time > conversation.until for each in found[1]):
            return [stays(host.title, conversation.id)]
    try:
        await hosts.adapter(host, await hosts.program(host), holder).delete(conversation.id)
    finally:
        hosts.let_go(holder)
    return []
