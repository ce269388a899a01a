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
from bridge.hub.reports.unstarted import RunHistory, unstarted_runs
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
    def __init__(
        self, context: Context, last_seq: Callable[[], int], cards: Callable[[], list[Card]], schedules: RunHistory
    ) -> None:
        self._context = context
        self._last_seq = last_seq
        self._cards = cards
        self._schedules = schedules
        self.attendance = Attendance(context.data.attendance, context.clock, last_seq)

    def failed_starts(self, since: float) -> list[AwayEntry]:
        now = self._context.clock.now()
        return [
            each for each in unstarted_runs(self._schedules, lambda at: since < at <= now) if each.outcome == "failed"
        ]

    async def summary(self, hours: float | None = None, after: int = 0, since: float = 0) -> AwaySummary:
        """Covers the unread absences, or else that many hours. It leaves out all up to that `seq` and that time."""
        now, absences = self._context.clock.now(), self.attendance.absences()
        if hours:
            absences = (await self._reaching_back(hours * 3600, self._last_seq(), now),)
        elif absences and not absences[0].since:
            absences = (
                await self._reaching_back(_FIRST_SECONDS, absences[0].through, absences[0].until),
                *absences[1:],
            )
        unstarted = unstarted_runs(
            self._schedules, lambda at: any(max(each.since, since) < at <= each.until for each in absences)
        )
        needs = {card.session: _need_of(card) for card in reversed(self._cards())}
        entries, activities = await asyncio.to_thread(self._read, absences, after, needs)
        is_news = bool(unstarted) or any(activities[each.session or ""].worked for each in entries)
        entries = sorted([*entries, *unstarted], key=lambda each: (_ORDER.index(each.outcome), -each.time))
        return AwaySummary(
            since=absences[0].since if absences else None,
            through=absences[-1].through if absences else self.attendance.seen,
            headline=_headline(entries),
            is_news=is_news,
            entries=tuple(entries[:_MAX_ENTRIES]),
            more=max(len(entries) - _MAX_ENTRIES, 0),
            tally=(tally := tally_of(activities.values())),
            facts=in_words(tally),
        )

    async def _reaching_back(self, seconds: float, through: int, until: float) -> Absence:
        def find() -> int:
            with contextlib.closing(EventLog(self._context.data.database)) as log:
                return periods.seq_before(log, time.time() - seconds)

        since = self._context.clock.now() - seconds
        return Absence(after=await asyncio.to_thread(find), through=through, since=since, until=until)

    def _read(
        self, absences: Sequence[Absence], after: int, needs: Mapping[str, str]
    ) -> tuple[list[AwayEntry], Mapping[str, Activity]]:
        """Blocks, and opens the log for itself."""
        with contextlib.closing(EventLog(self._context.data.database)) as log:
            sessions = log.sessions()
            activities = _activities(log, sessions, absences, after)
            listed = (each for each in sessions if _is_listed(each, activities[each.id]))
            return [_entry(log, each, activities[each.id], needs.get(each.id)) for each in listed], activities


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
    if session.moved_to or session.archived:
        return False
    return activity.worked or bool(session.open_cards or session.waiting_plan or session.pause or session.cut)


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
