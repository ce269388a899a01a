"""A command's time limit, which stands still while one of its cards is open."""

import _signal  # type: ignore[import-not-found]  # `signal` costs milliseconds more
import os
import time


class CommandTimer:
    def __init__(self, setting: str, pid: int) -> None:
        """`setting` has the seconds and the file that marks an open card. Without one, the host keeps the time."""
        seconds, _, self._card_file = setting.partition(" ")
        self._limit = self._left = float(seconds or "inf")
        self._pid, self._last = pid, time.monotonic()

    def tick(self) -> None:
        before, self._last = self._last, time.monotonic()
        if self._card_file and not os.path.exists(self._card_file):
            self._left -= self._last - before
        if self._left < 0:
            os.kill(self._pid, _signal.SIGTERM)

    def notes(self) -> list[str]:
        note = f"The command was ended at its time limit of {self._limit:g} s. If it needs more, give a longer timeout."
        return [note] if self._left < 0 else []
