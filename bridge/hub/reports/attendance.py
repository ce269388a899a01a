"""When the person was at the panel, and which parts of the log they missed.

A page reports the person's keys and pointer, and not that it is open: a tab that stays open all night is nobody.
"""

import contextlib
from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError

from bridge.model.away import Presence
from bridge.model.clock import Clock
from bridge.model.records import Record
from bridge.model.textfiles import write_atomically

LOOKING_SECONDS = 90
"""After their last key or move, a person is taken to be reading for this long."""
ABSENCE_SECONDS = 5 * 60
"""A shorter break is no absence, and a shorter visit is only a glance."""
_MAX_ABSENCES = 20


class Absence(Record):
    after: int
    through: int
    since: float
    until: float


class _Attended(Record):
    seq: int = 0
    time: float | None = None
    """When the person was last here."""
    unread: tuple[Absence, ...] = ()


class Attendance:
    def __init__(self, file: Path, clock: Clock, last_seq: Callable[[], int]) -> None:
        self._file = file
        self._clock = clock
        self._last_seq = last_seq
        self._pages: dict[str, float] = {}
        self._state = _Attended()
        with contextlib.suppress(OSError, ValidationError):
            # A mark beyond the log's end belongs to a log that has been replaced.
            if (stored := _Attended.model_validate_json(file.read_bytes())).seq <= last_seq():
                self._state = stored

    @property
    def seen(self) -> int:
        """The log's last `seq` when the person was last here."""
        return self._state.seq

    def looking_until(self) -> float | None:
        now = self._clock.now()
        # The lower bound is for a clock that was set back.
        self._pages = {page: time for page, time in self._pages.items() if 0 <= now - time < LOOKING_SECONDS}
        return max(self._pages.values()) + LOOKING_SECONDS if self._pages else None

    def note(self, presence: Presence) -> bool:
        """Returns whether this ends an absence."""
        now, last, looking = self._clock.now(), self._state.time, self.looking_until()
        if presence.here:
            self._pages[presence.page] = now
        elif self._pages.pop(presence.page, None) is None:
            return False  # A screen that locks itself is not the person.
        back = not looking and (presence.opened or last is None or now - last >= ABSENCE_SECONDS)
        unread = self._with_present_absence() if back else self._state.unread
        self._keep(_Attended(seq=self._last_seq(), time=now, unread=unread))
        return back

    def absences(self) -> tuple[Absence, ...]:
        """Those that the person has yet to read about, oldest first."""
        return self._state.unread if self.looking_until() else self._with_present_absence()

    def _with_present_absence(self) -> tuple[Absence, ...]:
        state, end = self._state, self._last_seq()
        present = Absence(after=state.seq, through=end, since=state.time or 0, until=self._clock.now())
        # A reload is no absence. A night with no event is one, since a schedule can have failed to start in it.
        if end <= state.seq and present.until - present.since < ABSENCE_SECONDS:
            return state.unread
        # One tap on a card at night must not cost the morning's summary its first half.
        glanced = state.unread and present.since - state.unread[-1].until < ABSENCE_SECONDS
        first, *rest = (*state.unread, present) if glanced else (present,)
        if len(rest) >= _MAX_ABSENCES:
            first = rest.pop(0).model_copy(update={"after": first.after, "since": first.since})
        return first, *rest

    def dismiss(self, through: int | None) -> None:
        """What came after the summary that was read stays unread."""
        state, end = self._state, self._last_seq()
        through = end if through is None else min(through, end)
        left = (each for each in state.unread if each.through > through)
        unread = tuple(each.model_copy(update={"after": max(each.after, through)}) for each in left)
        time = self._clock.now() if through >= state.seq else state.time
        self._keep(_Attended(seq=max(state.seq, through), time=time, unread=unread))

    def _keep(self, state: _Attended) -> None:
        self._state = state
        with contextlib.suppress(OSError):  # On a full disk, a summary after a restart only covers more.
            write_atomically(self._file, state.model_dump_json())
