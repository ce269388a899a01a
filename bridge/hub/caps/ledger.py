"""What sessions have spent. It is read from the log, so it holds across restarts and between bridge processes."""

import functools
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, time

from bridge.model import events
from bridge.model.sessions import Session
from bridge.model.spending import Prices, Spent
from bridge.store.log import EventLog

_TYPES = ("usage", "turn.ended")
_SESSIONS_KEPT = 256


def start_of(day: date) -> float:
    """In the machine's time zone."""
    return datetime.combine(day, time()).timestamp()


@dataclass(slots=True)
class _Tally:
    priced: float = 0
    unpriced: float = 0
    awaiting: float = 0
    """The estimate for the tokens that the end of their turn may still price."""
    tokens: int = 0

    def add(self, event: events.Event, prices: Prices) -> None:
        if not isinstance(event, events.Usage):
            self.unpriced, self.awaiting = self.unpriced + self.awaiting, 0
            return
        self.unpriced += event.images_made * prices.image
        fresh = max(event.input_tokens - event.cached_tokens, 0)
        self.tokens += fresh + event.output_tokens
        estimate = prices.of_tokens(fresh, event.cached_tokens, event.output_tokens)
        if event.cost is not None:
            self.priced += event.cost
            self.awaiting = self.awaiting if event.reviewer else 0
        elif event.price_follows:
            self.awaiting += estimate
        else:
            self.unpriced += estimate

    @property
    def spent(self) -> Spent:
        estimated = self.unpriced + self.awaiting
        return Spent(dollars=self.priced + estimated, estimated=estimated, tokens=self.tokens)


@dataclass(slots=True)
class _Sums:
    """Each event is read once, since the sums are asked for before every call."""

    seen: int = 0
    tallies: defaultdict[str, _Tally] = field(default_factory=lambda: defaultdict(_Tally))


class SpendingLedger:
    def __init__(self, log: EventLog, prices: Prices) -> None:
        self._log = log
        self._prices = prices
        self._sessions = functools.lru_cache(_SESSIONS_KEPT)(lambda id, created_at: _Sums())
        self._day: tuple[date, _Sums] | None = None

    def of_task(self, session: Session) -> Spent:
        """Of the session, its workers, and the sessions that it was moved from."""
        earlier = filter(None, map(self._log.session, session.earlier))
        return sum(map(self.with_workers, earlier), self.with_workers(session))

    def with_workers(self, session: Session) -> Spent:
        # A chat can use the id of a deleted session again.
        own = self._read(self._sessions(session.id, session.created_at), session.id)[session.id].spent
        return sum(map(self.with_workers, self._log.children(session.id)), own + session.spent_by_deleted)

    def of_day(self, day: date) -> dict[str, Spent]:
        """By session. `day` is today."""
        from bridge.store import reports

        if self._day is None or self._day[0] != day:
            self._day = day, _Sums(seen=reports.last_usage_before(self._log, start_of(day)))
        return {session: tally.spent for session, tally in self._read(self._day[1], None).items()}

    def _read(self, reading: _Sums, session: str | None) -> defaultdict[str, _Tally]:
        last = self._log.last_seq()
        for event in self._log.replay(session, _TYPES, reading.seen):
            reading.tallies[event.session].add(event, self._prices)
            reading.seen = event.seq or reading.seen
        reading.seen = max(reading.seen, last)
        return reading.tallies
