"""What a model is told when it takes a conversation over from another host, or from its own terminal."""

from collections.abc import Iterable, Sequence

from bridge.hub.transcript import shortened
from bridge.model import events

TYPES = ("message", "message.dropped", "tool.started", "tool.finished", "card.opened", "card.closed")
"""The events that `handover_text` reads."""
BEGINNING_TYPES = ("session.updated", "turn.started", "turn.ended")
"""Those that `fresh_from_terminal` reads."""

_MOST_CHARACTERS = 120_000
_MOST_IN_ENTRY = 20_000


def fresh_from_terminal(past: Iterable[events.Event]) -> bool:
    """Whether the session had a conversation before its first turn, and has completed no turn since."""
    carried_on = False
    for event in past:
        match event:
            case events.SessionUpdated(conversation=str(conversation)):
                carried_on = bool(conversation)
            case events.TurnStarted() if not carried_on:
                return False
            case events.TurnEnded(status="completed"):
                return False
    return carried_on


def spoken(past: Iterable[events.Event]) -> list[events.Event]:
    """Without subagents' activity, and without the messages that the agent never got."""
    past = list(past)
    unheard = {event.message for event in past if isinstance(event, events.MessageDropped)}
    return [
        event
        for event in past
        if getattr(event, "agent", None) is None and not (isinstance(event, events.Message) and event.id in unheard)
    ]


def handover_text(host_title: str, past: Sequence[events.Event], todos: Sequence[events.Todo], with_plan: bool) -> str:
    parts = [
        f"You are taking this conversation over from {host_title}, in the same folder. This is the record so far. "
        "It is context: do not redo it. Tool output is left out, so read again what you need.",
        f"<transcript>\n{_newest(_entries(past))}\n</transcript>",
    ]
    if with_plan and (plan := _last_plan(past)):
        parts.append(plan)
    if todos:
        parts.append("The todo list:\n" + "\n".join(f"- [{todo.status}] {todo.text}" for todo in todos))
    return "\n\n".join(parts)


def _entries(past: Sequence[events.Event]) -> list[str]:
    failed = {event.call for event in past if isinstance(event, events.ToolFinished) and not event.ok}
    entries = []
    for event in past:
        if isinstance(event, events.Message):
            entries.append(f"{event.role.title()}: {shortened(event.text, _MOST_IN_ENTRY)}")
        elif isinstance(event, events.ToolStarted):
            entries.append(f"({event.tool}: {event.title[:300]}{', which failed' if event.call in failed else ''})")
        elif isinstance(event, events.CardClosed) and event.answers:
            entries.append(f"User answered: {'; '.join(', '.join(each) for each in event.answers.values())}")
    return entries


def _newest(entries: list[str]) -> str:
    """The first entry says what the work is, so it stays when the middle has to go."""
    kept, room = list[str](), _MOST_CHARACTERS
    for entry in reversed(entries[1:]):
        if (room := room - len(entry)) < 0:
            kept.append(f"({len(entries) - len(kept) - 1} entries are left out here)")
            break
        kept.append(entry)
    return "\n\n".join([*entries[:1], *reversed(kept)])


def _last_plan(past: Sequence[events.Event]) -> str | None:
    card, text, approved = None, None, False
    for event in past:
        if isinstance(event, events.CardOpened) and event.details.plan:
            card, text, approved = event.card, event.details.plan.text, False
        elif isinstance(event, events.CardClosed) and event.card == card:
            text, approved = event.plan or text, event.outcome == "allow"
    return text and f"The last plan, which the user {'approved' if approved else 'has not approved'}:\n\n{text}"
