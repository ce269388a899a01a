"""The message with which a turn goes on after a pause or a restart has cut it off.

What the model has answered is not sent again, or its calls would be made twice. What it has not answered is, since a
host need not keep a message whose request failed.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from bridge.hub.journal.history import history
from bridge.hub.journal.journal import Journal
from bridge.hub.prompts.cut_notes import HUBS_CALLS
from bridge.model import events

_TYPES = ("message", "message.expanded", "message.steered", "tool.started", "turn.started", "turn.ended")
_TEXT = "Carry on after the pause."
_CARRY_ON = (
    "A limit cut your last turn off, and you can now go on. Carry on from where you were. "
    "The calls that finished have taken effect, so do not repeat them."
)
_UNANSWERED = "You had not yet answered this:"


@dataclass(frozen=True, slots=True)
class CutTurn:
    first: events.Message | None
    """It is None if the host began the turn."""
    unanswered: Sequence[events.Message]
    answered: bool
    tries: int
    """How many turns in a row before it were paused with no word from the model."""


def cut_turn(journal: Journal, reached_host: bool = True) -> CutTurn:
    """Reads the turn that is ending."""
    known: dict[str | None, events.Message] = {}
    first, unanswered, answered, tries = None, list[str](), False, 0
    for event in history(journal.log, journal.state.id, _TYPES):
        match event:
            case events.Message(role="user"):
                known[event.id] = event
            case events.TurnStarted():
                first, answered = event.message, False
                unanswered = [first] if first else []
            case events.MessageSteered():
                unanswered.append(event.message)
            case events.MessageExpanded() if typed := known.get(event.message):
                # Its inline commands have run, and must not run again.
                done = {"prompt": event.text, "command": event.command, "expand": False, "files": ()}
                known[event.message] = typed.model_copy(update=done | {"images": (*typed.images, *event.images)})
            case events.Message() | events.ToolStarted() if reached_host and not _is_the_hubs(event):
                unanswered, answered, tries = [], True, 0
            case events.TurnEnded():
                tries = tries + 1 if event.paused and not answered else 0
    return CutTurn(known.get(first), [known[each] for each in unanswered if each in known], answered, tries)


def _is_the_hubs(event: events.Event) -> bool:
    return isinstance(event, events.ToolStarted) and event.call.startswith(HUBS_CALLS)


def continuation(
    journal: Journal, cut: CutTurn, unheard: Sequence[events.Message] = (), text: str = _TEXT, prompt: str = _CARRY_ON
) -> events.Message:
    """It keeps the cut turn's bounds. The workers' results in `unheard` go back to the queue themselves."""
    again = [each for each in cut.unanswered if all(each.id != result.id for result in unheard)]
    own = {"id": secrets.token_hex(8), "seq": None, "resumes": True, "quiet": False}
    own |= {"untrusted": journal.state.untrusted, "review": journal.state.reviewing}
    if cut.first and (cut.first.compact is not None or (again == [cut.first] and not cut.first.from_worker)):
        return cut.first.model_copy(update=own)
    texts = [each.prompt or each.text for each in again]
    return events.Message(
        id="",
        role="user",
        text=text,
        prompt="\n\n".join([prompt, _UNANSWERED, *texts]) if texts else prompt,
        images=tuple(image for each in again for image in each.images),
        files=tuple(file for each in again for file in each.files),
    ).model_copy(update=own)
