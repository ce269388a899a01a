"""Reading each host's windows and resets."""

from datetime import datetime

import pytest

from bridge.model.errors import Problem
from bridge.model.events import TurnEnded
from bridge.model.usage_limits import LimitHit, UsageWindow
from bridge_adapters.claude.limits import RateLimits
from bridge_adapters.codex import limits as codex

NOW = datetime(2027, 1, 4, 9)
REFUSED = TurnEnded(status="failed", problem=Problem.RATE_LIMITED)


def at(*fields):
    return datetime(2027, *fields).timestamp()


@pytest.mark.parametrize(
    ("words", "resets_at", "all_models"),
    [
        ("You've hit your usage limit. Try again at 2:26 PM.", at(1, 4, 14, 26, 30), True),
        ("You've hit your usage limit. Upgrade or try again at 12:05 PM.", at(1, 4, 12, 5, 59), True),
        ("You've hit your usage limit for Spark. Or try again at Feb 1st, 2027 12:05 AM.", at(2, 1, 0, 5, 59), False),
        ("You've hit your usage limit. Try again at Feb 31st, 2027 1:05 AM.", at(1, 9), True),
    ],
)
def test_codex_names_its_reset_in_words(words, resets_at, all_models):
    windows = [
        UsageWindow(name="5 hours", used_percent=99, resets_at=at(1, 4, 14, 26, 30)),
        UsageWindow(name="7 days", used_percent=100, resets_at=at(1, 9)),
    ]
    ended = codex.explain(REFUSED.model_copy(update={"error": words}), windows, NOW)
    assert ended.limit == LimitHit(resets_at=resets_at, all_models=all_models)


def test_codex_windows_of_one_model_are_named_and_garbled_ones_are_left_out():
    own = {"limitId": "spark", "limitName": "Spark", "primary": {"usedPercent": 120, "windowDurationMins": 60}}
    garbled = {"primary": {"usedPercent": "many"}, "secondary": []}
    assert codex.windows_of([own, garbled, None]) == [UsageWindow(name="1 hour, Spark", used_percent=100)]


def test_claudes_refusal_holds_until_it_says_otherwise():
    limits = RateLimits()
    [told] = limits.read({"status": "rejected", "rateLimitType": "seven_day_opus", "resetsAt": 5})
    assert told.windows == (UsageWindow(name="7 days, Opus", used_percent=100, resets_at=5),)
    assert [limits.explain(REFUSED).limit for _ in range(2)] == [LimitHit(resets_at=5)] * 2
    assert list(limits.read({"status": "allowed", "unifiedWindows": {"five_hour": 3}})) == []
    assert limits.explain(REFUSED).limit is None
