"""A subscription's usage windows, as Claude Code tells of them."""

from collections.abc import Iterator
from datetime import datetime

from bridge.model.errors import HostError, Problem
from bridge.model.events import TurnEnded, UsageWindows
from bridge.model.usage_limits import LimitHit, UsageWindow
from bridge_adapters.common.schema import Json, as_amount, as_object, as_text

_OF_ALL_MODELS = {"five_hour": "5 hours", "seven_day": "7 days"}


class RateLimits:
    """The host sends a `rate_limit_event` only when something has changed, so the last one still holds."""

    def __init__(self) -> None:
        self._refusal: LimitHit | None = None

    def read(self, info: Json) -> Iterator[UsageWindows]:
        windows = {
            key: _window(key, 100 * used, as_amount(each.get("resetsAt")))
            for key, each in ((key, as_object(each)) for key, each in as_object(info.get("unifiedWindows")).items())
            if (used := as_amount(each.get("utilization"))) is not None
        }
        kind, resets_at = as_text(info.get("rateLimitType")), as_amount(info.get("resetsAt"))
        is_spent = info.get("status") == "rejected"
        if kind and is_spent:
            windows[kind] = _window(kind, 100, resets_at)
        elif kind and kind not in windows and (used := as_amount(info.get("utilization"))) is not None:
            windows[kind] = _window(kind, 100 * used, resets_at)
        self._refusal = LimitHit(resets_at=resets_at, all_models=kind in _OF_ALL_MODELS) if is_spent else None
        if windows:
            yield UsageWindows(windows=tuple(windows.values()))

    def explain(self, ended: TurnEnded) -> TurnEnded:
        return ended.model_copy(update={"limit": self._refusal}) if ended.problem is Problem.RATE_LIMITED else ended


def windows_in(usage: Json) -> list[UsageWindow]:
    """Takes the answer to `get_usage`, which has percentages and ISO times where the event has neither."""
    if usage.get("rate_limits_available") and not usage.get("rate_limits"):
        raise HostError(Problem.MODEL_ERROR, "It could not get its usage from the vendor.")
    listed = ((key, as_object(each)) for key, each in as_object(usage.get("rate_limits")).items())
    return [
        _window(key, used, _moment(as_text(each.get("resets_at"))))
        for key, each in listed
        if (used := as_amount(each.get("utilization"))) is not None
    ]


def _window(key: str, percent: float, resets_at: float | None) -> UsageWindow:
    name = key.replace("_", " ")
    for prefix, length in _OF_ALL_MODELS.items():
        if key.startswith(prefix):
            name = ", ".join(filter(None, (length, name[len(prefix) :].strip().capitalize())))
    return UsageWindow(name=name, used_percent=round(min(percent, 100), 1), resets_at=resets_at)


def _moment(text: str) -> float | None:
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        return None
