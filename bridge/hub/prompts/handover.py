"""What a model is told when it takes a conversation over from another host, or from its own terminal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.hub.journal.transcript import shortened
from bridge.hub.prompts import briefing
from bridge.model import events
from bridge.model.cards import Card, Permission
from bridge.model.cuts import CutCall
from bridge.model.decisions import Ruling
from bridge.model.sessions import Session
from bridge.model.workers import AGAIN

TYPES = (
    *("message", "message.expanded", "message.steered", "turn.started", "turn.ended"),
    *("tool.started", "decision", "tool.finished", "card.opened", "card.closed", "cut"),
)
"""The events that `as_heard` and `handover_text` read."""
BEGINNING_TYPES = ("session.updated", "turn.started", "turn.ended")
"""Those that `fresh_from_terminal` reads."""
RESTARTED = "You are carrying on a conversation that could not be loaded as it was."

_MAX_CHARACTERS = 120_000
_MAX_IN_DECISIONS = 40_000
_MAX_IN_ENTRY = 20_000
_MAX_IN_REASON = 500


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


def as_heard(past: Iterable[events.Event]) -> list[events.Event]:
    """In the agent's order: a queued message comes where the agent got it, and not at all if it never did.

    One that was expanded has that as its `prompt`.
    """
    heard: list[events.Event] = []
    queued: dict[str | None, events.Message] = {}
    prompts: dict[str, str] = {}
    for event in past:
        match event:
            case events.MessageExpanded():
                prompts[event.message] = event.text
            case events.Message(role="user", imported=False):
                queued[event.id] = event
                if event.from_worker and event.id.startswith(AGAIN):
                    first_try = event.id.removeprefix(AGAIN)
                    heard = [each for each in heard if not (isinstance(each, events.Message) and each.id == first_try)]
            case events.TurnStarted() | events.MessageSteered():
                if message := queued.pop(event.message, None):
                    heard.append(message)
            case events.Message(agent=str()):
                pass
            case _:
                heard.append(event)
    return [
        each.model_copy(update={"prompt": prompts[each.id]})
        if isinstance(each, events.Message) and each.id in prompts
        else each
        for each in heard
    ]


def from_host(title: str, same_folder: bool = True) -> str:
    return f"You are taking this conversation over from {title}{', in the same folder' if same_folder else ''}."


def fork_note(old_folder: str, folder: str, scratch: Path, in_worktree: bool) -> str:
    if in_worktree:
        place = f"You now work in {folder}, a copy of {old_folder} as it was at this point, without its ignored files."
    elif folder != old_folder:
        place = f"You now work in {folder}, since {old_folder} is gone."
    else:
        place = "Both work in the same folder, so files may have changed since you read or wrote them."
    paths = " Use the paths in that folder from now on, and read a file there before you change it."
    return (
        f"The user has forked this conversation into a new session. {place}{paths if folder != old_folder else ''} "
        "Running commands, workers and temporary files stayed with the other session.\n\n"
        # A host may keep the system prompt of the conversation's start, which names the other's scratch folder.
        + briefing.instructions(scratch)
    )


def handover_text(
    opening: str,
    past: Sequence[events.Event],
    todos: Sequence[events.Todo],
    workers: Sequence[Session],
    with_plan: bool,
) -> str:
    parts = [
        f"{opening} This is the record so far. "
        "It is context: do not redo it. Tool output is left out, so read again what you need. "
        "What the user refused stays refused.",
        f"<transcript>\n{_newest(_entries(past))}\n</transcript>",
    ]
    if with_plan and (plan := _last_plan(past)):
        parts.append(plan)
    if todos:
        parts.append("The todo list:\n" + "\n".join(map(_todo_line, todos)))
    if workers:
        parts.append("Its workers are yours now. worker_list names them, and says which are not merged yet.")
    return "\n\n".join(parts)


def _todo_line(todo: events.Todo) -> str:
    return f"- [{', '.join(filter(None, (todo.status, todo.priority)))}] {todo.text}"


@dataclass(slots=True)
class _Entry:
    text: str
    decisive: bool = False
    """It holds a refusal or an answer of the user's, which is kept even where the rest is left out."""


def _entries(past: Sequence[events.Event]) -> list[_Entry]:
    entries: list[_Entry] = []
    # A call's id is used again by some providers, so it stands only for the call that is open.
    calls: dict[str, tuple[_Entry, str]] = {}
    cards: dict[str, Card] = {}
    for event in past:
        match event:
            case events.Message(compact=None):
                who = "A worker's result" if event.from_worker else event.role.title()
                cut = " (cut short)" if event.partial else ""
                entries.append(_Entry(f"{who}{cut}: {shortened(event.prompt or event.text, _MAX_IN_ENTRY)}"))
            case events.ToolStarted(agent=None):
                entries.append(_Entry(f"({_named(event)})"))
                calls[event.call] = entries[-1], _named(event)
            case events.Decided(decision=Ruling.DENY) if event.call in calls:
                entry, name = calls.pop(event.call)
                entry.text = f"({name}, which was refused. {shortened(event.reason, _MAX_IN_REASON)})"
            case events.ToolFinished() if event.call in calls:
                entry, name = calls.pop(event.call)
                entry.text = f"({name}{'' if event.ok else ', which failed'})"
            case events.CardOpened() | events.ReviewerAsked():
                cards[event.card] = event.details
            case events.CardClosed() if card := cards.pop(event.card, None):
                if card.permission and event.outcome == "allow":
                    continue
                settled = shortened(_settlement(card, event), _MAX_IN_ENTRY)
                # The card's entry says all that the call's own would.
                if (call := calls.pop(event.call, None)) is None:
                    entries.append(_Entry(settled, event.by == "user"))
                else:
                    call[0].text, call[0].decisive = settled, event.by == "user"
            case events.CutOff() if unknown := [each for each in event.cut.calls if each.state == "unknown"]:
                names = "; ".join(map(_named, unknown))
                entries.append(_Entry(f"(The turn was cut off. The outcome of these calls is unknown: {names})"))
            case events.TurnEnded(status="failed" | "stopped"):
                why = event.error or event.cause or "The user stopped it."
                entries.append(_Entry(f"(The turn ended early. {shortened(why, _MAX_IN_REASON)})"))
    return entries


def _named(call: events.ToolStarted | Permission | CutCall) -> str:
    return f"{call.tool}: {call.title[:300]}"


def _settlement(card: Card, closed: events.CardClosed) -> str:
    by_user = closed.by == "user"
    said = f" They said: {closed.message}" if by_user and closed.message else ""
    if card.permission:
        outcome = "the user refused" if by_user else "was not approved, and did not run"
        return f"({_named(card.permission)}, which {outcome}.{said})"
    if card.plan:
        outcome = {"allow": "The user approved it.", "deny": "The user sent it back."}.get(closed.outcome, "")
        return f"(A plan was handed in. {outcome if by_user else 'It got no answer here.'}{said})"
    if closed.answers:
        return briefing.answered(card.questions, closed)
    asked = " ".join(question.text for question in card.questions)
    return f"The user {'declined to' if by_user else 'did not'} answer: {asked}{said}"


def _newest(entries: list[_Entry]) -> str:
    """The first entry says what the work is, so it stays when the middle has to go."""
    kept, room, spare = list[str](), _MAX_CHARACTERS, _MAX_IN_DECISIONS
    for entry in reversed(entries[1:]):
        if (room := room - len(entry.text)) >= 0:
            kept.append(entry.text)
        elif entry.decisive and len(entry.text) <= spare:
            spare -= len(entry.text)
            kept.append(entry.text)
    left_out = len(entries[1:]) - len(kept)
    gap = [f"({left_out} of the earlier entries are left out)"] if left_out else []
    return "\n\n".join([*(entry.text for entry in entries[:1]), *gap, *reversed(kept)])


def _last_plan(past: Sequence[events.Event]) -> str | None:
    card, text, approved = None, None, False
    for event in past:
        if isinstance(event, events.CardOpened) and event.details.plan:
            card, text, approved = event.card, event.details.plan.text, False
        elif isinstance(event, events.CardClosed) and event.card == card:
            text, approved = event.plan or text, event.outcome == "allow"
    return text and f"The last plan, which the user {'approved' if approved else 'has not approved'}:\n\n{text}"
