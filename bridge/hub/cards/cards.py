"""A session's open cards, of every kind and lifetime.

Settling never waits, so of two answers, a stop and a timeout, exactly one comes first.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import anyio

from bridge.hub.cards.answers import change_to, closing_of, defaults_of, edit_of, with_plan_change
from bridge.hub.journal.journal import Journal
from bridge.model.cards import RELEASE_RULE, Card, Lifetime, Permission, Plan, PlanChange, Question, SettledBy
from bridge.model.errors import Conflict
from bridge.model.events import CardChanged, CardClosed, CardOpened, Event, ReviewerAsked
from bridge.model.modes import Mode
from bridge.model.origins import Origin
from bridge.model.requests import Answer
from bridge.model.schedules import SCHEDULE_RULE
from bridge.model.sessions import Session
from bridge.model.tasks import cancel_once
from bridge.model.turns import TurnView
from bridge.store.log import EventLog

Subject = Permission | Plan | Sequence[Question]
ActOnAnswer = Callable[[Card, Answer, CardClosed], CardClosed]
"""This stands in for the waiter that a durable card lacks. It acts on a checked answer, and calls `Cards.settle`."""
AskReviewer = Callable[[Card], Awaitable[CardClosed | str]]
"""It gives how to close the card, or else a sentence on why a person is asked."""

_WAITER_GONE = "What asked for it is no longer waiting."


@dataclass(slots=True)
class _Open:
    card: Card
    closed: asyncio.Future[CardClosed] | None = None
    before_allow: Callable[[Answer], None] | None = None
    on_allow: Callable[[Answer], None] | None = None
    objection: Callable[[], str | None] | None = None
    restate: Callable[[Card], Card | None] | None = None
    with_reviewer: anyio.CancelScope | None = None
    """While this is set, no person sees the card. Cancelling it ends the review."""
    referral: str = ""
    """Why the reviewer did not settle it."""

    def worded(self, card: Card) -> Card:
        if not (card.permission and self.referral) or card.permission.reason.endswith(self.referral):
            return card
        permission = card.permission.model_copy(update={"reason": f"{card.permission.reason} {self.referral}"})
        return card.model_copy(update={"permission": permission})


def split_card_id(card: str) -> tuple[str, int]:
    """The session that a card belongs to, and its number there; 0 if it has none."""
    session, _, number = card.rpartition("-")
    return session, int(number) if number.isdecimal() and len(number) < 10 else 0


def stored_cards(state: Session, log: EventLog) -> list[Card]:
    """The cards that are open in a session even while no process drives it."""
    shown = log.event(state.waiting_plan.seq) if state.waiting_plan else None
    return [shown.details] if isinstance(shown, CardOpened | CardChanged) else []


def may_answer(origin: Origin, card: Card) -> bool:
    """Approving a durable card starts work that no chat's level caps, so a stolen phone must not be able to."""
    return origin == "person" or not card.durable


def _opening(card: Card) -> CardOpened:
    return CardOpened(card=card.id, call=card.call, kind=card.kind, details=card)


class Cards:
    def __init__(self, journal: Journal, turn: TurnView, act_on_answer: ActOnAnswer) -> None:
        self._journal = journal
        self._turn = turn
        self._act_on_answer = act_on_answer
        self._open = {card.id: _Open(card) for card in stored_cards(journal.state, journal.log)}

    @property
    def open(self) -> list[Card]:
        """Those that a person can answer."""
        return [entry.card for entry in self._open.values() if entry.with_reviewer is None]

    @property
    def awaited(self) -> list[Card]:
        """The cards that something waits for, the reviewer's too, which are those that a stop withdraws."""
        return [entry.card for entry in self._open.values() if not entry.card.durable]

    @property
    def of_calls(self) -> list[Card]:
        return [card for card in self.awaited if card.lifetime == "call"]

    @property
    def durable(self) -> Card | None:
        return next((card for card in self.open if card.durable), None)

    async def wait_for(
        self,
        subject: Subject,
        call: str,
        agent: str | None,
        seconds: float | None = None,
        before_allow: Callable[[Answer], None] | None = None,
        on_allow: Callable[[Answer], None] | None = None,
        objection: Callable[[], str | None] | None = None,
        restate: Callable[[Card], Card | None] | None = None,
        background: bool = False,
        reviewer: AskReviewer | None = None,
    ) -> CardClosed:
        """Opens a card and waits until it is settled. Cancelling the wait withdraws the card.

        If `before_allow` raises, the card stays open. `on_allow` runs as part of settling it.
        `objection` is asked after a change of the mode or the rules, and a reason withdraws the card. Otherwise
        `restate` gives the card as it should read from then on, or None if a rule has allowed it.

        `background` is for a waiter that is no part of a turn, such as a running command. Its `call` can be a new id.
        With `reviewer`, the card opens only if that does not settle it.
        """
        card = self._new(subject, call, agent, "background" if background else "call", seconds)
        self._journal.record(ReviewerAsked(card=card.id, call=call, details=card) if reviewer else _opening(card))
        closed: asyncio.Future[CardClosed] = asyncio.get_running_loop().create_future()
        entry = self._open[card.id] = _Open(card, closed, before_allow, on_allow, objection, restate)
        try:
            if cause := self._turn.stopping if background else self._turn.stopped_by:
                self.withdraw([card], cause.by, cause.text)
            elif reviewer:
                await self._put_to(reviewer, entry)
            if closed.done():
                return closed.result()
            if self._turn.unattended or self._journal.state.refuse_cards:
                self._lapse(card, "unattended")
            elif not (await asyncio.wait([closed], timeout=seconds))[0]:
                self._lapse(card, "timeout")
            return closed.result()
        finally:
            self.withdraw([card], "hub" if background else "host", _WAITER_GONE if background else None)

    async def _put_to(self, reviewer: AskReviewer, entry: _Open) -> None:
        """Afterwards the card is settled, or open to a person."""
        outcome: CardClosed | str = "The mode changed while the reviewer had it."

        async def ask() -> None:
            nonlocal outcome
            outcome = await reviewer(entry.card)

        with anyio.CancelScope() as entry.with_reviewer:
            await cancel_once(ask())
        if entry.card.id not in self._open:
            return
        if isinstance(outcome, CardClosed) and not entry.with_reviewer.cancel_called:
            self.settle(outcome)
            return
        entry.referral = outcome if isinstance(outcome, str) else ""
        card = self._journal.masked(entry.worded(entry.card))
        self._journal.record(_opening(card))
        entry.card, entry.with_reviewer = card, None

    def refuse_open(self) -> None:
        """For a session that has come to refuse cards. Those that the reviewer has are left to it."""
        for card in self.open:
            if card.durable:
                self.withdraw([card], "unattended")
            else:
                self._lapse(card, "unattended")

    def leave(self, plan: Plan, call: str, agent: str | None) -> None:
        """Opens a durable card. A session has at most one, so it takes the place of the last."""
        if earlier := self.durable:
            self.withdraw([earlier], "host")
        card = self._new(plan, call, agent, "durable")
        self._journal.record(_opening(card))
        self._open[card.id] = _Open(card)

    def _new(
        self, subject: Subject, call: str, agent: str | None, lifetime: Lifetime, seconds: float | None = None
    ) -> Card:
        state, now = self._journal.state, time.time()
        permission = subject if isinstance(subject, Permission) else None
        plan = subject if isinstance(subject, Plan) else None
        card = Card(
            id=f"{state.id}-{state.cards_opened + 1}",
            session=state.id,
            kind="permission" if permission else "plan" if plan else "question",
            call=call,
            agent=agent,
            origin=self._turn.origin,
            lifetime=lifetime,
            opened_at=now,
            expires_at=None if seconds is None else now + seconds,
            permission=permission,
            plan=plan,
            questions=() if isinstance(subject, Permission | Plan) else tuple(subject),
        )
        return self._journal.masked(card)  # The doors list open cards from memory.

    def _entry(self, card: str) -> _Open:
        if card not in self._open:
            raise Conflict(f"Card {card} is already settled.")
        if self._open[card].with_reviewer:
            raise Conflict(f"The reviewer has card {card}. It opens if the reviewer does not settle it.")
        return self._open[card]

    def answer(self, card: str, answer: Answer, origin: Origin) -> CardClosed:
        entry = self._entry(card)
        if not may_answer(origin, entry.card):
            raise Conflict("A chat's plan can be answered only at the computer.")
        permission = entry.card.permission
        if permission and permission.rule == RELEASE_RULE and answer.answer == "allow" and origin != "person":
            raise Conflict("A key file can be released only at the computer.")
        if permission and permission.rule == SCHEDULE_RULE and answer.answer == "allow" and origin != "person":
            raise Conflict("A schedule can be approved only at the computer.")
        closing = closing_of(entry.card, answer, origin)
        if entry.card.plan:
            answer = answer.model_copy(update={"plan": closing.plan, "mode": answer.mode or entry.card.plan.mode})
        if entry.card.durable:
            return self._act_on_answer(entry.card, answer, closing)
        if answer.answer == "allow" and entry.before_allow:
            entry.before_allow(answer)
        self.settle(closing)
        if answer.answer == "allow" and entry.on_allow:
            entry.on_allow(answer)
        return closing

    def edit(self, card: str, change: PlanChange) -> Card:
        entry = self._entry(card)
        self._show(entry, with_plan_change(entry.card, change))
        return entry.card

    def _show(self, entry: _Open, card: Card) -> None:
        card = self._journal.masked(entry.worded(card))
        if entry.with_reviewer:
            entry.card = card
        elif card != entry.card:
            changed = change_to(card)
            self._journal.record(changed)
            entry.card = changed.details

    def review(self, by: Literal["mode", "rule"] = "mode") -> None:
        """Brings the open cards in line with a change of the mode or the rules."""
        for entry in list(self._open.values()):
            card = entry.card
            if entry.objection and (reason := entry.objection()):
                self.withdraw([card], by, reason)
            elif now := entry.restate(card) if entry.restate else card:
                self._show(entry, now)
                if entry.with_reviewer and self._journal.state.mode is not Mode.AUTO:
                    entry.with_reviewer.cancel()
            else:
                self.settle(CardClosed(card=card.id, call=card.call, outcome="allow", by="rule"))

    def withdraw(self, cards: Iterable[Card], by: SettledBy, message: str | None = None) -> None:
        for card in cards:
            if entry := self._open.get(card.id):
                edit = edit_of(entry.card.plan)
                self.settle(
                    CardClosed(card=card.id, call=card.call, outcome="withdrawn", by=by, message=message, plan=edit)
                )

    def _lapse(self, card: Card, by: SettledBy) -> None:
        if answers := defaults_of(card):
            self.settle(CardClosed(card=card.id, call=card.call, outcome="allow", by=by, answers=answers))
        else:
            self.settle(
                CardClosed(card=card.id, call=card.call, outcome="expired" if by == "timeout" else "deny", by=by)
            )

    def settle(self, closing: CardClosed, together: Sequence[Event] = ()) -> None:
        """Closes the card if it is still open. The events in `together` are stored with that, all or none."""
        if closing.card not in self._open:
            return
        if together:
            self._journal.record_together([*together, closing.model_copy(update={"session": self._journal.state.id})])
        else:
            self._journal.record(closing)
        entry = self._open.pop(closing.card)
        if entry.with_reviewer:
            entry.with_reviewer.cancel()
        if entry.closed:
            entry.closed.set_result(closing)
