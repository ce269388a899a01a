"""Choosing a session's small model, and keeping a server for it, in either version."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Protocol

import anyio

from bridge.model.completions import Asker, Completion
from bridge.model.errors import HostError, Problem
from bridge.model.events import Notice, TurnEnded
from bridge.model.tasks import Job, TaskScope
from bridge_adapters.common.completion import failure, own_provider
from bridge_adapters.opencode.model_ids import provider_of
from bridge_adapters.opencode.models import Models
from bridge_adapters.opencode.picks import ProjectChoices

_KEPT_SECONDS = 60
"""A server takes seconds to start, and hundreds of megabytes to keep."""
_MAX_SERVERS = 2


class AnswerServer(Protocol):
    """It has no plugin of the user's, no MCP server and no project, and answers one question at a time."""

    models: Models
    agents: dict[str, str]
    """The model of each that can lead a session, or an empty one. The default comes first."""

    alive: bool

    async def complete(self, model: str, system: str, text: str) -> Completion: ...


def choose(server: AnswerServer, asker: Asker, project: ProjectChoices) -> str:
    models = server.models
    agent = asker.agent or project.default_agent or next(iter(server.agents), "build")
    named = (project.agents.get(agent), server.agents.get(agent), project.model)
    main = asker.model or next((each for each in named if each and not models.objection(each)), models.default)
    if main is None:
        raise HostError(Problem.LOGGED_OUT, models.why_no_default())
    if provider_of(main) in project.providers:
        raise own_provider("OpenCode")
    if main not in models.listed:
        raise HostError(
            Problem.MODEL_ERROR, f"Without its plugins and this project's settings, OpenCode has no {main}."
        )
    return main if (small := models.small_beside(main)) in asker.lacking else small


class PendingAnswer:
    """Lets a server's events end the wait for its answer."""

    def __init__(self) -> None:
        self._ended = asyncio.Event()
        self._outcome = TurnEnded(status="stopped")
        self._retried = False

    def end(self, outcome: TurnEnded) -> None:
        if not self._ended.is_set():
            self._outcome = outcome
            self._ended.set()

    def lose(self, detail: str) -> None:
        self.end(TurnEnded(status="failed", error=detail, problem=Problem.HOST_FAILED))

    def retry(self, outcome: Notice | TurnEnded, words: str) -> None:
        """OpenCode would try for minutes, and somebody waits."""
        if isinstance(outcome, TurnEnded):
            self.end(outcome)
        elif self._retried or outcome.problem is Problem.RATE_LIMITED:
            self.end(TurnEnded(status="failed", error=words, problem=outcome.problem))
        self._retried = True

    async def wait(self) -> None:
        await self._ended.wait()
        if self._outcome.status != "completed":
            raise failure(self._outcome)


class AnswerServers:
    """Lends servers, and keeps one for a while. One whose borrower fails or is cancelled ends, with its request."""

    def __init__(self, start: Callable[[AsyncExitStack], Awaitable[AnswerServer]]) -> None:
        self._start = start
        self._open: set[AsyncExitStack] = set()
        self._spare: tuple[AsyncExitStack, AnswerServer, Job] | None = None
        self._places = asyncio.Semaphore(_MAX_SERVERS)
        self._tasks = TaskScope()

    @contextlib.asynccontextmanager
    async def borrow(self) -> AsyncIterator[AnswerServer]:
        async with self._places:
            spare, self._spare = self._spare, None
            if spare:
                spare[2].cancel()
            if spare and not spare[1].alive:
                await self._end(spare[0])
                spare = None
            resources = spare[0] if spare else AsyncExitStack()
            self._open.add(resources)
            try:
                server = spare[1] if spare else await self._start(resources)
                yield server
            except BaseException:
                await self._end(resources)
                raise
            if self._spare:
                await self._end(resources)
            else:
                self._spare = resources, server, self._tasks.spawn(self._expire(resources))

    async def _expire(self, resources: AsyncExitStack) -> None:
        await asyncio.sleep(_KEPT_SECONDS)
        if self._spare and self._spare[0] is resources:
            self._spare = None
            await self._end(resources)

    async def _end(self, resources: AsyncExitStack) -> None:
        self._open.discard(resources)
        with anyio.CancelScope(shield=True):
            await resources.aclose()

    async def close(self) -> None:
        self._spare = None
        await self._tasks.close()
        await asyncio.gather(*map(self._end, list(self._open)))
