"""Time, as an argument."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

STALE_SECONDS = 15 * 60
"""After this the sender may no longer want what a message asks for."""


@dataclass(frozen=True, slots=True)
class Timing:
    clock: Callable[[], float] = time.time
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep

    def is_stale(self, sent_at: float) -> bool:
        return self.clock() - sent_at > STALE_SECONDS
