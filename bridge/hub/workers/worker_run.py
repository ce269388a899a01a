"""A worker's unfinished run, and how it is read back from the log after a restart."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import dropwhile
from typing import TYPE_CHECKING

from bridge.hub.session.cuts import moved_from, stop_asked
from bridge.hub.workers.checking import ResultChecker
from bridge.hub.workers.limits import Meter
from bridge.hub.workers.results import worker_of
from bridge.model import events, sessions
from bridge.model.causes import Cause
from bridge.model.sessions import Session
from bridge.model.tasks import Job
from bridge.model.workers import Result
from bridge.store.log import EventLog

if TYPE_CHECKING:
    from bridge.hub.session.session import LiveSession

HUB_ENDED = Cause("The hub stopped while it was at work. Send it a message to carry on.")
_LONGEST_SILENCE = 600
"""Seconds. In a longer gap between two events, the machine was most likely asleep."""


@dataclass(slots=True)
class WorkerRun:
    live: LiveSession
    meter: Meter | None = None
    """It is None until the run first has a place."""
    has_place: bool = False
    reported: Result | None = None
    stopped_by: Cause | None = None
    quiet: bool = False
    """Its result must not wake its parent."""
    is_left: bool = False
    """This hub is closing, and the next one takes the run up."""
    finishing: Job | None = None
    checker: ResultChecker = field(default_factory=ResultChecker)

    @classmethod
    def of(cls, live: LiveSession) -> WorkerRun:
        """If an earlier hub began the run, it keeps what it had used and reported."""
        log, state = live.journal.log, live.state
        if not (log.page(worker_of(state).run_began, state.id, ("turn.started",), limit=1) or moved_from(log, state)):
            return cls(live)
        return cls(live, meter=meter_of(log, state), reported=_report_of(log, state))

    def record_stop(self, cause: Cause) -> None:
        why, ends_run = (self.stopped_by or cause).text, self.stopped_by is not None
        self.live.journal.record(events.StopAsked(cause=why, ends_run=ends_run, quiet=self.quiet))

    def recall_stop(self) -> None:
        """Finds out whether the run was at an end when the last hub left it."""
        if (asked := stop_asked(self.live.journal.log, self.live.state)) and asked.ends_run:
            self.stopped_by, self.quiet = Cause(asked.cause), asked.quiet
        elif not (self.meter or self.live.state.queue):  # That hub ended before it had stored the task.
            self.stopped_by = HUB_ENDED


def outlasts_the_hub(worker: Session) -> bool:
    """A chat's work does not resume, but a pause cuts nothing off."""
    return not worker.channel or worker.pause is not None


def meter_of(log: EventLog, worker: Session) -> Meter:
    """Counts the time as `Meter` does. The hub's downtime does not count."""
    past = dropwhile(lambda each: not isinstance(each, events.SessionCreated), log.replay(worker.id))
    created = next(past)
    assert isinstance(created, events.SessionCreated)
    state, last = sessions.created(created), created.time
    meter = Meter(state.usage)
    if before := moved_from(log, worker):
        (meter := meter_of(log, before)).carry_over(before.usage)
    for event in past:
        was_down = isinstance(event, events.CutOff) and event.cut.by == "crash"
        is_counted = state.status == "running" and not (state.awaited or was_down)
        state = sessions.advance(state, event)
        if (event.seq or 0) <= worker_of(worker).run_began:
            meter.at_start = state.usage
        elif is_counted:
            meter.seconds += min(max(event.time - last, 0), _LONGEST_SILENCE)
        last = event.time
    return meter


def _report_of(log: EventLog, worker: Session) -> Result | None:
    """A report holds only if its turn is the last, or was merely carried on."""
    report, carrying_on = None, set[str | None]()
    for event in log.replay(worker.id, ("worker.reported", "message", "turn.started"), worker_of(worker).run_began):
        match event:
            case events.WorkerReported():
                report = event.report
            case events.Message(resumes=True):
                carrying_on.add(event.id)
            case events.TurnStarted() if event.message and event.message not in carrying_on:
                report = None
    return report
