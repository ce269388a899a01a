"""The model, effort and agent that a command of the library asks for, which hold for its turn."""

import contextlib
from dataclasses import dataclass

from bridge.hub.context import Context
from bridge.hub.hosts.pool import Hosts
from bridge.hub.journal.journal import Journal
from bridge.hub.session.agents import agents_of
from bridge.hub.session.connection import Connection
from bridge.model.choices import on_the_scale
from bridge.model.errors import HostError
from bridge.model.events import Notice, SessionUpdated
from bridge.model.library import Entry


@dataclass
class Wishes:
    journal: Journal
    context: Context
    hosts: Hosts
    connection: Connection

    async def grant(self, entry: Entry, begins_turn: bool) -> list[str]:
        """Returns a note on each that does not hold."""
        state = self.journal.state
        named = {
            "model": entry.model,
            "effort": entry.effort.lower(),
            "agent": "" if entry.in_subagent else entry.agent,
        }
        asked = {kind: name for kind, name in named.items() if name not in ("", "inherit", getattr(state, kind))}
        granted: dict[str, str] = {}
        if begins_turn:
            granted = {kind: name for kind, name in asked.items() if await self._has(kind, name, entry)}
        if granted:
            if state.model is None and granted.keys() & {"model", "agent"}:
                # A host resumes with the conversation's last model, unless the default is named.
                self.journal.record(SessionUpdated(model=""))
            self.connection.for_one_turn = granted
            self.journal.record(Notice(text=f"/{entry.name} runs with {_listed(granted)}, as it asks."))
        refused = (each for each in asked.items() if each[0] not in granted)
        return [f"/{entry.name} names the {kind} {name}. It runs on the session's {kind}." for kind, name in refused]

    async def _has(self, kind: str, name: str, entry: Entry) -> bool:
        state = self.journal.state
        with contextlib.suppress(HostError):
            if kind == "model":
                # A project's file must not send code to a model that only a person can choose.
                return any(each.id == name and not each.needs_pick for each in await self.hosts.models_of(state.host))
            if kind == "agent" and entry.host == state.host:
                return any(each.name == name for each in await agents_of(self, state.host, state.cwd))
        return kind == "effort" and bool(on_the_scale([name]))


def _listed(choices: dict[str, str]) -> str:
    return " and ".join(f"the {kind} {name}" for kind, name in choices.items())
