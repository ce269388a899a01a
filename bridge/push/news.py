"""What a message says. A lock screen shows it, so its words all come from this file and none from a session."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from bridge.hub.hub import Hub
from bridge.hub.reports.outcomes import outcome_of
from bridge.model import events
from bridge.model.cards import Card
from bridge.model.records import Record
from bridge.model.sessions import Session

NEWS_TYPES = ("card.opened", "turn.ended", "worker.changed", "check.changed", "paused", "cut")
KEPT_SECONDS = 24 * 3600
"""For how long news is worth telling, here and at the push service."""

_NEEDS = {"permission": "needs your approval", "question": "has a question", "plan": "has a plan for you"}
_ENDINGS = {
    "failed": "has failed",
    "stopped": "was cut short",
    "finished": "has finished",
}
_GROUPS = {
    "waiting": "waiting for you",
    "paused": "paused at a limit",
    "failed": "failed",
    "stopped": "cut short",
    "finished": "finished",
}


class PushMessage(Record):
    title: str = "bridge"
    body: str
    path: str = "/"
    tag: str
    """A message replaces an earlier one with its tag. These are the tags of the open panel's own notifications."""
    silent: bool = False


TEST_MESSAGE = PushMessage(body="This is a test message from bridge.", tag="test")


class _Item(NamedTuple):
    group: str
    sentence: str
    path: str
    tag: str


def tag_of(machine: str, card: Card) -> str:
    return f"{machine}:{card.id}"


async def news_after(
    hub: Hub, after: int, through: int, since: float, with_finished: bool, elsewhere: Iterable[tuple[str, Card]]
) -> PushMessage | None:
    """Tells of those events in this range that still hold, and of the runs that could not start since that time."""
    sessions = {each.id: each for each in hub.sessions() if not each.archived}
    found = {
        f"schedule-{each.schedule}": _Item("failed", "A scheduled run could not start.", "/schedules", "schedules")
        for each in hub.away.failed_starts(since)
    }
    for machine, card in elsewhere:
        path = f"/machines/{machine}/sessions/{card.session}"
        found[path] = _Item("waiting", f"A session on {machine} {_NEEDS[card.kind]}.", path, tag_of(machine, card))
    for event in hub.replay(None, NEWS_TYPES, after):
        if (event.seq or 0) > through:
            break
        session = sessions.get(event.session)
        if session and event.time > time.time() - KEPT_SECONDS:
            item = _item_of(event, session, seen=(event.seq or 0) <= hub.away.attendance.seen)
            if item and (with_finished or item.group != "finished"):
                found[session.id] = item
        await asyncio.sleep(0)
    return _joined(list(found.values()), through) if found else None


def _item_of(event: events.Event, session: Session, seen: bool) -> _Item | None:
    """What waits for the person is told even if they were here when it came, since they have left it waiting."""
    match event:
        case events.CardOpened():
            if event.card in session.open_cards or (session.waiting_plan and session.waiting_plan.card == event.card):
                return _about(session, "waiting", _NEEDS[event.kind], event.card)
        case events.Paused() if pause := session.pause:
            # A usage limit ends by itself, and is no reason to wake anyone.
            if pause.reason == "spending_limit" or pause.until is None:
                return _about(session, "paused", f"has reached a {pause.reason.replace('_', ' ')}", session.id)
        case events.TurnEnded() if not (seen or session.parent or session.channel):  # A chat gets its own reply.
            return _ending(session, event)
        case events.CheckChanged() if not (seen or session.parent or session.channel or event.check.stale):
            return _ending(session, None) if event.check.state in ("passed", "failed") else None
        case events.CutOff() if session.cut and not (seen or session.parent or session.channel):
            return _ending(session, None)
        case events.WorkerChanged() if not (seen or session.channel or event.worker.wakes_parent):
            return _ending(session, None)
    return None


def _ending(session: Session, ended: events.TurnEnded | None) -> _Item | None:
    if session.is_at_work or session.waiting_plan or session.moved_to:
        return None
    if ended and (ended.paused or (ended.status == "stopped" and not ended.cause)):
        return None
    outcome = outcome_of(session, ended).outcome
    return _about(session, outcome, _ENDINGS[outcome], session.id) if outcome in _ENDINGS else None


def _about(session: Session, group: str, words: str, tag: str) -> _Item:
    subject = "A worker" if session.parent else "A scheduled run" if session.schedule else "A session"
    return _Item(group, f"{subject} {words}.", f"/sessions/{session.id}", tag)


def _joined(items: list[_Item], through: int) -> PushMessage:
    silent = all(each.group == "finished" for each in items)
    if len(items) == 1:
        return PushMessage(body=items[0].sentence, path=items[0].path, tag=items[0].tag, silent=silent)
    counts = Counter(each.group for each in items)
    parts = ", ".join(f"{counts[group]} {words}" for group, words in _GROUPS.items() if counts[group])
    return PushMessage(body=f"{len(items)} sessions: {parts}.", tag=f"several-{through}", silent=silent)
