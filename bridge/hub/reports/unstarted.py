"""Scheduled runs that never got a session, and so left nothing in the log."""

from collections.abc import Callable
from typing import Protocol

from bridge.model.away import AwayEntry
from bridge.model.errors import BridgeError
from bridge.model.schedules import Schedule, ScheduledRun, ScheduledRuns, ScheduleList


class RunHistory(Protocol):
    def list(self) -> ScheduleList: ...

    def runs(self, schedule: str) -> ScheduledRuns: ...


def unstarted_runs(history: RunHistory, counts: Callable[[float], bool]) -> list[AwayEntry]:
    """Of the runs whose time counts, a schedule gets one entry for the failed and one for the skipped."""
    entries = []
    for schedule in history.list().schedules:
        try:
            runs = [each for each in history.runs(schedule.id).runs if each.ended_at and counts(each.ended_at)]
        except BridgeError:
            continue  # Another process has just deleted it.
        if failed := [each for each in runs if each.state == "failed" and each.session is None]:
            entries.append(_entry(schedule, failed[0], "could not start", len(failed)))
        if skipped := [each for each in runs if each.state == "skipped"]:
            entries.append(_entry(schedule, skipped[0], "skipped", sum(each.skipped for each in skipped)))
    return entries


def _entry(schedule: Schedule, last: ScheduledRun, status: str, times: int) -> AwayEntry:
    return AwayEntry(
        session=None,
        title=schedule.title or schedule.summary,  # Its text has not been through the masking of keys.
        host=schedule.host,
        project=schedule.cwd,
        schedule=schedule.id,
        outcome="failed" if last.state == "failed" else "stopped",
        status=status if times == 1 else f"{status} {times} times",
        detail=last.note,
        time=last.ended_at or 0,
    )
