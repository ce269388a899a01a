"""A session's threads: the main one, and one for each subagent."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bridge_adapters.common.schema import Json, as_text, as_texts

T = TypeVar("T")


@dataclass(slots=True)
class Thread:
    id: str
    agent: str | None = None
    """The call that started it, for a subagent's."""
    turn: str | None = None
    ended_turns: set[str] = field(default_factory=set)
    tokens: object = None
    window: int | None = None
    counted: bool = False
    """The tokens of its last model request have been reported already."""
    unloaded: bool = False
    starting: bool = False
    """Just spawned. Its first turn can begin after its parent's has ended."""
    pages: dict[str, str] = field(default_factory=dict)
    """The address behind each reference in its search results."""
    retrying: bool = False
    waits: set[asyncio.Task[Any]] = field(default_factory=set)

    @property
    def at_work(self) -> bool:
        return self.turn is not None or (self.starting and not self.ended_turns and not self.unloaded)

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Runs something that may wait for a person, until the turn ends."""
        task = asyncio.create_task(work)
        self.waits.add(task)
        task.add_done_callback(self.waits.discard)
        return task

    def withdraw(self) -> None:
        for task in self.waits:
            task.cancel()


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
