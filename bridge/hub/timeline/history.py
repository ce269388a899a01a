"""What the log says about a session's changes. For a live session, `Timeline.settle` comes first."""

from collections.abc import Iterator

from bridge.model import events
from bridge.model.checkpoints import Irreversible
from bridge.model.decisions import Ruling
from bridge.store.log import EventLog

_MAX_UNCONFINED = 3


def spans_of(log: EventLog, session: str, since: int = 0, until: int | None = None) -> list[events.FilesChanged]:
    """Returns the steps that began at or after the event `since`, and before the event `until`. Oldest first.

    They include those of the sessions that it was moved from and of its workers, each with the `session` that made it.
    A worker with a worktree has another `span.folder`. Reverts and rewinds are steps too, and none is left out.
    """
    found = (
        event
        for member in _members(log, session)
        for event in log.replay(member, ("files.changed",), since)
        if isinstance(event, events.FilesChanged) and since <= event.began and (until is None or event.began < until)
    )
    return sorted(found, key=lambda event: event.seq or 0)


def irreversible_since(log: EventLog, session: str, since: int = 0) -> list[Irreversible]:
    """Returns what the session and its workers did after the event `since` that no rewind takes back."""
    found = (some for member in _members(log, session) for _, some in irreversible_of(log, member, since))
    done = list(dict.fromkeys(each for some in found for each in some))
    # In `full`, nearly every command is one, and a long list of them would hide a push.
    if len(unconfined := [each for each in done if each.kind == "unconfined"]) <= _MAX_UNCONFINED:
        return done
    summary = Irreversible(
        kind="unconfined", what=f"What {len(unconfined)} commands did outside the folder, with no sandbox"
    )
    return [*(each for each in done if each.kind != "unconfined"), summary]


def irreversible_of(
    log: EventLog, session: str, since: int = 0
) -> Iterator[tuple[events.Event, tuple[Irreversible, ...]]]:
    """The one session's own, each with the event from which it holds."""
    asked: dict[str, tuple[Irreversible, ...]] = {}
    for event in log.replay(session, ("decision", "card.closed", "files.changed", "effects.lasting"), since):
        match event:
            case events.Decided(decision=Ruling.ALLOW) | events.LastingEffects():
                yield event, event.irreversible
            case events.Decided(decision=Ruling.ASK):
                asked[event.call] = event.irreversible
            case events.CardClosed(outcome="allow") if event.by == "reviewer" or event.overrules:
                yield event, tuple(each for each in asked.pop(event.call, ()) if each.kind != "outside")  # It is saved.
            case events.CardClosed(outcome="allow"):
                yield event, asked.pop(event.call, ())
            case events.FilesChanged(unsaved=paths):
                yield event, tuple(Irreversible(kind="unsaved", what=f"No checkpoint holds {path}") for path in paths)


def _members(log: EventLog, session: str) -> list[str]:
    state = log.session(session)
    members = [*(state.earlier if state else ()), session]
    for member in members:  # This also walks what is added on the way.
        members += [child.id for child in log.children(member) if child.id not in members]
    return members
