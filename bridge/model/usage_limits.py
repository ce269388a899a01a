"""The limits that a host's vendor sets on a subscription or a key. Times are in seconds since 1970."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol, runtime_checkable

from pydantic import Field

from bridge.model.records import Record


class UsageWindow(Record):
    name: str = Field(description="Such as `5 hours`, `7 days` or `7 days, Opus`.")
    used_percent: float | None = Field(default=None, description="From 0 to 100. Null if the host does not say.")
    resets_at: float | None = None


class LimitHit(Record):
    """What a host said of the limit that ended a turn."""

    resets_at: float | None = None
    all_models: bool = Field(default=False, description="If not, the host's other models may still answer.")


class ReachedLimit(Record):
    until: float = Field(description="No turn starts before this.")
    is_reset: bool = Field(description="The host named that time. If not, it is when bridge tries again.")
    all_models: bool
    model: str | None = Field(description="That of the session which met it. Null for the host's default.")
    seen_at: float


class HostLimits(Record):
    host: str
    title: str
    windows: tuple[UsageWindow, ...] = Field(default=(), description="Empty if the host gives none, as with a key.")
    seen_at: float | None = Field(default=None, description="When the host last gave them.")
    reached: tuple[ReachedLimit, ...] = ()
    paused: tuple[str, ...] = Field(default=(), description="The sessions that wait for one of them.")
    error: str | None = Field(default=None, description="Why the host could not be asked just now.")


class LimitsReport(Record):
    hosts: tuple[HostLimits, ...]
    fallback_hosts: tuple[str, ...] = Field(description="Where a session moves at a limit, in order.")


@runtime_checkable
class ReadsWindows(Protocol):
    """An adapter may have this too."""

    async def usage_windows(self) -> Sequence[UsageWindow]:
        """Asks the vendor through the host, and calls no model. Empty for a login that has no windows."""


def time_of_day(moment: float, now: float) -> str:
    local = datetime.fromtimestamp(moment).astimezone()
    return local.strftime("%H:%M %Z" if local.date() == datetime.fromtimestamp(now).date() else "%H:%M %Z on %d %b")
