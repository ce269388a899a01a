"""The summary of what happened while the person was away."""

import asyncio
import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import get_args

from bridge.hub.context import Context
from bridge.hub.reports.activity import ACTIVITY_TYPES, Activity, in_words, tally_of
from bridge.hub.reports.attendance import Absence, Attendance
from bridge.hub.reports.outcomes import outcome_of
from bridge.model import events
from bridge.model.away import AwayEntry, AwayOutcome, AwaySummary
from bridge.model.cards import Card
from bridge.model.errors import abridged
from bridge.model.sessions import Session
from bridge.store import periods
from bridge.store.log import EventLog

_FIRST_SECONDS = 7 * 86_400
"""How far back it looks for a person who has never been at the panel."""
_MAX_ENTRIES = 200
_MAX_DETAIL = 400
_ORDER: tuple[AwayOutcome, ...] = get_args(AwayOutcome)
_WORDS = {"waiting": "waiting for you", "running": "still working"}


class AwayReports:
    def __init__(self, context: Context, last_seq: Callable[[], int], cards: Callable[[], list[Card]]) -> None:
        self._cards = cards
        self._context = context
        self._last_seq = last_seq
        self.attendance = Attendance(context.data.attendance, context.clock, last_seq)

    async def summary(self, hours: float | None = None, after: int = 0) -> AwaySummary:
        """Covers the unread absences, or else that many hours. It leaves out the events up to `after`."""
        needs = {card.session: _need_of(card) for card in reversed(self._cards())}
        absences, end = self.attendance.absences(), self._last_seq()
        return await asyncio.to_thread(self._summary, absences, needs, hours, after, end)

    def _summary(
        self, absences: Sequence[Absence], needs: Mapping[str, str], hours: float | None, after: int, end: int
    ) -> AwaySummary:
        with contextlib.closing(EventLog(self._context.data.database)) as log:
            if hours:
                absences = [_since(log, time.time() - hours * 3600, end)]
            elif absences and not absences[0].since:
                absences = [_since(log, time.time() - _FIRST_SECONDS, absences[0].through), *absences[1:]]
            sessions = log.sessions()
            activities = _activities(log, sessions, absences, after)
            entries = [
                _entry(log, each, activities[each.id], needs.get(each.id))
                for each in sessions
                if _is_listed(each, activities[each.id])
            ]
        entries.sort(key=lambda each: (_ORDER.index(each.outcome), -each.time))
        tally = tally_of(activities.values())
        return AwaySummary(
            since=absences[0].since if absences else None,
            through=absences[-1].through if absences else self.attendance.seen,
            headline=_headline(entries),
            entries=tuple(entries[:_MAX_ENTRIES]),
            more=max(len(entries) - _MAX_ENTRIES, 0),
            tally=tally,
            facts=in_words(tally),
            is_news=any(activities[each.session].worked for each in entries if each.session),
        )


def _since(log: EventLog, since: float, through: int) -> Absence:
    return Absence(after=periods.seq_before(log, since), through=through, since=since, until=time.time())


def _activities(
    log: EventLog, sessions: Sequence[Session], absences: Sequence[Absence], after: int
) -> defaultdict[str, Activity]:
    """A moved session's work counts where it goes on."""
    moved = {each.id for each in sessions if each.moved_to}
    heirs = {earlier: each.id for each in sessions for earlier in each.earlier if earlier in moved}
    activities = defaultdict[str, Activity](Activity)
    for absence in absences:
        for event in periods.events_between(log, max(absence.after, after), absence.through, ACTIVITY_TYPES):
            if isinstance(event, events.Forked):  # What comes before it is a copy.
                activities[event.session] = Activity()
            activities[heirs.get(event.session, event.session)].add(event)
    return activities


def _is_listed(session: Session, activity: Activity) -> bool:
    """What waits is listed however long it has waited."""
    if session.moved_to or (session.archived and not session.schedule):
        return False
    return activity.worked or bool(session.open_cards or session.waiting_plan or session.pause)


def _entry(log: EventLog, session: Session, activity: Activity, need: str | None) -> AwayEntry:
    ended = periods.last_of(log, session.id, "turn.ended")
    outcome, status, detail = outcome_of(session, ended if isinstance(ended, events.TurnEnded) else None)
    if outcome == "waiting":
        detail = need
    tally, files = tally_of([activity]), len(activity.files) + activity.unlisted_files
    # The status says so already, if its one failed turn was its last.
    told = tally.model_copy(update={"failed_turns": 0}) if session.error and tally.failed_turns == 1 else tally
    return AwayEntry(
        session=session.id,
        title=session.title or "Untitled session",
        host=session.host,
        project=session.project,
        parent=session.parent,
        schedule=session.schedule,
        outcome=outcome,
        status=status,
        detail=abridged(detail, _MAX_DETAIL) if detail else None,
        until=session.pause.until if session.pause and outcome == "paused" else None,
        time=session.updated_at,
        files_changed=files,
        tally=tally,
        refusals=tuple(activity.refusals),
        facts=in_words(told, files),
    )


def _need_of(card: Card) -> str:
    if card.permission:
        return f"Allow {card.permission.title or card.permission.tool}?"
    return card.questions[0].text if card.questions else "A plan is ready for you."


def _headline(entries: Sequence[AwayEntry]) -> str:
    counts = Counter(each.outcome for each in entries)
    parts = [f"{counts[each]} {_WORDS.get(each, each)}" for each in _ORDER if counts[each]]
    return f"{', '.join(parts)}." if parts else "Nothing happened while you were away."
