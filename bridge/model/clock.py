"""Wall time, for whatever is due at a time of day: a schedule's run, the reset of a limit, a summary."""

import asyncio
import time

_LONGEST_NAP_SECONDS = 15
"""How late a sleeper can be after the machine has woken, or its clock was set forward."""


class Clock:
    def now(self) -> float:
        """Seconds since the epoch."""
        return time.time()

    async def sleep_until(self, moment: float) -> None:
        """Returns once `now()` has reached the moment, and never before.

        The loop's timers stand still while the machine sleeps and ignore a changed clock, so one long sleep would
        be wrong by as much.
        """
        await asyncio.sleep(0)  # A loop over moments that are past must not starve the others.
        while (left := moment - self.now()) > 0:
            await asyncio.sleep(min(left, _LONGEST_NAP_SECONDS))
