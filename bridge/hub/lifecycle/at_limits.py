"""The hosts' usage limits as the doors see them, and what a pause means beyond its own session."""

from __future__ import annotations

import asyncio
import functools
from typing import TYPE_CHECKING

from bridge.hub.hosts.pool import find_program
from bridge.hub.lifecycle.sending import Messenger
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.workers import family
from bridge.hub.workers.crew import Crew
from bridge.model.adapter import Host
from bridge.model.errors import Conflict, HostError
from bridge.model.sessions import Session
from bridge.model.tasks import TaskScope
from bridge.model.usage_limits import HostLimits, LimitsReport

if TYPE_CHECKING:
    from bridge.hub.session.session import LiveSession


class UsageLimits:
    def __init__(self, registry: SessionRegistry, crew: Crew, messenger: Messenger) -> None:
        self._registry = registry
        self._crew = crew
        self._messenger = messenger
        self._book = registry.hosts.limits
        self._tasks = TaskScope()

    def watch(self, live: LiveSession) -> LiveSession:
        live.pauses.at_usage_limit = functools.partial(self._at_limit, live)
        live.pauses.limit_disproved = self._wake_freed
        return live

    def resume(self, session: str) -> Session:
        """Tries at once, along with its paused workers."""
        live = self._registry.drive(session)
        paused = [each for each in (live, *family.descendants(self._registry, live)) if each.state.pause]
        if not paused:
            raise Conflict(f"Session {session} is not paused.")
        for each in paused:
            each.pauses.resume()
        return live.state

    async def report(self, refresh: bool = False) -> LimitsReport:
        """With `refresh`, each host is started and asked. If not, it is what their turns last said."""
        context = self._registry.context
        errors = await asyncio.gather(*(self._refresh(host) for host in context.hosts if refresh))
        waiting = [each for each in self._registry.sessions() if _at_usage_limit(each)]
        hosts = (
            HostLimits(
                host=host.name,
                title=host.title,
                paused=tuple(each.id for each in waiting if each.host == host.name),
                error=errors[index] if refresh else None,
                **dict(self._book.of(host.name)),
            )
            for index, host in enumerate(context.hosts)
        )
        return LimitsReport(hosts=tuple(hosts), fallback_hosts=context.config.fallback_hosts)

    async def _refresh(self, host: Host) -> str | None:
        context = self._registry.context
        try:
            if find_program(host, context.env, context.data):
                await self._registry.hosts.read_windows(host)
        except HostError as error:
            return str(error)
        return None

    def _wake_freed(self) -> None:
        for live in self._registry.driven():
            if _at_usage_limit(live.state) and not self._book.binding(live.state.host, live.state.model):
                live.pauses.resume("reset")

    def _at_limit(self, live: LiveSession) -> None:
        from bridge.hub.lifecycle.falling_back import fall_back
        from bridge.hub.workers import relief

        can_move = live.state.worker is None or relief.can_move(live.state)
        if self._registry.context.config.fallback_hosts and live.state.pause and can_move:
            self._tasks.spawn(fall_back(self._registry, self._crew, self._messenger, live, live.state.pause))

    async def close(self) -> None:
        await self._tasks.close()


def _at_usage_limit(session: Session) -> bool:
    return session.pause is not None and session.pause.reason == "usage_limit"
