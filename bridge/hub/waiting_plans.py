"""The plans of chat sessions. `Hub.answer` does not know their cards, so a door that has only that approves none."""

from typing import cast

from bridge.hub.answers import closing_of
from bridge.hub.cards import split_card_id
from bridge.hub.hub import Hub, check_length
from bridge.hub.moving import start_on_plan
from bridge.hub.planning import waiting_card
from bridge.model.cards import Card
from bridge.model.events import CardClosed, CardOpened
from bridge.model.requests import Answer, Move


def cards(hub: Hub) -> list[Card]:
    waiting = (session.waiting_plan for session in hub.sessions())
    return [cast(CardOpened, hub.log.event(each.seq)).details for each in waiting if each]


def answer(hub: Hub, card: str, given: Answer) -> CardClosed | None:
    """None if it is no waiting plan's card."""
    state = hub.log.session(split_card_id(card)[0])
    if state is None or state.waiting_plan is None or state.waiting_plan.card != card:
        return None
    live = hub.drive(state.id)
    waiting = waiting_card(live.journal)
    assert waiting is not None
    assert waiting.plan is not None
    closing = closing_of(waiting, given)
    check_length("plan", given.plan or "")
    check_length("message", given.message or "")
    if given.answer == "allow":
        plan = given.plan or waiting.plan.text
        move = Move(host=state.host, model=state.model or None, mode=given.mode, plan=plan, text=closing.message)
        return closing.model_copy(update={"started": start_on_plan(hub, live.journal, move).id})
    live.journal.record(closing)
    if (given.message or given.plan) and not state.moved_to:
        edited = given.plan and f"Their edited version:\n\n{given.plan}"
        said = given.message and f"They said: {given.message}"
        live.send("\n\n".join(filter(None, ("The user sent the plan back. Hand in a revised one.", said, edited))))
    return closing
