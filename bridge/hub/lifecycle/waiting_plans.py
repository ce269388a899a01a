"""The plans of chat sessions. `Hub.answer` does not know their cards, so a door that has only that approves none."""

import secrets
from typing import cast

from bridge.hub.cards.answers import change_to, closing_of, with_plan_change
from bridge.hub.cards.cards import split_card_id
from bridge.hub.cards.planning import steps_of, waiting_card
from bridge.hub.checkouts.placing import new_id
from bridge.hub.hub import Hub
from bridge.hub.journal.journal import Journal
from bridge.hub.settings.registry import host_named
from bridge.model import events
from bridge.model.cards import Card, PlanChange
from bridge.model.modes import Mode
from bridge.model.requests import Answer, Move
from bridge.model.sessions import Session
from bridge.model.validation import check_length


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
    planner = hub.drive(_latest(hub, state).id)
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
    state, latest = chat.state, _latest(hub, chat.state)
    created = events.SessionCreated(
        session=new_id(),
        host=host_named(move.host, hub.context.hosts).name,
        mode=move.mode or Mode.ASK,
        model=move.model,
        earlier_hosts=(*latest.earlier_hosts, latest.host),
        planned_in=(*latest.earlier, latest.id),
        **state.model_dump(include={"cwd", "title", "base", "sandboxed"}),
    )
    started = created.session
    together: list[events.Event] = [created]
    if steps := steps_of(move.plan):
        together.append(events.Todos(session=started, todos=tuple(events.Todo(text=step) for step in steps)))
    together.append(first_message(move).model_copy(update={"session": started}))
    if (card := waiting_card(chat)) and card.plan:
        edited = None if move.plan == card.plan.text else move.plan
        closed = events.CardClosed(session=state.id, card=card.id, call=card.call, outcome="allow", by="user")
        together.append(closed.model_copy(update={"message": move.text, "plan": edited, "started": started}))
    chat.record_together(together)
    hub.drive(started).next_turn()
    return hub.session(started)


def first_message(move: Move) -> events.Message:
    text = "\n\n".join(filter(None, (move.text, move.plan and f"Carry out this plan:\n\n{move.plan}")))
    return events.Message(id=secrets.token_hex(8), role="user", text=text)


def _latest(hub: Hub, session: Session) -> Session:
    return _latest(hub, hub.session(session.moved_to)) if session.moved_to else session
