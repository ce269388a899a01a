"""How a session's work stands, for a person who was not watching."""

from typing import NamedTuple

from bridge.model.away import AwayOutcome
from bridge.model.events import TurnEnded
from bridge.model.sessions import Session
from bridge.model.workers import ResultStatus

_OF_WORKERS: dict[ResultStatus, tuple[AwayOutcome, str]] = {
    "blocked": ("failed", "blocked"),
    "needs_input": ("stopped", "asked for input"),
    "failed": ("failed", "failed"),
    "stopped": ("stopped", "stopped"),
}


class WorkOutcome(NamedTuple):
    outcome: AwayOutcome
    status: str
    """In the hub's own words."""
    detail: str | None = None


def outcome_of(session: Session, ended: TurnEnded | None) -> WorkOutcome:
    """`ended` is its last turn's end, if that is known."""
    if session.open_cards or session.waiting_plan:
        return WorkOutcome("waiting", "needs you")
    if pause := session.pause:
        return WorkOutcome("paused", f"paused at a {pause.reason.replace('_', ' ')}", pause.text)
    if session.is_at_work or session.awaited:
        return WorkOutcome("running", "still working")
    if session.check and session.check.state == "running":
        return WorkOutcome("running", "checking")
    if result := session.worker and session.worker.result:
        if result.status == "done":
            return _finished(session, result.summary)
        return WorkOutcome(*_OF_WORKERS[result.status], result.cause or result.summary)
    if (cut := session.cut) and cut.gave_up:
        return WorkOutcome("failed", "cut off too often", cut.text)
    if cut:
        return WorkOutcome("stopped", "cut off, and waits for Continue", cut.text)
    if session.error is not None:
        return WorkOutcome("failed", "failed", session.error)
    if ended and ended.status == "stopped":
        return WorkOutcome("stopped", "stopped", ended.cause)
    if any(not each.quiet for each in session.queue):
        return WorkOutcome("stopped", "has messages that did not run", "They go on with its next message.")
    if ended and ended.paused:
        return WorkOutcome("stopped", "stopped", "It was stopped during a pause, so its turn did not go on.")
    return _finished(session, None)


def _finished(session: Session, summary: str | None) -> WorkOutcome:
    if (check := session.check) is None:
        return WorkOutcome("finished", "finished", summary)
    failed = check.state == "failed" and not check.stale
    return WorkOutcome("failed" if failed else "finished", f"finished, {check.verdict}", summary)
