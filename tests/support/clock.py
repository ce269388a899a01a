import asyncio
import time

from bridge.model.clock import Clock
from tests.support.waiting import until


class ManualClock(Clock):
    """Stands still until the test moves it. Use it as `replace(context, clock=ManualClock())`."""

    def __init__(self, now=None):
        self._now = time.time() if now is None else now
        self._sleepers = {}

    def now(self):
        return self._now

    async def sleep_until(self, moment):
        await asyncio.sleep(0)
        while self._now < moment:
            woken = asyncio.get_running_loop().create_future()
            self._sleepers[woken] = moment
            try:
                await woken
            finally:
                del self._sleepers[woken]

    def set(self, now):
        """Jumps, as a laptop's clock does when it wakes. It can go back too."""
        self._now = now
        for woken, moment in self._sleepers.items():
            if moment <= now and not woken.done():
                woken.set_result(None)

    def advance(self, seconds):
        self.set(self._now + seconds)

    @property
    def awaited(self):
        """The moments that someone sleeps until, earliest first."""
        return sorted(moment for woken, moment in self._sleepers.items() if not woken.done())

    async def until_awaited(self, moment=None):
        """Waits until someone sleeps until that moment, or any."""
        return await until(lambda: self.awaited if moment is None else moment in self.awaited)
