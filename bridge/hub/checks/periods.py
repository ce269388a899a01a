"""When a worktree was written by the hub alone."""

import time

from bridge.model import events
from bridge.model.places import is_within
from bridge.model.worktrees import Worktree
from bridge.store.log import EventLog

Period = tuple[float, float]

_CLOCK_LAG = 0.01
"""A file's times come from a clock that can be this far behind."""


def _events_in(log: EventLog, worktree: Worktree, types: tuple[str, ...]) -> list[events.Event]:
    """Of all the sessions that share it, since it was last made."""
    sharing = (each.id for each in log.sessions() if is_within(each.cwd, worktree.path))
    found: list[events.Event] = []
    for event in sorted(
        (e for id in sharing for e in log.replay(id, ("session.updated", *types))), key=lambda e: e.time
    ):
        if not isinstance(event, events.SessionUpdated):
            found.append(event)
        elif event.worktree and event.worktree.state != "open":
            found.clear()
    return found


def has_been_used(log: EventLog, worktree: Worktree) -> bool:
    """A turn that was cut off before its first call, as one that waits for setup can be, has done nothing."""
    found = _events_in(log, worktree, ("decision", "turn.ended"))
    return any(not isinstance(each, events.TurnEnded) or each.status == "completed" for each in found)


def setup_periods(log: EventLog, worktree: Worktree) -> list[Period]:
    """One that has not ended lasts until now, and one that the hub's death cut off until that was noted."""
    changes = [each for each in _events_in(log, worktree, ("setup.changed",)) if isinstance(each, events.SetupChanged)]
    ends = [*(each.time for each in changes[1:]), time.time()]
    spans = zip(changes, ends, strict=False)
    return [(each.time - _CLOCK_LAG, end) for each, end in spans if each.setup.state == "running"]


def hubs_periods(log: EventLog, worktree: Worktree) -> list[Period]:
    """Before the first turn of any session in it, and while its setup ran."""
    periods, since, has_begun = list[Period](), None, False
    for event in _events_in(log, worktree, ("turn.started", "setup.changed")):
        match event:
            case events.TurnStarted() if not has_begun:
                periods, has_begun = [(0, event.time - _CLOCK_LAG)], True
            case events.SetupChanged():
                # The end of one that the hub's death cut off was noted only later.
                periods += [(since - _CLOCK_LAG, event.time)] if since and event.setup.seconds else []
                since = event.time if event.setup.state == "running" else None
    return periods if has_begun else [(0, time.time())]
