"""Which browsers this process has open. Each agent has its own, so that subagents do not turn each other's page."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from bridge.hub.tools.base import Caller
from bridge.hub.tools.visual.browser.window import Window
from bridge.model.errors import Conflict

MAX_OPEN = 4
_REMEMBERED = 16


@dataclass(slots=True)
class Seat:
    window: Window | None = None
    """A closed one stays, to say why it was closed."""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    callers: int = 0

    @property
    def open_window(self) -> Window | None:
        return self.window if self.window and self.window.is_open else None

    async def open(self, caller: Caller) -> Window:
        taken = [seat for seat in _seats.values() if seat.open_window]
        oldest = next((seat.window for seat in taken if not seat.callers), None) if len(taken) >= MAX_OPEN else None
        if len(taken) >= MAX_OPEN and oldest is None:
            raise Conflict(f"All {MAX_OPEN} browsers are at work. Try again in a moment, or use `screenshot`.")
        window = self.window = Window(caller)
        try:
            if oldest:
                await oldest.close(f"The browser was closed to make room: {MAX_OPEN} can be open at once.")
            await window.start()
        except BaseException:
            await window.close("The browser did not start.")
            raise
        return window


_seats: dict[tuple[str, str | None], Seat] = {}
"""The one that was used longest ago comes first."""


@contextlib.asynccontextmanager
async def seat_of(caller: Caller) -> AsyncIterator[Seat]:
    """Calls that come at once take their turns."""
    key = (caller.live.state.id, caller.agent)
    seat = _seats[key] = _seats.pop(key, Seat())
    for stale in [key for key, each in _seats.items() if not (each.callers or each.open_window)][:-_REMEMBERED]:
        del _seats[stale]
    seat.callers += 1
    try:
        async with seat.lock:
            yield seat
    finally:
        seat.callers -= 1
