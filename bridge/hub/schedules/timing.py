"""When a schedule is due. These are plain functions of a timing and a moment."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import tzlocal
from cronsim import CronSim, CronSimError

from bridge.model.errors import InvalidInput
from bridge.model.schedules import ScheduleTiming, Upcoming

_GRACE_SECONDS = 60
"""A script that says "now" has said it a moment ago."""
_LAST_YEAR = 2200
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?")
_TWELVE_HOURS = re.compile(r"(0?[1-9]|1[0-2])(:[0-5]\d)? ?([ap])m", re.IGNORECASE)
_LONG_NAME = re.compile(
    r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|january|february|march|april|june|july|august|september|october|november|december)\b"
)
_NAMED = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_CRON_FORM = "Give minute, hour, day, month and weekday, as in `30 2 * * mon-fri`, or a name such as `@daily`."


@dataclass(frozen=True, slots=True)
class Timetable:
    """A timing that has been checked. It has one of `at`, with its offset, and `cron`."""

    at: str | None
    cron: str | None
    timezone: str

    def after(self, moment: float) -> Iterator[float]:
        if self.cron:
            yield from _cron_times(_NAMED.get(self.cron, self.cron), ZoneInfo(self.timezone), moment)
        elif self.at and (once := datetime.fromisoformat(self.at).timestamp()) > moment:
            yield once

    def first(self, now: float) -> float | None:
        """For a timing that was just given."""
        return next(self.after(now if self.cron else now - _GRACE_SECONDS), None)

    @property
    def summary(self) -> str:
        if self.cron:
            return CronSim(_NAMED.get(self.cron, self.cron), datetime.min).explain()
        return f"Once, on {datetime.fromisoformat(self.at or '').astimezone(ZoneInfo(self.timezone)):%Y-%m-%d at %H:%M}"

    def upcoming(self, now: float) -> Upcoming:
        times = itertools.islice(self.after(now if self.cron else now - _GRACE_SECONDS), 5)
        return Upcoming(timezone=self.timezone, summary=self.summary, times=tuple(times))


def timetable_of(timing: ScheduleTiming, now: float, env: Mapping[str, str]) -> Timetable:
    """Refuses a timing that would never be due."""
    if (timing.at is None) == (timing.cron is None):
        raise InvalidInput("Give either `at`, for one run, or `cron`, for runs that repeat.")
    zone = zone_named(timing.timezone or _local_zone(env))
    if timing.at is not None:
        at = _moment_named(timing.at.strip(), zone, now).isoformat()
        if (table := Timetable(at, None, zone.key)).first(now) is None:
            raise InvalidInput(f"`at`: The time {at} has passed. It is now {_local(now, zone):%Y-%m-%dT%H:%M:%S%z}.")
        return table
    cron = _in_short(" ".join((timing.cron or "").lower().split()))
    # A sixth field would be read as seconds, and shift the meaning of all the others.
    if cron not in _NAMED and len(cron.split()) != 5:
        raise InvalidInput(f"`cron`: {_CRON_FORM}")
    try:
        first = (table := Timetable(None, cron, zone.key)).first(now)
    except (CronSimError, AssertionError) as error:  # The parser asserts on a step after `mon#1`.
        raise InvalidInput(f"`cron`: {str(error) or 'Bad step'} in {cron!r}. {_CRON_FORM}") from None
    if first is None:
        raise InvalidInput(f"`cron`: No date fits {cron!r}, so it would never run.")
    return table


def _in_short(cron: str) -> str:
    """Takes `daily`, `monday` and `sat-sun`, which the library does not."""
    if f"@{cron}" in _NAMED:
        return f"@{cron}"
    return re.sub(r"(?<!sun)(?<!\b0)-sun\b", "-7", _LONG_NAME.sub(lambda name: name[0][:3], cron))


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name.strip())
    except (ZoneInfoNotFoundError, ValueError, OSError):
        if spelt := next((each for each in available_timezones() if each.lower() == name.strip().lower()), None):
            return ZoneInfo(spelt)
        raise InvalidInput(f"`timezone`: There is no zone {name!r}. Give a name such as Europe/Paris.") from None


def _local_zone(env: Mapping[str, str]) -> str:
    if named := env.get("TZ", "").removeprefix(":").rpartition("zoneinfo/")[2].removeprefix("/etc/localtime"):
        return named
    try:
        tzlocal.reload_localzone()  # A laptop travels while its hub runs.
        return tzlocal.get_localzone_name() or _nameless_zone()
    except ZoneInfoNotFoundError:
        return _nameless_zone()


def _nameless_zone() -> str:
    """A container often has no name for its zone, which is then UTC."""
    if any(datetime(2026, month, 1).astimezone().utcoffset() for month in (1, 7)):
        raise InvalidInput("`timezone`: This machine's zone has no name. Give one, such as Europe/Paris.")
    return "UTC"


def _local(moment: float, zone: ZoneInfo) -> datetime:
    return datetime.fromtimestamp(moment, zone)


def _moment_named(text: str, zone: ZoneInfo, now: float) -> datetime:
    if found := _TWELVE_HOURS.fullmatch(text):
        text = f"{int(found[1]) % 12 + 12 * (found[3].lower() == 'p')}{found[2] or ':00'}"
    if found := _TIME_OF_DAY.fullmatch(text):
        today, clock = _local(now, zone).date(), time(int(found[1]), int(found[2]), int(found[3] or 0))
        days = (_on_the_wall(datetime.combine(today + timedelta(days), clock), zone) for days in range(3))
        return next(each for each in days if each.timestamp() > now)
    try:
        named = datetime.fromisoformat(re.sub(r" ?(UTC|GMT)$", "Z", text.upper()))
    except ValueError:
        form = "Write it like 2030-01-31T02:00 or 02:00."
        raise InvalidInput(f"`at`: That is no ISO 8601 time: {text!r}. {form}") from None
    if not 1970 < named.year < _LAST_YEAR:
        raise InvalidInput(f"`at`: Give a time between now and the year {_LAST_YEAR}.")
    return named if named.tzinfo else _on_the_wall(named, zone)


def _on_the_wall(reading: datetime, zone: ZoneInfo) -> datetime:
    """The first moment at which the zone's clocks show this or, if they skip it, have passed it."""
    while (moment := reading.replace(tzinfo=zone, fold=0)) != moment.astimezone(UTC).astimezone(zone):
        reading = reading.replace(second=0, microsecond=0) + timedelta(minutes=1)
    return moment


def _cron_times(cron: str, zone: ZoneInfo, after: float) -> Iterator[float]:
    """A line for every hour follows real time. One that names its hours follows the wall, where each comes once."""
    start = _local(after, zone)
    every_hour = cron.split()[1] in ("*", "*/1")
    for each in CronSim(cron, start if every_hour else start.replace(tzinfo=None)):
        if (moment := (each if every_hour else _on_the_wall(each, zone)).timestamp()) > after:
            yield (after := moment)
