"""What the doors can do with schedules. The cron library and the scheduler are loaded once there is one."""

from __future__ import annotations

import contextlib
import functools
import math
from typing import TYPE_CHECKING

from bridge.hub.session.registry import SessionRegistry
from bridge.hub.workers.crew import Crew
from bridge.model.errors import Conflict
from bridge.model.lazy import lazy_module

if TYPE_CHECKING:
    from bridge.hub.schedules import runs
    from bridge.hub.schedules.book import ScheduleBook, ScheduleFile
    from bridge.hub.schedules.scheduler import Scheduler
    from bridge.model.schedules import (
        NewSchedule,
        Schedule,
        ScheduleChange,
        ScheduledRun,
        ScheduledRuns,
        ScheduleList,
        ScheduleTiming,
        Upcoming,
    )
else:
    runs = lazy_module("bridge.hub.schedules.runs")


class Schedules:
    def __init__(self, registry: SessionRegistry, crew: Crew, send: runs.Send) -> None:
        self._registry, self._crew, self._send = registry, crew, send
        self._context = registry.context
        self.keeps_time = registry.run.lasting
        """A command's private hub starts no runs, since it ends with the command."""
        self._scheduler: Scheduler | None = None
        self._changed_at: int | None = None

    @functools.cached_property
    def _book(self) -> ScheduleBook:
        from bridge.hub.schedules.book import ScheduleBook

        return ScheduleBook(self._context.data.schedules)

    def look_for_changes(self) -> None:
        """Call it at the start and from time to time, since another bridge process can store one."""
        with contextlib.suppress(OSError):
            before, self._changed_at = self._changed_at, self._context.data.schedules.stat().st_mtime_ns
            if before != self._changed_at or (self._scheduler and self._scheduler.has_work):
                self._wake()

    async def close(self) -> None:
        self.keeps_time = False
        if self._scheduler:
            await self._scheduler.close()

    def list(self) -> ScheduleList:
        from bridge.model.schedules import ScheduleList

        found, problems = self._book.read_all()
        shown = sorted(map(self._shown, found), key=lambda each: (each.next_at or math.inf, -each.created_at))
        return ScheduleList(schedules=tuple(shown), keeping_time=self.keeps_time, problems=tuple(problems))

    def get(self, schedule: str) -> Schedule:
        return self._shown(self._book.read(schedule))

    def runs(self, schedule: str) -> ScheduledRuns:
        from bridge.model.schedules import ScheduledRuns

        stored = reversed(self._book.read(schedule).runs)
        return ScheduledRuns(runs=tuple(runs.as_it_stands(self._registry, each) for each in stored))

    def preview(self, timing: ScheduleTiming) -> Upcoming:
        from bridge.hub.schedules.timing import timetable_of

        now = self._context.clock.now()
        return timetable_of(timing, now, self._context.env).upcoming(now)

    async def draft(self, request: NewSchedule) -> ScheduleFile:
        """Checks it, and stores nothing."""
        from bridge.hub.schedules.drafting import draft

        self._book.check_room()
        return await draft(self._registry, request)

    def add(self, drafted: ScheduleFile) -> Schedule:
        from bridge.hub.schedules.drafting import timetable_in

        if drafted.schedule.cron:  # Its card may have waited past its first time.
            now = self._context.clock.now()
            drafted.plan(timetable_in(drafted.schedule).first(now), now)
        self._book.add(drafted)
        self._wake()
        return drafted.schedule

    async def change(self, schedule: str, change: ScheduleChange) -> Schedule:
        """A run that has begun goes on as it is."""
        from bridge.hub.schedules.drafting import retime, task_changes

        changes = await task_changes(self._registry, self._book.read(schedule).schedule, change)
        with self._book.editing(schedule) as stored:
            stored.schedule = stored.schedule.model_copy(update=changes)
            retime(stored, change, self._context)
        self._wake()
        return self._shown(stored)

    def run_now(self, schedule: str) -> ScheduledRun:
        from bridge.hub.checkouts.placing import new_id

        with self._book.editing(schedule) as stored:
            if not self.keeps_time:
                raise Conflict("No hub is running, so nothing would carry it out. Start one with `bridge serve`.")
            if run := stored.open_run:
                state = runs.as_it_stands(self._registry, run).state
                raise Conflict(f"Run {run.number} is still {state}. Wait for it, or stop its session.")
            run = stored.add_run(due_at=self._context.clock.now(), by_hand=True, session=new_id())
        self._wake()
        return runs.as_it_stands(self._registry, run)

    def delete(self, schedule: str) -> None:
        """Its runs' sessions stay."""
        self._book.remove(schedule)
        self._wake()

    def _shown(self, stored: ScheduleFile) -> Schedule:
        last = stored.last_run and runs.as_it_stands(self._registry, stored.last_run)
        return stored.schedule.model_copy(update={"last_run": last})

    def _wake(self) -> None:
        if self._scheduler:
            self._scheduler.wake()
        elif self.keeps_time:
            from bridge.hub.schedules.scheduler import Scheduler

            self._scheduler = Scheduler(self._registry, self._crew, self._book, self._send)
