"""A session's open cards. Settling never waits, so of two answers, a stop and a timeout, exactly one comes first."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from bridge.hub.cards.answers import change_to, closing_of, defaults_of, edit_of, with_plan_change
from bridge.hub.journal.journal import Journal
from bridge.model.cards import Card, Permission, Plan, PlanChange, Question, SettledBy
from bridge.model.events import CardClosed, CardOpened
from bridge.model.origins import Origin
from bridge.model.requests import Answer
from bridge.model.sessions import Session
from bridge.model.turns import TurnView


@dataclass(slots=True)
class _Waiting:
    card: Card
    closed: asyncio.Future[CardClosed]
    before_allow: Callable[[Answer], None] | None
    on_allow: Callable[[Answer], None] | None
    objection: Callable[[], str | None] | None
    restate: Callable[[Card], Card | None] | None


def split_card_id(card: str) -> tuple[str, int]:
    """The session that a card belongs to, and its number there; 0 if it has none."""
    session, _, number = card.rpartition("-")
    return session, int(number) if number.isdecimal() and len(number) < 10 else 0


def new_card(
    state: Session,
    subject: Permission | Plan | Sequence[Question],
    call: str,
    agent: str | None,
    seconds: float | None = None,
) -> Card:
    now = time.time()
    permission = subject if isinstance(subject, Permission) else None
    plan = subject if isinstance(subject, Plan) else None
    return Card(
        id=f"{state.id}-{state.cards_opened + 1}",
        session=state.id,
        kind="permission" if permission else "plan" if plan else "question",
        call=call,
        agent=agent,
        opened_at=now,
        expires_at=None if seconds is None else now + seconds,
        permission=permission,
        plan=plan,
        questions=() if isinstance(subject, Permission | Plan) else tuple(subject),
    )


class Cards:
    def __init__(self, journal: Journal, turn: TurnView) -> None:
        self._journal = journal
        self._turn = turn
        self._waiting: dict[str, _Waiting] = {}

    @property
    def open(self) -> list[Card]:
        return [waiting.card for waiting in self._waiting.values()]

    async def wait_for(
        self,
        subject: Permission | Plan | Sequence[Question],
        call: str,
        agent: str | None,
        seconds: float | None = None,
        before_allow: Callable[[Answer], None] | None = None,
        on_allow: Callable[[Answer], None] | None = None,
        objection: Callable[[], str | None] | None = None,
        restate: Callable[[Card], Card | None] | None = None,
    ) -> CardClosed:
        """Opens a card and waits until it is settled.

        If `before_allow` raises, the card stays open. `on_allow` runs as part of settling it.
        `objection` is asked after a change of the mode or the rules, and a reason withdraws the card. Otherwise
        `restate` gives the card as it should read from then on, or None if a rule has allowed it.
        """
        card = new_card(self._journal.state, subject, call, agent, seconds)
        self._journal.record(CardOpened(card=card.id, call=call, kind=card.kind, details=card))
        closed: asyncio.Future[CardClosed] = asyncio.get_running_loop().create_future()
        self._waiting[card.id] = _Waiting(card, closed, before_allow, on_allow, objection, restate)
        try:
            if cause := self._turn.stopped_by:
                self._withdraw(card, cause.by, cause.text)
            elif self._turn.unattended:
                self._lapse(card, "unattended")
            elif not (await asyncio.wait([closed], timeout=seconds))[0]:
                self._lapse(card, "timeout")
            return closed.result()
        finally:
            self._withdraw(card, "host")

    def answer(self, card: str, answer: Answer, origin: Origin) -> CardClosed | None:
        """Returns None if the card is not open."""
        if (waiting := self._waiting.get(card)) is None:
            return None
        closing = closing_of(waiting.card, answer, origin)
        if waiting.card.plan:
            answer = answer.model_copy(update={"plan": closing.plan, "mode": answer.mode or waiting.card.plan.mode})
        if answer.answer == "allow" and waiting.before_allow:
            waiting.before_allow(answer)
        self._settle(closing)
        if answer.answer == "allow" and waiting.on_allow:
            waiting.on_allow(answer)
        return closing

    def edit(self, card: str, change: PlanChange) -> Card | None:
        """Returns None if the card is not open."""
        if (waiting := self._waiting.get(card)) is None:
            return None
        self._show(waiting, with_plan_change(waiting.card, change))
        return waiting.card

    def _show(self, waiting: _Waiting, card: Card) -> None:
        if card != waiting.card:
            changed = change_to(card)
            self._journal.record(changed)
            waiting.card = changed.details

    def withdraw_all(self, by: SettledBy, message: str | None = None) -> None:
        for card in self.open:
            self._withdraw(card, by, message)

    def review(self, by: Literal["mode", "rule"] = "mode") -> None:
        """Brings the open cards in line with a change of the mode or the rules."""
        for waiting in list(self._waiting.values()):
            card = waiting.card
            if waiting.objection and (reason := waiting.objection()):
                self._withdraw(card, by, reason)
            elif now := waiting.restate(card) if waiting.restate else card:
                self._show(waiting, now)
            else:
                self._settle(CardClosed(card=card.id, call=card.call, outcome="allow", by="rule"))

    def _withdraw(self, card: Card, by: SettledBy, message: str | None = None) -> None:
        if waiting := self._waiting.get(card.id):
            edit = edit_of(waiting.card.plan)
            self._settle(
                CardClosed(card=card.id, call=card.call, outcome="withdrawn", by=by, message=message, plan=edit)
            )

    def _lapse(self, card: Card, by: SettledBy) -> None:
        if answers := defaults_of(card):
            self._settle(CardClosed(card=card.id, call=card.call, outcome="allow", by=by, answers=answers))
        else:
            self._settle(
                CardClosed(card=card.id, call=card.call, outcome="expired" if by == "timeout" else "deny", by=by)
            )

    def _settle(self, closing: CardClosed) -> None:
        if closing.card in self._waiting:
            self._journal.record(closing)
            self._waiting.pop(closing.card).closed.set_result(closing)
