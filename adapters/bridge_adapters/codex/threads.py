"""A session's threads: the main one, and one for each subagent."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from anyio.lowlevel import checkpoint_if_cancelled

from bridge.model.tasks import Job, TaskScope, cancel_once
from bridge_adapters.codex import schemas
from bridge_adapters.common.schema import Json, as_text, as_texts

T = TypeVar("T")


@dataclass(slots=True)
class Thread:
    id: str
    tasks: TaskScope
    """The session's scope, which all of its threads share."""
    agent: str | None = None
    """A subagent's thread has the id of the call that started it."""
    turn: str | None = None
    ended_turns: set[str] = field(default_factory=set)
    tokens: schemas.CodexTokenCounts | None = None
    window: int | None = None
    counted: bool = False
    """The tokens of its last model request have been reported already."""
    unloaded: bool = False
    starting: bool = False
    """It was just spawned. Its first turn can begin after its parent's has ended."""
    pages: dict[str, str] = field(default_factory=dict)
    """The address behind each reference in its search results."""
    retrying: bool = False
    waits: set[Job] = field(default_factory=set)

    @property
    def at_work(self) -> bool:
        return self.turn is not None or (self.starting and not self.ended_turns and not self.unloaded)

    def start(self, work: Callable[[], Awaitable[T]], on_end: Callable[[T | None], None]) -> Job:
        """Runs something that may wait for a person. `on_end` gets its result, or None if it was withdrawn first."""
        answers: list[T] = []

        async def answer() -> None:
            answers.append(await work())

        async def run() -> None:
            result = None
            try:
                # A cancelled job runs on until it has to wait, so a stop could otherwise be followed by an approval.
                await checkpoint_if_cancelled()
                await cancel_once(answer())  # The hub's tools wait for things while they clean up.
                await checkpoint_if_cancelled()
                result = answers[0]
            finally:
                self.waits.discard(job)
                on_end(result)

        job = self.tasks.spawn(run())
        self.waits.add(job)
        return job

    async def run(self, work: Callable[[], Awaitable[T]]) -> T | None:
        """Starts `work` and waits for it. Cancelling the caller withdraws it."""
        results: list[T | None] = [None]
        job = self.start(work, results.append)
        try:
            await job.wait()
        finally:
            job.cancel()
        return results[-1]

    def withdraw(self) -> None:
        for job in self.waits:
            job.cancel()


def threads_named(item: Json) -> list[str]:
    """No packet announces a subagent's thread. Only its parent's items name it."""
    return [
        thread for thread in (*as_texts(item.get("receiverThreadIds")), as_text(item.get("agentThreadId"))) if thread
    ]


def spawns(item: Json) -> bool:
    return item.get("kind") == "started" or (item.get("tool"), item.get("status")) == ("spawnAgent", "completed")


class StateChanges:
    """Waiting for a session's state to come to something, with no polling."""

    def __init__(self) -> None:
        self._changed = asyncio.Event()

    def announce(self) -> None:
        self._changed.set()

    async def until(self, condition: Callable[[], object], seconds: float) -> bool:
        try:
            async with asyncio.timeout(seconds):
                while not condition():
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            return False
        return True
