"""A subscription's usage windows, as Codex tells of them."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime

from bridge.model.errors import Problem
from bridge.model.events import TurnEnded
from bridge.model.usage_limits import LimitHit, UsageWindow
from bridge_adapters.common.schema import Json, as_amount, as_count, as_object, as_text

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_AGAIN_AT = re.compile(r"again at (?:(\w{3}) (\d\d?)\w\w, (\d{4}) )?(\d\d?):(\d\d) ([AP])M")
_OF_THE_PLAN = re.compile(r"hit your usage limit(?! for)")


def windows_of(snapshots: Iterable[object]) -> list[UsageWindow]:
    """Codex has a snapshot for the plan, and one for each model with a limit of its own."""
    windows = []
    for snapshot in map(as_object, snapshots):
        own = as_text(snapshot.get("limitId")) not in ("", "codex")
        suffix = f", {as_text(snapshot.get('limitName')) or snapshot['limitId']}" if own else ""
        for rank in ("primary", "secondary"):
            window = as_object(snapshot.get(rank))
            if (used := as_amount(window.get("usedPercent"))) is not None:
                name = (_length(as_count(window.get("windowDurationMins"))) or rank) + suffix
                resets_at = as_amount(window.get("resetsAt"))
                windows.append(UsageWindow(name=name, used_percent=min(used, 100), resets_at=resets_at))
    return windows


def windows_in(answer: Json) -> list[UsageWindow]:
    """Takes the answer to `account/rateLimits/read`."""
    return windows_of(as_object(answer.get("rateLimitsByLimitId")).values() or [answer.get("rateLimits")])


def explain(ended: TurnEnded, windows: Sequence[UsageWindow], now: datetime) -> TurnEnded:
    """The error names the reset only in words, to the minute. A window that resets then has the second."""
    if ended.problem is not Problem.RATE_LIMITED:
        return ended
    words, known = ended.error or "", [(each.resets_at, each.used_percent) for each in windows if each.resets_at]
    if (minute := _minute_in(words, now)) is None:
        resets_at = max((at for at, used in known if used == 100), default=None)
    else:
        resets_at = max((at for at, _ in known if minute <= at < minute + 60), default=minute + 59)
    hit = LimitHit(resets_at=resets_at, all_models=bool(_OF_THE_PLAN.search(words)))
    return ended.model_copy(update={"limit": hit})


def _minute_in(words: str, now: datetime) -> float | None:
    """It is in local time, and has a date unless that is today's."""
    if not (found := _AGAIN_AT.search(words)):
        return None
    month, day, year, hour, minute, half = found.groups()
    try:
        date = (int(year), _MONTHS.index(month) + 1, int(day)) if month else (now.year, now.month, now.day)
        return datetime(*date, int(hour) % 12 + 12 * (half == "P"), int(minute)).timestamp()
    except ValueError:
        return None


def _length(minutes: int) -> str:
    size, unit = next(each for each in ((1440, "day"), (60, "hour"), (1, "minute")) if minutes % each[0] == 0)
    return f"{minutes // size} {unit}{'s' * (minutes != size)}" if minutes else ""
