"""Keeping the schedules' times. Only the hub that serves does this.

A time is taken in one write, which stores the run with its session's id and moves the schedule on. So no crash can
lose a time or repeat it.
"""

import asyncio
import contextlib
import logging
from collections.abc import Coroutine
from typing import Any

from bridge.hub.checkouts.placing import new_id
from bridge.hub.schedules import runs
from bridge.hub.schedules.book import ScheduleBook, ScheduleFile
from bridge.hub.schedules.drafting import timetable_in
from bridge.hub.schedules.stopwatch import Stopwatch
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.workers.crew import Crew
from bridge.model.causes import Cause
from bridge.model.errors import BridgeError, Conflict, NotFound, StorageError
from bridge.model.schedules import ScheduledRun, timeout_in_words
from bridge.model.tasks import Job, TaskScope

log = logging.getLogger(__name__)

_CORRECTION_SECONDS = 3 * 3600
"""A clock that goes back by more was wrong before, as cron also assumes. After less, no time is repeated."""
_NEWS = (
    *("turn.started", "turn.ended", "card.opened", "card.closed", "message.dropped", "session.deleted"),
    *("background", "paused", "resumed", "dispatched", "worker.changed"),
)
_CHECKS = {"passed": "The project's check passed.", "failed": "The project's check failed."}
_OVER_BUDGET = Cause("It had reached its budget, and its schedule was due again.")


class Scheduler:
    def __init__(self, registry: SessionRegistry, crew: Crew, book: ScheduleBook, send: runs.Send) -> None:
        self._registry, self._crew, self._book, self._send = registry, crew, book, send
        self._clock = registry.context.clock
        self._tasks = TaskScope()
        self._news = asyncio.Event()
        self._busy: set[str] = set()
        """The schedules whose run is being started or wound up."""
        self._stopwatches: dict[str, Stopwatch] = {}
        """By schedule, for its open run."""
        self._follower: Job | None = None
        self._problems: set[str] = set()
        self.has_work = False
        """A run is open, or the last look failed."""
        self._tasks.spawn(self._keep_time())

    def wake(self) -> None:
        self._news.set()

    async def close(self) -> None:
        await self._tasks.close()

    async def _keep_time(self) -> None:
        while True:
            self._news.clear()
            due = self._look()
            alarm = None if due is None else self._tasks.spawn(self._ring(due))
            left = (each.left for id, each in self._stopwatches.items() if id not in self._busy)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(filter(None, left), default=None)):
                    await self._news.wait()
            if alarm:
                alarm.cancel()

    async def _ring(self, moment: float) -> None:
        await self._clock.sleep_until(moment)
        self.wake()

    async def _follow(self, after: int) -> None:
        async for _ in self._registry.feed.follow(_NEWS, after):
            self.wake()

    def _look(self) -> float | None:
        """Does what is due, and returns when the next thing is."""
        now, (found, problems), failed = self._clock.now(), self._book.read_all(), False
        current = []
        for stored in found:
            try:
                current.append(stored if stored.schedule.id in self._busy else self._advance(stored, now))
            except NotFound:
                continue
            except Exception as error:
                failed = True
                problems.append(f"Schedule {stored.schedule.id} cannot go on for now: {error}")
        try:
            self._start_queued(current)
        except StorageError as error:
            problems.append(str(error))
        for problem in set(problems) - self._problems:
            log.warning("%s", problem)
        self._problems = set(problems)
        still_open = {each.schedule.id for each in current if each.open_run and each.open_run.state != "queued"}
        self._stopwatches = {id: each for id, each in self._stopwatches.items() if id in still_open}
        self._watch(any(each.open_run for each in current))
        self.has_work = failed or self._follower is not None
        return min((at for each in current if (at := each.schedule.next_at) and at > now), default=None)

    def _watch(self, is_needed: bool) -> None:
        if is_needed and not self._follower:
            self._follower = self._tasks.spawn(self._follow(self._registry.log.last_seq()))
        elif self._follower and not is_needed:
            self._follower.cancel()
            self._follower = None

    def _advance(self, stored: ScheduleFile, now: float) -> ScheduleFile:
        schedule, run = stored.schedule, stored.open_run
        is_due = schedule.next_at is not None and schedule.next_at <= now
        if run and run.state != "queued":
            session = runs.session_of(self._registry, run)
            if not (session and runs.activity_of(session)):
                self._spawn(schedule.id, self._wind_up(schedule.id, run))
                return stored
            if is_due and runs.is_over_budget(session):
                # Until now a person could have raised the budget. It must not cost every later run.
                self._spawn(schedule.id, self._crew.stop(self._registry.drive(session.id), True, _OVER_BUDGET))
                return stored
            (stopwatch := self._stopwatches.setdefault(schedule.id, Stopwatch(schedule.timeout))).note(session)
            if stopwatch.left == 0:
                del self._stopwatches[schedule.id]
                cause = Cause(f"It reached its schedule's time limit of {timeout_in_words(stopwatch.limit)}.")
                self._spawn(schedule.id, self._crew.stop(self._registry.drive(session.id), True, cause))
                return stored
            if session.queue and not (session.is_at_work or session.cut):
                # After a crash between two turns, a message that nobody takes up would keep the run open for good.
                with contextlib.suppress(Conflict):
                    self._registry.drive(session.id).next_turn()
        elif run and schedule.paused and not (run.by_hand or runs.session_of(self._registry, run)):
            note = "Its schedule was paused before it began."
            with self._book.editing(schedule.id) as stored:
                stored.change_run(run.number, state="stopped", session=None, ended_at=now, note=note)
        # A schedule with only one time waits for a run by hand, since skipping that time would lose it.
        if is_due and (schedule.cron or not run):
            with self._book.editing(schedule.id) as stored:
                self._take_time(stored, now)
        elif schedule.cron and schedule.next_at and stored.planned_at > now + _CORRECTION_SECONDS:
            with self._book.editing(schedule.id) as stored:
                stored.plan(None if stored.schedule.paused else timetable_in(stored.schedule).first(now), now)
        return stored

    def _take_time(self, stored: ScheduleFile, now: float) -> None:
        """However many times have passed, they make one run."""
        if (due := stored.schedule.next_at) is None or due > now:
            return
        stored.plan(next(timetable_in(stored.schedule).after(now), None), now)
        if (run := stored.open_run) is None:
            stored.add_run(due_at=due, session=new_id())
        elif (last := stored.runs[-1]).state == "skipped":
            stored.change_run(last.number, skipped=last.skipped + 1, ended_at=now)
        else:
            note = f"Run {run.number} was still {runs.as_it_stands(self._registry, run).state}."
            stored.add_run(due_at=due, state="skipped", skipped=1, ended_at=now, note=note)

    def _start_queued(self, current: list[ScheduleFile]) -> None:
        """A laptop that wakes can find many due at once. One that waits for a person or a reset takes no place."""
        queued, places = [], self._registry.context.config.workers.concurrency
        for stored in current:
            if not (run := stored.open_run):
                continue
            if stored.schedule.id in self._busy or runs.as_it_stands(self._registry, run).state == "running":
                places -= 1
            elif run.state == "queued":
                queued.append((stored, run))
        for stored, run in sorted(queued, key=lambda each: (not each[1].by_hand, each[1].due_at))[: max(places, 0)]:
            self._spawn(stored.schedule.id, self._registry.run_to_end(self._start(stored, run)))

    def _spawn(self, schedule: str, work: Coroutine[Any, Any, None]) -> None:
        async def run() -> None:
            try:
                await work
            except NotFound:
                pass  # The schedule was deleted meanwhile.
            except StorageError as error:
                # The hub's housekeeping tries again. Doing so at once would spin on a full disk.
                log.warning("Schedule %s: %s", schedule, error)
                return
            finally:
                self._busy.discard(schedule)
            self.wake()

        self._busy.add(schedule)
        self._tasks.spawn(run())

    async def _start(self, stored: ScheduleFile, run: ScheduledRun) -> None:
        assert run.session
        changes: dict[str, object] = {"state": "running"}
        try:
            await runs.start(self._registry, self._send, stored, run.session)
        except StorageError:
            raise
        except Exception as error:
            if not isinstance(error, BridgeError | OSError):
                log.exception("Could not start schedule %s", stored.schedule.id)
            changes = {"state": "failed", "note": f"It could not start: {error}", "ended_at": self._clock.now()}
            if self._registry.find(run.session):
                changes["changed"] = await self._clear_up(run.session)
            else:
                changes["session"] = None
        with self._book.editing(stored.schedule.id) as stored:
            stored.change_run(run.number, started_at=self._clock.now(), **changes)

    async def _wind_up(self, schedule: str, run: ScheduledRun) -> None:
        changes: dict[str, object] = {"state": "stopped", "note": "Its session was deleted."}
        if session := runs.session_of(self._registry, run):
            if runs.activity_of(session):
                return
            state, note = runs.outcome_of(self._registry, session)
            changes = {"state": state, "note": note, "session": session.id, "changed": await self._clear_up(session.id)}
            if check := (self._registry.find(session.id) or session).check:
                changes["note"] = " ".join(filter(None, (note, _CHECKS.get(check.state)))) or None
        with self._book.editing(schedule) as stored:
            stored.change_run(run.number, ended_at=self._clock.now(), **changes)

    async def _clear_up(self, session: str) -> bool | None:
        try:
            return await runs.clear_up(self._registry, session)
        except (BridgeError, OSError) as error:
            log.warning("Could not clear up after the scheduled run in session %s: %s", session, error)
            return None
