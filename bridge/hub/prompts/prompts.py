"""What a host is given for a message."""

from collections.abc import Sequence
from pathlib import Path

from bridge.hub.journal.history import history
from bridge.hub.journal.journal import Journal
from bridge.hub.prompts import briefing, handover
from bridge.hub.prompts.cut_notes import untold_cuts
from bridge.hub.settings.data_folder import DataFolder
from bridge.model import events
from bridge.model.adapter import Image, Prompt
from bridge.model.modes import Mode


def prompt_of(message: events.Message, data: DataFolder, note: str | None = None) -> Prompt:
    folder = data.attachments(message.session)
    images = tuple(Image(folder / each.id, each.media_type) for each in message.images)
    return Prompt(message.prompt or message.text, images, note, message.command)


def opening_note(
    journal: Journal, data: DataFolder, explained: Mode | None, results: Sequence[events.Message]
) -> str | None:
    """The hub's word to the model at the start of a turn."""
    state = journal.state
    arrival = journal.log.event(state.handover) if state.handover else None
    past = history(journal.log, state.id, (*handover.BEGINNING_TYPES, "note"))
    untold = handover.fresh_from_terminal(past)
    cause = next((each.cause for each in reversed(past) if isinstance(each, events.TurnEnded)), None)
    notes = (
        # A host may keep the system prompt with which a conversation began, and ignore the hub's part.
        briefing.instructions(data.scratch(state.id)) if untold else None,
        arrival.text if isinstance(arrival, events.Handover | events.ConversationSwitched) else None,
        _attachments_note(data.attachments(state.id)) if arrival else None,
        # A host tells its model that the user refused or interrupted whatever a stop cut off.
        cause and f"Your last turn was cut off. {cause} The user did not refuse the calls that ended with it.",
        *untold_cuts(journal),
        *_unheard_notes(past),
        *(result.text for result in results),
        briefing.mode_note(state, explained),
        briefing.routing_note(state),
    )
    return "\n\n".join(filter(None, notes)) or None


def _attachments_note(folder: Path) -> str | None:
    """After a fork or a move, the model knows them by their paths in another session's folder."""
    return f"The files that the user attached are now in {folder}." if any(folder.glob("*-*")) else None


def _unheard_notes(past: Sequence[events.Event]) -> list[str]:
    """A turn that did not complete may never have reached the model, so its notes are given again."""
    notes, given = list[str](), 0
    for event in past:
        match event:
            case events.NoteForModel():
                notes.append(event.text)
            case events.TurnStarted():
                given = len(notes) if event.message and not event.compacts else 0
            case events.TurnEnded(status="completed"):
                notes, given = notes[given:], 0
    return notes
