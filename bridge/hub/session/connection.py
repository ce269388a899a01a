"""A session's hold on its host: opened when a turn needs it, and opened anew after a loss or a change of footing."""

import asyncio
import contextlib
import logging
import os
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import anyio

from bridge.hub.context import Context
from bridge.hub.hosts.pool import FAST_MODEL, Hosts, advice_on
from bridge.hub.journal.journal import Journal
from bridge.hub.library.provision import supply_for
from bridge.hub.mcp_servers.offer import Offer, offer_to
from bridge.hub.network.ports import port_variables
from bridge.hub.peers.directory import introductions
from bridge.hub.prompts import briefing
from bridge.hub.session.link import SessionLink
from bridge.model.adapter import HostSession, SessionSpec
from bridge.model.choices import Effort
from bridge.model.errors import HostError, Problem
from bridge.model.events import Briefed, ConversationSwitched, Notice, SessionUpdated
from bridge.model.sessions import Session

log = logging.getLogger(__name__)

_OPEN_SECONDS = 120
_CLOSE_SECONDS = 10
_PROGRAMS_FAULTS = (Problem.HOST_FAILED, Problem.GATE_NOT_LOADED)


class _Choices(NamedTuple):
    model: str | None
    effort: Effort | None
    agent: str | None


def _told_of(own_ports: dict[str, int]) -> list[str]:
    listed = ", ".join(f"{name}={port}" for name, port in own_ports.items())
    return [f"This worktree has ports of its own for its servers. Your commands get {listed}."] if listed else []


class Connection:
    def __init__(
        self,
        journal: Journal,
        hosts: Hosts,
        context: Context,
        new_link: Callable[[], SessionLink],
        before_close: Callable[[], Awaitable[None]],
    ) -> None:
        self._before_close = before_close
        self._journal = journal
        self._hosts = hosts
        self._context = context
        self._new_link = new_link
        self._link: SessionLink | None = None
        self._choices: _Choices | None = None
        self.for_one_turn: dict[str, str] = {}
        """Takes the place of the session's `model`, `effort` or `agent`."""
        self._offer = Offer()
        self._servers: object = None
        self._advice: list[str] = []
        self._changing = asyncio.Lock()
        self._dropped: list[HostSession] = []
        self.current: HostSession | None = None

    async def ready(self) -> HostSession:
        async with self._changing:
            if not os.path.isdir(cwd := self._journal.state.cwd):
                raise HostError(
                    Problem.HUB_FAILED, f"The workspace {cwd} is gone. Put it back, or start a new session."
                )
            state = self._journal.state
            self._offer = await asyncio.to_thread(offer_to, self._context, state, self._hosts.named(state.host))
            if self.current and self._link and await self._link.would_load_key():
                self.drop()
            if self.current and self._choices != self._chosen():
                await self._choose(self.current)
            # This is a loop, since the mode can change again while the host starts.
            while not (self.current and self._fits(self.current)):
                self.drop()
                await self._close_dropped()
                await self._open()
            if self._link:
                self._link.offer = self._offer
            return self.current

    def _chosen(self) -> _Choices:
        chosen = self._journal.state.model_copy(update=self.for_one_turn)
        return _Choices(chosen.model, chosen.effort, chosen.agent)

    async def _choose(self, session: HostSession) -> None:
        """A host that stays open keeps its servers and subagents. One that fails here is opened anew."""
        await self._resolve_fast_model()
        chosen, self._choices = self._chosen(), None
        with contextlib.suppress(HostError, TimeoutError):
            async with asyncio.timeout(_OPEN_SECONDS):
                if await session.choose(*chosen):
                    self._choices = chosen

    async def _resolve_fast_model(self) -> None:
        host = self._hosts.named(self._journal.state.host)
        if self._journal.state.model == FAST_MODEL:
            self._journal.record(SessionUpdated(model=await self._hosts.fast_model(host)))
            if not self._journal.state.model:
                text = f"{host.title} lists no small model from the provider of its default, so the default is used."
                self._journal.record(Notice(level="warning", text=text))

    def _fits(self, session: HostSession) -> bool:
        mode = self._journal.state.mode
        return self._choices == self._chosen() and self._servers == self._offer.servers(mode) and session.suits(mode)

    def _is_current(self, opened_for: Session) -> bool:
        return self._journal.state.pending_fork == opened_for.pending_fork

    async def _open(self) -> None:
        """Leaves `current` empty if the program turned out to be another, or could not fork, for another try."""
        state = self._journal.state
        host, scratch = self._hosts.named(state.host), self._context.data.scratch(state.id)
        scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        program = await self._hosts.program(host)
        await self._resolve_fast_model()
        state, chosen = self._journal.state, self._chosen()
        pending = self._journal.log.event(state.pending_fork) if state.pending_fork else None
        switch = pending if isinstance(pending, ConversationSwitched) else ConversationSwitched()
        if switch.fork and not host.forks:
            self._journal.record(ConversationSwitched(text=switch.fallback))
            return
        own_ports = await asyncio.to_thread(port_variables, self._context, state)
        briefed = self._journal.log.event(state.briefing) if state.briefing else None
        instructions = briefing.instructions(scratch) + (f"\n\n{briefed.text}" if isinstance(briefed, Briefed) else "")
        conversation = state.conversation or None
        link = self._link = self._new_link()
        link.offer = self._offer
        keys, trusted = link.session_gate.keys, await link.trusted()
        await keys.refresh()
        link.supply = await asyncio.to_thread(supply_for, self._context, state, keys.known.masks.for_model.text)
        link.session_gate.own_work.allow_reading(link.supply.folders)
        peers = introductions(self._context)
        instructions = "\n\n".join([instructions, *_told_of(own_ports), *peers, *link.supply.provision.sections])
        spec = SessionSpec(
            state.id, Path(state.cwd), chosen.model, instructions, conversation, not state.channel, trusted
        )
        spec = replace(
            spec, key_files=tuple(keys.known.names_by_file()), fork=switch.fork, library=link.supply.provision
        )
        spec = replace(spec, stranger=state.stranger)
        spec = replace(spec, effort=chosen.effort, agent=chosen.agent, servers=self._offer.servers(state.mode))
        try:
            async with asyncio.timeout(_OPEN_SECONDS):
                session = await self._hosts.adapter(host, program, self).open(spec, link)
        except TimeoutError:
            raise HostError(Problem.HOST_FAILED, f"{host.title} did not start in {_OPEN_SECONDS} s.") from None
        except HostError as error:
            if switch.fork and error.problem is Problem.CANNOT_RESUME and self._is_current(state):
                text = f"{host.title} cannot go back to that point, so the model is handed a transcript. {error}"
                self._journal.record(Notice(text=text))
                self._journal.record(ConversationSwitched(text=switch.fallback))
                return
            if error.problem in _PROGRAMS_FAULTS and await self._hosts.has_changed(host, program):
                return
            raise
        self._dropped.append(session)
        if session.version != program.version and await self._hosts.has_changed(host, program):
            return
        if link.cut:
            raise HostError(Problem.HOST_FAILED, f"{host.title} ended as it started.")
        self._dropped.remove(session)
        self.current, self._choices, self._servers = session, chosen, spec.servers
        advice = [*filter(None, [advice_on(host, program)]), *link.supply.warnings]
        for text in (each for each in advice if each not in self._advice):
            self._journal.record(Notice(level="warning", text=text))
        self._advice = advice

    def drop(self) -> None:
        """Stops listening to the host at once. `tidy` then frees it."""
        if self._link:
            self._link.cut = True
        if self.current:
            self._dropped.append(self.current)
        self.current = None

    async def tidy(self) -> None:
        async with self._changing:
            await self._close_dropped()

    async def _close_dropped(self) -> None:
        while self._dropped:
            try:
                # The shield keeps a session that closes meanwhile from leaving a half-closed host behind.
                with anyio.CancelScope(shield=True):
                    async with self._hosts.closing, asyncio.timeout(_CLOSE_SECONDS):
                        session = self._dropped.pop()
                        await self._before_close()
                        await session.close()
            except Exception:
                log.exception("Could not close the host of session %s", self._journal.state.id)
        if self.current is None:
            self._hosts.let_go(self)
