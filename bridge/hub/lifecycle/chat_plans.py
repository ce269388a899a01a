"""What the answer to a chat's plan leads to: a new session that carries it out, or a message to its planner."""

from bridge.hub.cards.planning import steps_of
from bridge.hub.lifecycle.sending import Messenger
from bridge.hub.session.creation import Lineage, new_session
from bridge.hub.session.messages import Outgoing
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.hub.settings.registry import host_named
from bridge.model import events
from bridge.model.cards import Card
from bridge.model.modes import Mode
from bridge.model.requests import Answer, Move
from bridge.model.sessions import Session
from bridge.model.validation import check_length


def act_on_answer(
    registry: SessionRegistry, messenger: Messenger, card: Card, answer: Answer, closing: events.CardClosed
) -> events.CardClosed:
    assert card.plan is not None
    chat = registry.drive(card.session)
    state = chat.state
    check_length("plan", answer.plan or "")
    check_length("message", answer.message or "")
    if answer.answer == "allow":
        plan = answer.plan or card.plan.text
        model, text = state.model or None, closing.message
        move = Move(host=state.host, model=model, agent=state.agent, mode=answer.mode, plan=plan, text=text)
        return closing.model_copy(update={"started": carry_out(registry, messenger, chat, move).id})
    planner = registry.drive(registry.latest(state).id)
    chat.cards.settle(closing)
    if answer.message or answer.plan:
        edited = answer.plan and f"Their edited version:\n\n{answer.plan}"
        said = answer.message and f"They said: {answer.message}"
        text = "\n\n".join(filter(None, ("The user sent the plan back. Hand in a revised one.", said, edited)))
        messenger.post(planner.state.id, Outgoing("person", text))
    return closing


def carry_out(registry: SessionRegistry, messenger: Messenger, chat: LiveSession, move: Move) -> Session:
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
        limit=registry.context.config.ceiling,
        model=move.model,
        effort=state.effort if move.effort is None else move.effort or None,
        agent=move.agent,
        title=state.title,
        lineage=Lineage.of_plan(state, registry.latest(state)),
    )
    started = created.session
    together: list[events.Event] = [created]
    if steps := steps_of(move.plan):
        together.append(events.Todos(session=started, todos=tuple(events.Todo(text=step) for step in steps)))
    together.append(messenger.stage(started, first_message(move)))
    if (card := chat.cards.durable) and card.plan:
        edited = None if move.plan == card.plan.text else move.plan
        closed = events.CardClosed(card=card.id, call=card.call, outcome="allow", by="user")
        said = {"origin": "person", "message": move.text, "plan": edited, "started": started}
        chat.cards.settle(closed.model_copy(update=said), together)
    else:
        chat.journal.record_together(together)
    registry.drive(started).next_turn()
    return registry.session(started)


def first_message(move: Move) -> Outgoing:
    text = "\n\n".join(filter(None, (move.text, move.plan and f"Carry out this plan:\n\n{move.plan}")))
    return Outgoing("person", text, expand=not move.plan)  # A model wrote the plan.
