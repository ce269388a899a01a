"""Bringing a session's record to an end after the process that drove it died."""

from collections.abc import Sequence

from bridge.hub.journal.draft_file import DraftFile
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.transcript import cut_message
from bridge.model import events
from bridge.model.cuts import CutCall
from bridge.model.errors import Problem

_CUT = "The hub stopped in the middle of this turn."
_NOT_RUN = "The hub stopped while this waited for an answer, so it did not run."
_UNKNOWN = "The hub stopped while this ran, so its outcome is unknown."


def close_loose_ends(journal: Journal, drafts: DraftFile, calls: Sequence[CutCall] = (), resumes: bool = False) -> None:
    for draft in drafts.read():
        if draft.text and not journal.log.has_message(journal.state.id, draft.message):
            journal.record(cut_message(draft))
    drafts.remove()
    for card, call in (journal.state.open_cards | journal.state.with_reviewer).items():
        journal.record(events.CardClosed(card=card, call=call, outcome="expired", by="restart"))
    if journal.state.background_agents:
        journal.record(events.Background(agents=0))
    if journal.state.processes:
        journal.record(events.ProcessesChanged(running=0))
    _close_runs(journal)
    if not journal.state.in_turn:
        return
    unfinished: dict[str, events.ToolStarted] = {}
    for event in journal.log.replay(journal.state.id, ("tool.started", "tool.finished")):
        if isinstance(event, events.ToolStarted):
            unfinished[event.call] = event
        elif isinstance(event, events.ToolFinished):
            unfinished.pop(event.call, None)
    waiting = {each.call for each in calls if each.state == "waiting"}
    for call, started in unfinished.items():
        output = _NOT_RUN if call in waiting else _UNKNOWN
        journal.record(events.ToolFinished(call=call, tool=started.tool, ok=False, output=output, agent=started.agent))
    error = _CUT if resumes else f"{_CUT} Send a message to carry on."
    journal.record(events.TurnEnded(status="failed", error=error, problem=Problem.HUB_FAILED, paused=resumes))


def _close_runs(journal: Journal) -> None:
    """A setup that counts as skipped is run again with the next message."""
    setup, check, cause = journal.state.setup, journal.state.check, "The hub stopped while it ran."
    for run in (setup, check):
        if run and run.state == "running" and run.call:
            journal.record(events.ToolFinished(call=run.call, ok=False, output=cause))
    if setup and setup.state == "running":
        journal.record(events.SetupChanged(setup=setup.model_copy(update={"state": "skipped", "cause": cause})))
    if check and check.state == "running":
        journal.record(events.CheckChanged(check=check.model_copy(update={"state": "stopped", "cause": cause})))
