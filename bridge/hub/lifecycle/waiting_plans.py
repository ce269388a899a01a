"""The cards of chat sessions' plans. No call waits for them, so they live in the log and outlast the hub."""

from typing import cast

from bridge.hub.cards.answers import change_to, closing_of, with_plan_change
from bridge.hub.cards.planning import steps_of, waiting_card
from bridge.hub.journal.journal import Journal
from bridge.hub.session.creation import Lineage, new_session
from bridge.hub.session.messages import new_message
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.hub.settings.registry import host_named
from bridge.model import events
from bridge.model.cards import Card, PlanChange
from bridge.model.modes import Mode
from bridge.model.requests import Answer, Move
from bridge.model.sessions import Session
from bridge.model.validation import check_length


def cards(registry: SessionRegistry) -> list[Card]:
    waiting = (session.waiting_plan for session in registry.sessions())
    return [cast(events.CardOpened, registry.log.event(each.seq)).details for each in waiting if each]


def find(live: LiveSession, card: str) -> Card | None:
    waiting = waiting_card(live.journal)
    return waiting if waiting and waiting.id == card else None


def edit(chat: Journal, waiting: Card, change: PlanChange) -> Card:
    changed = change_to(with_plan_change(waiting, change))
    chat.record(changed)
    return changed.details


def answer(registry: SessionRegistry, chat: Journal, waiting: Card, given: Answer) -> events.CardClosed:
    state = chat.state
    assert waiting.plan is not None
    closing = closing_of(waiting, given, "person")
    check_length("plan", given.plan or "")
    check_length("message", given.message or "")
    if given.answer == "allow":
        plan, mode = closing.plan or waiting.plan.text, given.mode or waiting.plan.mode
        move = Move(host=state.host, model=state.model or None, mode=mode, plan=plan, text=closing.message)
        return closing.model_copy(update={"started": carry_out(registry, chat, move).id})
    planner = registry.drive(registry.latest(state).id)
    chat.record(closing)
    if given.message or closing.plan:
        edited = closing.plan and f"Their edited version:\n\n{closing.plan}"
        said = given.message and f"They said: {given.message}"
        text = "\n\n".join(filter(None, ("The user sent the plan back. Hand in a revised one.", said, edited)))
        planner.receive(new_message("person", text))
    return closing


def carry_out(registry: SessionRegistry, chat: Journal, move: Move) -> Session:
    """Starts a session under no channel, and tells it only what was approved.

    The rest of the chat may come from a stolen phone or a forwarded message, and would pass for the owner's orders.
    """
    assert move.plan is not None
    state = chat.state
    created = new_session(
        "person",
        host=host_named(move.host, registry.context.hosts).name,
        cwd=state.cwd,
        mode=move.mode or Mode.ASK,
        model=move.model,
        title=state.title,
        lineage=Lineage.of_plan(state, registry.latest(state)),
    )
    started = created.session
    together: list[events.Event] = [created]
    if steps := steps_of(move.plan):
        together.append(events.Todos(session=started, todos=tuple(events.Todo(text=step) for step in steps)))
    together.append(first_message(move).model_copy(update={"session": started}))
    if (card := waiting_card(chat)) and card.plan:
        edited = None if move.plan == card.plan.text else move.plan
        closed = events.CardClosed(session=state.id, card=card.id, call=card.call, outcome="allow", by="user")
        said = {"origin": "person", "message": move.text, "plan": edited, "started": started}
        together.append(closed.model_copy(update=said))
    chat.record_together(together)
    registry.drive(started).next_turn()
    return registry.session(started)


def first_message(move: Move) -> events.Message:
    text = "\n\n".join(filter(None, (move.text, move.plan and f"Carry out this plan:\n\n{move.plan}")))
    return new_message("person", text)
