"""The ways in which a session begins: anew, from a chat, or from a host's own terminal."""

import asyncio

from bridge.hub.checkouts.placing import notices_on_base, placed, trusted_commit_at
from bridge.hub.checkouts.supplies.waiting import BRIEFLY, ready
from bridge.hub.keys.known import KnownKeys
from bridge.hub.keys.records import LogMask
from bridge.hub.lending.bases import base_named
from bridge.hub.machine.places import existing_folder
from bridge.hub.session.agents import agent_named
from bridge.hub.session.creation import Lineage, new_session
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.terminal_turns import history_of, record_imported
from bridge.hub.settings.registry import host_named
from bridge.model import events
from bridge.model.adapter import Host
from bridge.model.errors import Conflict, InvalidInput, NotFound
from bridge.model.history import PastConversation
from bridge.model.modes import Ceiling, Mode, lowest
from bridge.model.requests import NewSession
from bridge.model.sessions import Session

_MAX_LISTED = 100


async def start_session(registry: SessionRegistry, request: NewSession) -> Session:
    host, env = host_named(request.host, registry.context.hosts), registry.context.env
    cwd = existing_folder(request.cwd, "cwd", env)
    created = new_session(
        "person",
        host=host.name,
        cwd=cwd,
        mode=request.mode or registry.context.config.default_mode,
        model=request.model,
        effort=request.effort,
        agent=request.agent and await agent_named(registry, host.name, cwd, request.agent),
        title=request.title,
        limit=registry.context.config.ceiling,
        lineage=Lineage(refuse_cards=request.refuse_cards, budget=request.budget, routed=request.routed),
    )
    if request.conversation is not None:
        if request.worktree or request.base:
            field = "base" if request.base else "worktree"
            raise InvalidInput(f"`{field}` is for a new conversation. A host resumes one only in its own folder.")
        return await _carry_on(registry, host, created, request.conversation)
    base = await base_named(registry.context, cwd, request.base) if request.base else None
    trusted = trusted_commit_at(registry.log, cwd)
    created = await placed(registry.context, created, request.worktree or bool(base), base=base, trusted=trusted)
    journal = registry.add(created)
    for notice in notices_on_base(created.worktree):
        journal.record(notice)
    await ready(created.worktree, env, BRIEFLY)
    return journal.state


async def start_chat_session(
    registry: SessionRegistry, channel: str, level: Ceiling, *, id: str, host: str, cwd: str, title: str | None
) -> Session:
    """Gives the session with that id if there is one, so that a chat can repeat the call after a crash."""
    if found := registry.find(id):
        return found
    created = new_session(
        "chat",
        id=id,
        host=host_named(host, registry.context.hosts).name,
        cwd=cwd,
        mode=Mode.WORKSPACE,
        limit=lowest(level, registry.context.config.ceiling),
        title=title,
        lineage=Lineage(channel=channel),
    )
    return registry.add(
        await placed(registry.context, created, False, trusted=trusted_commit_at(registry.log, cwd))
    ).state


async def past_conversations(registry: SessionRegistry) -> list[PastConversation]:
    """Lists the hosts' conversations that no session carries on, the most recent first."""
    taken = _holders(registry)
    found: list[PastConversation] = []
    for history in filter(None, map(history_of, registry.context.hosts)):
        found += await asyncio.to_thread(history.conversations, registry.context.env, _MAX_LISTED + len(taken))
    free = (each for each in found if (each.host, each.id) not in taken)
    return sorted(free, key=lambda each: -each.updated_at)[:_MAX_LISTED]


def _holders(registry: SessionRegistry) -> dict[tuple[str, str], str]:
    """The session of each host's conversation. One that a rewind left is still its own, since that can be undone."""
    sessions = {session.id: session for session in registry.sessions()}
    held = {(each.host, each.conversation): each.id for each in sessions.values() if each.conversation}
    for session in {event.session for event in registry.log.replay(None, ("conversation.switched",))} & set(sessions):
        for event in registry.log.replay(session, ("session.updated",)):
            if isinstance(event, events.SessionUpdated) and event.conversation:
                held.setdefault((sessions[session].host, event.conversation), session)
    return held


async def _carry_on(
    registry: SessionRegistry, host: Host, created: events.SessionCreated, conversation: str
) -> Session:
    history = history_of(host)
    found = await asyncio.to_thread(history.conversation, registry.context.env, conversation) if history else None
    if found is None:
        raise NotFound(f"`conversation`: {host.title} has none with the id {conversation!r}.")
    past, messages = found
    if existing_folder(past.cwd, "conversation", registry.context.env) != created.cwd:
        raise InvalidInput(f"`cwd` must be {past.cwd}, where that conversation was held.")
    created = await placed(registry.context, created, False, trusted=trusted_commit_at(registry.log, created.cwd))
    keys = KnownKeys(registry.context.env)  # In its own terminal, the host hid nothing.
    await asyncio.to_thread(keys.update, registry.context.places(created.cwd, created.session), {})
    if other := _holders(registry).get((host.name, conversation)):
        raise Conflict(f"Session {other} already carries that conversation on.")
    journal = registry.add(created.model_copy(update={"title": created.title or past.title}))
    journal.mask = LogMask(keys)
    journal.record(events.SessionUpdated(conversation=conversation))
    record_imported(journal, messages)
    return journal.state
