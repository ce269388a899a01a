"""Bringing a session's record to an end after the process that drove it died."""

from bridge.hub.journal.draft_file import DraftFile
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.transcript import cut_message
from bridge.model import events
from bridge.model.errors import Problem

_CUT = "The hub stopped in the middle of this turn. Send a message to carry on."


def close_loose_ends(journal: Journal, drafts: DraftFile) -> None:
    for draft in drafts.read():
        if draft.text and not journal.log.has_message(journal.state.id, draft.message):
            journal.record(cut_message(draft))
    drafts.remove()
    for card, call in journal.state.open_cards.items():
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
    for call, started in unfinished.items():
        journal.record(events.ToolFinished(call=call, tool=started.tool, ok=False, output=_CUT, agent=started.agent))
    journal.record(events.TurnEnded(status="failed", error=_CUT, problem=Problem.HUB_FAILED))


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
