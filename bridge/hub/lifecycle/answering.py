"""The cards of all sessions, as the doors list, edit and answer them."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from bridge.hub.session.registry import SessionRegistry
from bridge.model.cards import Card, PlanChange
from bridge.model.errors import NotFound
from bridge.model.events import CardClosed
from bridge.model.origins import Origin
from bridge.model.requests import Answer

if TYPE_CHECKING:
    from bridge.hub.session.session import LiveSession


def open_cards(registry: SessionRegistry, origin: Origin) -> list[Card]:
    """Lists the open cards that `origin` may answer, oldest first."""
    from bridge.hub.cards.cards import may_answer, stored_cards

    driven = {live.state.id: live.cards.open for live in registry.driven()}
    stored = (stored_cards(state, registry.log) for state in registry.sessions() if state.id not in driven)
    cards = (card for each in (*driven.values(), *stored) for card in each if may_answer(origin, card))
    return sorted(cards, key=lambda card: card.opened_at)


def answer_card(registry: SessionRegistry, card: str, answer: Answer, origin: Origin) -> CardClosed:
    live = _session_of(registry, card)
    closed = live.cards.answer(card, answer, origin)
    if answer.always:
        follow_rules(registry)
    return closed.model_copy(update={"session": live.state.id, "time": time.time()})


def edit_plan(registry: SessionRegistry, card: str, change: PlanChange) -> Card:
    return _session_of(registry, card).cards.edit(card, change)


def follow_rules(registry: SessionRegistry) -> None:
    """Settles the open cards, in every session, that a change of the rules has decided."""
    for live in registry.driven():
        if live.cards.awaited:
            live.gate.follow_rules()


def _session_of(registry: SessionRegistry, card: str) -> LiveSession:
    from bridge.hub.cards.cards import split_card_id

    session, number = split_card_id(card)
    state = registry.find(session)
    if state is None or not 0 < number <= state.cards_opened:
        raise NotFound(f"There is no card {card}.")
    return registry.drive(session)
