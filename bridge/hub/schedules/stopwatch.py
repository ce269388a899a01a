"""How long an open run has worked, so that one that hangs does not block its schedule for ever."""

import time
from dataclasses import dataclass

from bridge.model.sessions import Session


@dataclass(slots=True)
class Stopwatch:
    """It reads the monotonic clock, which stands still while the machine sleeps."""

    limit: float
    _seconds: float = 0
    _since: float | None = None

    def note(self, session: Session) -> None:
        """Waiting for a card, a reset or its workers does not count. Workers have a limit of their own."""
        now = time.monotonic()
        if self._since is not None:
            self._seconds += now - self._since
        is_working = session.is_busy and not (session.open_cards or session.pause or session.awaited)
        self._since = now if is_working else None

    @property
    def left(self) -> float | None:
        """The seconds from the last `note` to its limit. None while it stands still."""
        return None if self._since is None else max(self.limit - self._seconds, 0)
