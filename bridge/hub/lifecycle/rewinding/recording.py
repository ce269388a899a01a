"""Storing a rewind, with all that follows from it in the conversation, in one transaction."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from bridge.hub.git.differences import listed
from bridge.hub.journal.history import history
from bridge.hub.lifecycle.rewinding.moment import MESSAGE_TYPES, mode_at
from bridge.model import events
from bridge.model.checkpoints import Span
from bridge.model.counting import heard_messages
from bridge.model.modes import Mode
from bridge.model.sessions import Session
from bridge.model.workers import AGAIN
from bridge.store.log import EventLog

if TYPE_CHECKING:
    from bridge.hub.session.session import LiveSession


def record_rewind(live: LiveSession, rewind: events.Rewound, spans: Sequence[Span], note: str | None) -> None:
    """The session is stopped and paused. If its conversation goes back, it has let go of its host."""
    log, state, since = live.journal.log, live.state, rewind.since
    began = log.last_seq()
    then = history(log, state.id, (*MESSAGE_TYPES, "dispatched"), before=since) if since else []
    waiting = _unheard(then)
    together: list[events.Event] = [events.FilesChanged(span=span, began=began, by="rewind") for span in spans]
    together.append(rewind.model_copy(update={"began": began, "queued": tuple(each.seq for each in waiting)}))
    together += _emptied_queue(log, state, results_too=since is not None)
    if since:
        together += _results_again(log, state.id, then, waiting)
    if since and rewind.conversation:
        together += _conversation(log, state, rewind.message, since)
    if note:
        together.append(events.NoteForModel(text=note))
    live.journal.record_together([each.model_copy(update={"session": state.id}) for each in together])


def follow_rewind(live: LiveSession, rewind: events.Rewound) -> None:
    """Brings what the session holds in memory in line, once the rewind is stored."""
    log, since = live.journal.log, rewind.since
    live.gate.invalidate()
    if not (since and rewind.conversation):
        return
    live.gate.memory.rewind(log.event(since).time)
    live.gate.addresses.rewind()
    live.planning.explained = None
    if (card := live.cards.durable) and card.opened_at >= log.event(since).time:
        live.cards.withdraw([card], "hub", "The session was rewound.")
    if rewind.modes:
        mode, returns_to = rewind.modes[1], mode_at(log, live.state.id, since)[1]
        # Some calls in `plan` are decided as in its return mode, which the approval may have raised.
        if mode is Mode.PLAN and returns_to.rank < live.state.return_mode.rank:
            live.set_mode(returns_to)
        live.set_mode(mode)


def _conversation(log: EventLog, state: Session, message: str | None, since: int) -> Iterator[events.Event]:
    from bridge.hub.lifecycle import branching

    if message is None:
        yield from branching.conversation_as_of(log, state.id, since)
        past = branching.past_of(log, state.id, since)
    else:
        yield from branching.conversation_before(log, state.id, message)
        past = branching.before_message(branching.past_of(log, state.id), message)
    if (todos := branching.todos_of(past)) != state.todos:
        yield events.Todos(todos=todos)


def _unheard(past: Sequence[events.Event]) -> list[events.Message]:
    gone = {each.id for each, _ in heard_messages(past)}
    gone |= {each.message for each in past if isinstance(each, events.MessageDropped)}
    return [each for each in past if isinstance(each, events.Message) and each.role == "user" and each.id not in gone]


def _emptied_queue(log: EventLog, state: Session, results_too: bool) -> Iterator[events.Event]:
    """What was queued follows from a turn that is being taken back."""
    for queued in state.queue:
        if results_too or not queued.from_worker:
            yield events.MessageDropped(message=queued.id)
        if not queued.from_worker and isinstance(message := log.event(queued.seq), events.Message):
            yield events.Notice(text=f"This message was still queued, and was not sent:\n{message.text}")


def _results_again(
    log: EventLog, session: str, then: Sequence[events.Event], waiting: Sequence[events.Message]
) -> Iterator[events.Message]:
    """The model still awaits each worker that it had started by then, so those results wait for the next message."""
    results = [
        each for each in log.replay(session, ("message",)) if isinstance(each, events.Message) and each.from_worker
    ]
    stored = {_first_id(each) for each in then if isinstance(each, events.Message)}
    owed = {_first_id(each): each for each in waiting if each.from_worker}
    for run in (each for each in then if isinstance(each, events.Dispatched)):
        later = (each for each in results if each.from_worker == run.worker and (each.seq or 0) > (run.seq or 0))
        if (result := next((each for each in later if each.id == _first_id(each)), None)) and result.id not in stored:
            owed[result.id] = result
    for first_id, result in owed.items():
        tries = sum(_first_id(each) == first_id for each in results)
        yield result.model_copy(update={"id": AGAIN * tries + first_id, "seq": None, "quiet": True})


def _first_id(message: events.Message) -> str:
    return message.id.rpartition(AGAIN)[2]


def note_for_model(rewind: events.Rewound, quoted: str | None, differing: Sequence[str]) -> str | None:
    """Says where the files and the model's memory of them part. `differing` did not go back with the conversation."""
    parts = []
    if rewind.since is None and (rewind.paths or rewind.git):
        start = f"from their message “{quoted}” on" if quoted is not None else "in the turns that you no longer see"
        parts.append(f"The user has taken back what you changed {start}.")
        parts += [f"These files are as they were before: {listed(rewind.paths)}."] if rewind.paths else []
        parts += [*rewind.git, "Read a file again before you change it, and redo nothing unless they ask."]
    if rewind.since and differing:
        parts.append(
            "The user went back to this point from later turns, which you no longer see. "
            f"These files are still as those turns left them, so read them again: {listed(differing)}."
        )
    return " ".join(parts) or None
