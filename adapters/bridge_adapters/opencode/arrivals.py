"""A dictionary in which a key can be waited for."""

import asyncio
import contextlib
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Arrivals(Generic[K, V]):
    """The plugin's requests travel apart from the event stream, and can overtake the events that explain them."""

    def __init__(self) -> None:
        self.known: dict[K, V] = {}
        self._changed = asyncio.Event()

    def put(self, key: K, value: V) -> None:
        self.known[key] = value
        self._changed.set()
        self._changed = asyncio.Event()

    async def wait(self, key: K, seconds: float) -> V | None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while key not in self.known:
                    await self._changed.wait()
        return self.known.get(key)
