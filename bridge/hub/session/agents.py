"""The hosts' own agents, one of which a session can run as."""

import asyncio
from typing import Protocol

from bridge.hub.context import Context
from bridge.hub.hosts.pool import Hosts, with_remedy
from bridge.hub.journal.journal import Journal
from bridge.hub.library.catalogue import library_in
from bridge.model.choices import AgentInfo
from bridge.model.errors import HostError, InvalidInput
from bridge.model.events import Event, NoteForModel, SessionUpdated
from bridge.model.sessions import Session


class HasHosts(Protocol):
    context: Context
    hosts: Hosts


async def agents_of(hub: HasHosts, host: str, folder: str) -> list[AgentInfo]:
    """The host is asked outside any project, since opening one can run its code. The library adds the project's."""
    found = {each.name: each for each in await _outside_projects(hub.hosts, host)}
    return list((found | {each.name: each for each in await _in_files(hub, host, folder, "project")}).values())


async def agent_named(hub: HasHosts, host: str, folder: str, typed: str) -> str:
    """Gives the name as the host spells it."""
    # Most are in files, which spares starting the host.
    if any(each.name == typed for each in await _in_files(hub, host, folder, "project", "user")):
        return typed
    names = [each.name for each in await agents_of(hub, host, folder)]
    if found := next((name for name in (*{typed} & {*names}, *names) if name.casefold() == typed.casefold()), None):
        return found
    title = hub.hosts.named(host).title
    choices = f"It has {', '.join(names)}." if names else "It has none here."
    raise InvalidInput(f"`agent`: {title} has no agent {typed!r} that can lead a session. {choices}")


def set_agent(journal: Journal, name: str | None) -> None:
    """Takes a name that `agent_named` gave, or None for the host's default."""
    state = journal.state
    if name != state.agent:
        # A host resumes with the conversation's last model, which may have been the agent's own.
        model = "" if state.model is None and state.agent else None
        for event in (SessionUpdated(host_agent=name or "", model=model), *word_of_switch(state, name)):
            journal.record(event)


def word_of_switch(before: Session, name: str | None) -> list[Event]:
    """A host can keep the first agent's instructions in the conversation."""
    if name == before.agent or not (before.conversation or before.pending_fork or before.in_turn):
        return []
    old, new = (f"the agent {each}" if each else "the default agent" for each in (before.agent, name))
    return [NoteForModel(text=f"The user has switched you to {new}. What held only for {old} no longer does.")]


async def _outside_projects(hosts: Hosts, name: str) -> list[AgentInfo]:
    host, holder = hosts.named(name), object()
    try:
        return await hosts.adapter(host, await hosts.program(host), holder).agents()
    except HostError as error:
        raise HostError(error.problem, with_remedy(host, error.problem, str(error))) from error
    finally:
        hosts.let_go(holder)


async def _in_files(hub: HasHosts, host: str, folder: str, *scopes: str) -> list[AgentInfo]:
    library = await asyncio.to_thread(library_in, hub.context, folder, host)
    own = (each for each in library.subagents if each.host == host and each.scope in scopes and each.can_lead)
    return [AgentInfo(name=each.name, description=each.description) for each in own]
