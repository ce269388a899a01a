"""Holding sessions to their spending limits.

A limit is looked at before each turn and each tool call. A model can go on spending only by way of those, so this is
as tight as looking at each report of usage. It also spares a turn that has just given its last answer, and a command
that is half done.
"""

from __future__ import annotations

import functools
from datetime import timedelta
from typing import TYPE_CHECKING

from bridge.hub.caps.ledger import SpendingLedger, start_of
from bridge.hub.caps.today import Today, changing_today, read_today
from bridge.hub.session.registry import SessionRegistry
from bridge.model.causes import Cause
from bridge.model.events import SessionUpdated
from bridge.model.pauses import Pause, ResumedBy
from bridge.model.sessions import Session
from bridge.model.spending import Budget, DaySpending, Spending, Spent
from bridge.model.tasks import TaskScope

if TYPE_CHECKING:
    from bridge.hub.session.session import LiveSession


class Budgets:
    def __init__(self, registry: SessionRegistry) -> None:
        self._registry = registry
        self._settings = registry.context.config.spending
        self._ledger = SpendingLedger(registry.log, self._settings.assumed_prices)
        self._tasks = TaskScope()
        self._paused_here: set[str] = set()
        """A hub that ends with its command resumes only what it paused, since it would cut any other turn off."""

    def watch(self, live: LiveSession) -> None:
        live.pauses.checks.append(self._check)
        live.transcript.before_call = functools.partial(self._before_call, live)

    def of_session(self, session: Session) -> Spending:
        spent, budget = self._ledger.of_task(session), self._budget_of(session)
        return Spending(spent=spent, budget=budget, reached=bool(budget.reached_by(spent)))

    def of_day(self) -> DaySpending:
        today = read_today(self._registry.context)
        spent, budget = self._spent_in(today), today.budget or self._settings.day
        return DaySpending(
            spent=spent,
            budget=budget,
            reached=bool(budget.reached_by(spent)),
            day=today.day.isoformat(),
            resets_at=_end_of(today),
            usual=self._settings.day,
        )

    def set_for_session(self, live: LiveSession, budget: Budget) -> None:
        live.journal.record(SessionUpdated(budget=budget))
        self.review("person")

    def set_for_today(self, budget: Budget) -> DaySpending:
        with changing_today(self._registry.context) as today:
            today.budget = budget
        self.review("person")
        return self.of_day()

    def review(self, by: ResumedBy = "reset") -> None:
        """Ends each pause that no longer holds as it was given. Another limit may then begin a new one."""
        for live in self._registry.driven():
            state = live.state
            is_ours = self._registry.run.lasting or state.id in self._paused_here
            if is_ours and state.pause and state.pause.reason == "spending_limit" and self._due(state) != state.pause:
                self._paused_here.discard(state.id)
                live.pauses.resume(by)

    async def close(self) -> None:
        await self._tasks.close()

    def _before_call(self, live: LiveSession) -> None:
        state = live.state
        if (state.in_turn or state.background_agents) and not live.turn.stopped and (pause := self._check(state)):
            live.halt(Cause(pause.text))  # This refuses the call at once. The stop itself must wait for the host.
            self._tasks.spawn(live.pauses.cut(pause))

    def _check(self, session: Session) -> Pause | None:
        if (pause := self._due(session)) and not self._registry.run.lasting:
            self._paused_here.add(session.id)
        return pause

    def _due(self, session: Session) -> Pause | None:
        """A session's limit comes before the day's, since midnight would not end it."""
        each: Session | None = session
        while each:
            budget = self._budget_of(each)
            if budget.is_set and (amount := budget.reached_by(self._ledger.of_task(each))):
                who = "The session" if each is session else f"Session {each.id}, for which it works,"
                text = f"{who} has reached its spending limit of {amount}. `bridge budget {each.id}` can raise that."
                return Pause(reason="spending_limit", text=text)
            each = self._registry.find(each.parent) if each.parent else None
        today = read_today(self._registry.context)
        budget = today.budget or self._settings.day
        if budget.is_set and (amount := budget.reached_by(self._spent_in(today))):
            text = f"Today's spending limit of {amount} is reached. It ends at midnight, and `bridge budget` raises it."
            return Pause(reason="spending_limit", text=text, until=_end_of(today))
        return None

    def _budget_of(self, session: Session) -> Budget:
        return session.budget or (Budget() if session.worker else self._settings.session)

    def _spent_in(self, today: Today) -> Spent:
        return sum((self._ledger.of_day(today.day) | today.deleted).values(), Spent())


def _end_of(today: Today) -> float:
    return start_of(today.day + timedelta(days=1))
