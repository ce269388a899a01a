"""The ways in which a session begins: anew, or from a host's own terminal."""

import asyncio

from bridge.hub.checkouts.placing import new_id, placed
from bridge.hub.hub import Hub
from bridge.hub.machine.places import existing_folder
from bridge.hub.session.terminal_turns import history_of, record_imported
from bridge.hub.settings.registry import host_named
from bridge.model import events
from bridge.model.adapter import Host
from bridge.model.errors import Conflict, InvalidInput, NotFound
from bridge.model.history import PastConversation
from bridge.model.modes import Mode
from bridge.model.requests import NewSession
from bridge.model.sessions import Session

_MAX_LISTED = 100


async def start_session(hub: Hub, request: NewSession) -> Session:
    host, env = host_named(request.host, hub.context.hosts), hub.context.env
    created = events.SessionCreated(
        session=new_id(),
        host=host.name,
        cwd=existing_folder(request.cwd, "cwd", env),
        mode=request.mode or Mode.ASK,
        model=request.model,
        title=request.title,
    )
    if request.conversation is not None:
        if request.worktree:
            raise InvalidInput("`worktree` is for a new conversation. A host resumes one only in its own folder.")
        return await _carry_on(hub, host, created, request.conversation)
    return hub.add(await placed(hub.context, created, request.worktree)).state


async def past_conversations(hub: Hub) -> list[PastConversation]:
    """Those that no session has, the most recent first."""
    taken = {(session.host, session.conversation) for session in hub.sessions()}
    found: list[PastConversation] = []
    for history in filter(None, map(history_of, hub.context.hosts)):
        found += await asyncio.to_thread(history.conversations, hub.context.env, _MAX_LISTED + len(taken))
    free = (each for each in found if (each.host, each.id) not in taken)
    return sorted(free, key=lambda each: -each.updated_at)[:_MAX_LISTED]


async def _carry_on(hub: Hub, host: Host, created: events.SessionCreated, conversation: str) -> Session:
    history = history_of(host)
    found = await asyncio.to_thread(history.conversation, hub.context.env, conversation) if history else None
    if found is None:
        raise NotFound(f"`conversation`: {host.title} has none with the id {conversation!r}.")
    past, messages = found
    if existing_folder(past.cwd, "conversation", hub.context.env) != created.cwd:
        raise InvalidInput(f"`cwd` must be {past.cwd}, where that conversation was held.")
    created = await placed(hub.context, created, in_worktree=False)
    for other in hub.sessions():
        if (other.host, other.conversation) == (host.name, conversation):
            raise Conflict(f"Session {other.id} already carries that conversation on.")
    journal = hub.add(created.model_copy(update={"title": created.title or past.title}))
    journal.record(events.SessionUpdated(conversation=conversation))
    record_imported(journal, messages)
    return journal.state
