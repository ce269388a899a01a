"""The plans of chat sessions. `Hub.answer` does not know their cards, so a door that has only that approves none."""

from typing import cast

from bridge.hub.answers import change_to, closing_of, with_plan_change
from bridge.hub.cards import split_card_id
from bridge.hub.hub import Hub, check_length
from bridge.hub.journal import Journal
from bridge.hub.placing import new_id
from bridge.hub.planning import steps_of, waiting_card
from bridge.hub.registry import host_named
from bridge.model import events
from bridge.model.cards import Card, PlanChange
from bridge.model.modes import Mode
from bridge.model.requests import Answer, Move
from bridge.model.sessions import Session


def cards(hub: Hub) -> list[Card]:
    waiting = (session.waiting_plan for session in hub.sessions())
    return [cast(events.CardOpened, hub.log.event(each.seq)).details for each in waiting if each]


def _find(hub: Hub, card: str) -> tuple[Journal, Card] | None:
    state = hub.log.session(split_card_id(card)[0])
    if state is None or state.waiting_plan is None or state.waiting_plan.card != card:
        return None
    chat = hub.drive(state.id).journal
    waiting = waiting_card(chat)
    assert waiting is not None
    return chat, waiting


def edit(hub: Hub, card: str, change: PlanChange) -> Card | None:
    """None if it is no waiting plan's card."""
    if (found := _find(hub, card)) is None:
        return None
    chat, waiting = found
    changed = change_to(with_plan_change(waiting, change))
    chat.record(changed)
    return changed.details


def answer(hub: Hub, card: str, given: Answer) -> events.CardClosed | None:
    """None if it is no waiting plan's card."""
    if (found := _find(hub, card)) is None:
        return None
    chat, waiting = found
    state = chat.state
    assert waiting.plan is not None
    closing = closing_of(waiting, given)
    check_length("plan", given.plan or "")
    check_length("message", given.message or "")
    if given.answer == "allow":
        plan, mode = closing.plan or waiting.plan.text, given.mode or waiting.plan.mode
        move = Move(host=state.host, model=state.model or None, mode=mode, plan=plan, text=closing.message)
        return closing.model_copy(update={"started": carry_out(hub, chat, move).id})
    while state.moved_to:
        state = hub.session(state.moved_to)
    planner = hub.drive(state.id)
    chat.record(closing)
    if given.message or closing.plan:
        edited = closing.plan and f"Their edited version:\n\n{closing.plan}"
        said = given.message and f"They said: {given.message}"
        planner.send("\n\n".join(filter(None, ("The user sent the plan back. Hand in a revised one.", said, edited))))
    return closing


def carry_out(hub: Hub, chat: Journal, move: Move) -> Session:
    """Starts a session under no channel, and tells it only what was approved.

    The rest of the chat may come from a stolen phone or a forwarded message, and would pass for the owner's orders.
    """
    assert move.plan is not None
    host, kept = host_named(move.host, hub.around.hosts).name, chat.state.model_dump(include={"cwd", "title", "base"})
    mode = move.mode or Mode.ASK
    journal = hub.add(events.SessionCreated(session=new_id(), host=host, mode=mode, model=move.model, **kept))
    if steps := steps_of(move.plan):
        journal.record(events.Todos(todos=tuple(events.Todo(text=step) for step in steps)))
    started = hub.drive(journal.state.id)
    started.send("\n\n".join(filter(None, (move.text, f"Carry out this plan:\n\n{move.plan}"))))
    # Last, so that a crash cannot lose the plan.
    if (card := waiting_card(chat)) and card.plan:
        edited = None if move.plan == card.plan.text else move.plan
        said = {"message": move.text, "plan": edited, "started": started.state.id}
        chat.record(events.CardClosed(card=card.id, call=card.call, outcome="allow", by="user").model_copy(update=said))
    return started.state
