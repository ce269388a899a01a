"""Recording what a session had changed when the process that drove it died."""

import logging
import os
from pathlib import Path

from bridge.hub.checkpoints.records import CheckpointSpan
from bridge.hub.context import Context
from bridge.hub.git.layout import git_folders
from bridge.hub.journal.journal import Journal
from bridge.hub.timeline.intervals import Interval
from bridge.hub.timeline.outside import OutsideFiles
from bridge.hub.timeline.spans import for_store
from bridge.hub.timeline.summary import last_turn, spans_in, summary_of
from bridge.hub.timeline.tracker import Cut, Tracker
from bridge.model.errors import BridgeError
from bridge.model.events import FilesChanged

log = logging.getLogger(__name__)

_LONGEST_CALL = 600
"""Seconds. Days can pass before the next start, and the person's work in them is not that of the call that was cut."""


def close_open_spans(journal: Journal, context: Context) -> None:
    """Blocks. It comes before the cut turn is ended."""
    state, tracker = journal.state, Tracker(context, journal.state.id)
    try:
        _close(tracker, journal, context)
        _close_outside(journal, context)
        turn = last_turn(journal.log, state.id) if state.in_turn else None
        if turn and not journal.log.page(turn.seq or 0, state.id, ("turn.changes",)):
            spans = spans_in(journal.log, state, turn)
            if spans and (summary := summary_of(context.checkpoints, spans, turn, state.cwd)):
                journal.record(summary)
        tracker.clear()
    except (OSError, BridgeError) as error:
        log.warning("Could not record the last changes of session %s: %s", state.id, error)


def _close(tracker: Tracker, journal: Journal, context: Context) -> None:
    if (folders := tracker.load()) is None:
        return
    cut_at = tracker.state_file.stat().st_mtime
    last_touch = tracker.touched.file.stat().st_mtime if tracker.touched.file.exists() else 0
    end = max(cut_at, last_touch) + _LONGEST_CALL
    since = min(each.began for each in tracker.intervals.values())
    recorded = [e for e in journal.log.replay(None, ("files.changed",), since) if isinstance(e, FilesChanged)]
    for event in recorded:  # The crash can have come between recording a span and saving the state that follows it.
        interval = tracker.intervals.get(event.span.folder)
        if interval and (event.session, event.began) == (journal.state.id, interval.began):
            interval.before = event.span.after

    def changed_later(interval: Interval, after: str) -> list[str]:
        span = CheckpointSpan(interval.before, after, None if interval.opaque else tuple(interval.paths), git=False)
        paths = [change.path for change in context.checkpoints.changes(span)]
        return [path for path in paths if _changed_at(os.path.join(interval.folder, path)) > end]

    others = [event.span for event in recorded if event.session != journal.state.id]
    for changed in tracker.cut(Cut(folders, journal.log.last_seq(), others=others, not_ours=changed_later)).changed:
        git = changed.span.git and not any(_changed_at(each) > end for each in _indexes(changed.span.folder))
        journal.record(changed.model_copy(update={"span": changed.span.model_copy(update={"git": git})}))


def _close_outside(journal: Journal, context: Context) -> None:
    (outside := OutsideFiles(context, journal.state.id)).load()
    if not outside.open:
        return
    end = outside.state_file.stat().st_mtime + _LONGEST_CALL
    steps = journal.log.replay(journal.state.id, ("files.changed",), min(each.began for each in outside.open))
    recorded = {step.span.before for step in steps if isinstance(step, FilesChanged)}
    for changed in outside.cut(journal.log.last_seq(), ()).changed:
        span = changed.span
        paths = (each.path for each in context.checkpoints.changes(for_store(span)))
        if span.before not in recorded and all(_changed_at(os.path.join(span.folder, each)) <= end for each in paths):
            journal.record(changed)


def _indexes(folder: str) -> list[str]:
    """Every commit, checkout and stash writes the index."""
    return [str(each / "index") for each in git_folders(Path(folder))]


def _changed_at(path: str) -> float:
    """For a path that is gone, that of the nearest folder above it."""
    return os.lstat(path).st_ctime if os.path.lexists(path) else _changed_at(os.path.dirname(path))
