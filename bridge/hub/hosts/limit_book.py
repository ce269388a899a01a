"""What is known of each host's usage limits. It is kept in files, so that every bridge process shares it."""

import logging
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from bridge.model.clock import Clock
from bridge.model.records import Record
from bridge.model.textfiles import write_atomically
from bridge.model.usage_limits import LimitHit, ReachedLimit, UsageWindow

log = logging.getLogger(__name__)

_MARGIN_SECONDS = 2
"""Hosts round a reset down to the second, and the vendor's clock is not ours."""
_FIRST_WAIT_SECONDS = 30
_LONGEST_WAIT_SECONDS = 3600
_FARTHEST_RESET_SECONDS = 35 * 86400
"""No window is longer than a month, so a later time is a mistake."""


class LimitsOnFile(Record):
    windows: tuple[UsageWindow, ...] = ()
    seen_at: float | None = None
    reached: tuple[ReachedLimit, ...] = ()


class LimitBook:
    """A file that is lost or cannot be written costs one refused request, since the host then says it again."""

    def __init__(self, folder: Path, clock: Clock) -> None:
        self._folder = folder
        self._clock = clock

    def of(self, host: str) -> LimitsOnFile:
        """What holds now. Nothing is known of a window that has reset since."""
        known, now = self._read(host), self._clock.now()
        windows = (UsageWindow(name=w.name) if w.resets_at and w.resets_at <= now else w for w in known.windows)
        reached = tuple(each for each in known.reached if each.until > now)
        return LimitsOnFile(windows=tuple(windows), seen_at=known.seen_at, reached=reached)

    def binding(self, host: str, model: str | None) -> ReachedLimit | None:
        """The limit for which a turn on this model would wait longest."""
        own = (each for each in self.of(host).reached if _binds(each, model))
        return max(own, key=lambda each: each.until, default=None)

    def note_windows(self, host: str, windows: Sequence[UsageWindow], whole: bool = False) -> None:
        """A turn may tell of only some windows. With `whole`, there are no others."""
        known = self.of(host)
        named = {each.name: each for each in (*(() if whole else known.windows), *windows)}
        self._write(host, known.model_copy(update={"windows": tuple(named.values()), "seen_at": self._clock.now()}))

    def note_hit(self, host: str, model: str | None, hit: LimitHit, tries: int) -> ReachedLimit:
        """`tries` counts the turns before this one that got no answer. With no reset ahead, each doubles the wait."""
        now, reset = self._clock.now(), (hit.resets_at or 0) + _MARGIN_SECONDS
        if is_reset := now < reset < now + _FARTHEST_RESET_SECONDS:
            until = max(reset, now + _FIRST_WAIT_SECONDS) if tries else reset
        else:
            until = now + min(_FIRST_WAIT_SECONDS << tries, _LONGEST_WAIT_SECONDS)
        limit = ReachedLimit(until=until, is_reset=is_reset, all_models=hit.all_models, model=model, seen_at=now)
        known = self.of(host)
        others = (each for each in known.reached if not _binds(each, model))
        self._write(host, known.model_copy(update={"reached": (*others, limit)}))
        return limit

    def note_answer(self, host: str, model: str | None, asked_at: float) -> bool:
        """An answer disproves the limits that were met before it was asked for. Returns whether there were any."""
        known = self.of(host)
        left = tuple(each for each in known.reached if each.seen_at > asked_at or not _binds(each, model))
        if left != known.reached:
            self._write(host, known.model_copy(update={"reached": left}))
        return left != known.reached

    def _read(self, host: str) -> LimitsOnFile:
        try:
            return LimitsOnFile.model_validate_json((self._folder / f"{host}.json").read_bytes())
        except (OSError, ValidationError):
            return LimitsOnFile()

    def _write(self, host: str, known: LimitsOnFile) -> None:
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            write_atomically(self._folder / f"{host}.json", known.model_dump_json())
        except OSError as error:
            log.warning("Could not store the usage limits of %s: %s", host, error)


def _binds(limit: ReachedLimit, model: str | None) -> bool:
    return limit.all_models or limit.model == model
