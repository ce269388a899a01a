"""What a model is told about a turn that the end of the hub or of its host cut off."""

from collections.abc import Iterator

from bridge.hub.journal.history import history
from bridge.hub.journal.journal import Journal
from bridge.model import events
from bridge.model.cuts import WorkCut

HUBS_CALLS = ("hub-", "setup-", "check-")
"""The ids of the calls that the hub makes for a session begin with one of these."""
WHAT_HAPPENED = {
    "crash": "The hub ended unexpectedly",
    "shutdown": "The hub was shut down",
    "host": "The host went down",
}
_CALLS = {
    "unknown": "These calls were running, and their outcome is unknown, whatever their results say. Each may have "
    "taken effect in full, in part or not at all, so check before you repeat one:",
    "waiting": "These calls were waiting for an answer. They did not run, and nobody refused them. Make them again:",
    "finished": "These calls had succeeded, even if you have no result for them. Do not repeat them:",
}
_UNSEEN = (
    "Any other call that shows an error or no result from that point on most likely never began, even if you then "
    "said that you were done. Check, and make it again."
)
"""A host can save a call that never reached the gate, or go on with its turn while every call is refused."""
_MAX_IN_TITLE = 300


def untold_cuts(journal: Journal) -> list[str]:
    """A note holds only until the model answers. Given again later, it would have a call made a second time."""
    log, session = journal.log, journal.state.id
    if not log.page(0, session, ("cut",), limit=1):
        return []
    untold: list[WorkCut] = []
    for event in history(log, session, ("cut", "message", "tool.started")):
        match event:
            case events.CutOff():
                untold.append(event.cut)
            case events.Message(role="assistant", partial=False):
                untold.clear()
            case events.ToolStarted() if not event.call.startswith(HUBS_CALLS):
                untold.clear()
    return ["\n".join(_lines(cut)) for cut in untold if cut.calls or cut is untold[-1]]


def _lines(cut: WorkCut) -> Iterator[str]:
    ended = "Your subagents have ended, and " + (
        "your background commands may have." if cut.by == "host" else "so have your background commands."
    )
    yield f"{WHAT_HAPPENED[cut.by]} while you were at work. {ended} Your files are as you left them."
    for state, heading in _CALLS.items():
        if calls := [each for each in cut.calls if each.state == state]:
            yield heading
            yield from (f"- {each.tool}: {' '.join(each.title.split())[:_MAX_IN_TITLE]}" for each in calls)
    yield _UNSEEN
