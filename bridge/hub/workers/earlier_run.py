"""What a worker's unfinished run had used and reported under an earlier hub."""

from itertools import dropwhile

from bridge.hub.workers.limits import Meter
from bridge.hub.workers.results import worker_of
from bridge.model import events, sessions
from bridge.model.sessions import Session
from bridge.model.workers import Result
from bridge.store.log import EventLog

_LONGEST_SILENCE = 600
"""Seconds. In a longer gap between two events, the machine was most likely asleep."""


def meter_of(log: EventLog, worker: Session) -> Meter:
    """Counts the time as `Meter` does. The hub's downtime does not count."""
    past = dropwhile(lambda each: not isinstance(each, events.SessionCreated), log.replay(worker.id))
    created = next(past)
    assert isinstance(created, events.SessionCreated)
    state, last = sessions.created(created), created.time
    meter = Meter(state.usage)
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


def report_of(log: EventLog, worker: Session) -> Result | None:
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


def has_begun(log: EventLog, worker: Session) -> bool:
    return bool(log.page(worker_of(worker).run_began, worker.id, ("turn.started",), limit=1))
