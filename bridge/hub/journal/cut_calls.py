"""Reading from the log where a session's calls stood when it was cut off."""

from bridge.hub.journal.journal import Journal
from bridge.model import events
from bridge.model.cuts import CutCall
from bridge.model.decisions import Ruling

_TYPES = ("turn.ended", "message", "tool.started", "decision", "card.opened", "card.closed", "tool.finished")


def calls_under_way(journal: Journal) -> tuple[CutCall, ...]:
    """Those that are open, and those that ended after their agent was last heard of.

    A host that is dying reports its calls as failed, so such a late failure says nothing of what the call did.
    """
    calls: dict[str, CutCall] = {}
    agents: dict[str, str | None] = {}
    ended: set[str] = set()

    def mark(call: str, state: str) -> None:
        if call in calls:
            calls[call] = calls[call].model_copy(update={"state": state})

    def forget(known: list[str]) -> None:
        for call in known:
            calls.pop(call, None)
            ended.discard(call)

    for event in journal.log.replay(journal.state.id, _TYPES):
        match event:
            case events.TurnEnded():  # A completed turn's subagents go on.
                forget([each for each in calls if event.status != "completed" or not agents[each] or each in ended])
            case events.Message(role="assistant", partial=False):
                forget([each for each in ended if agents[each] == event.agent])
            case events.ToolStarted():
                forget([each for each in ended if agents[each] == event.agent or each == event.call])
                calls[event.call] = CutCall(call=event.call, tool=event.tool, title=event.title, state="unknown")
                agents[event.call] = event.agent
            case events.Decided(decision=Ruling.DENY) | events.CardClosed(outcome="deny"):
                forget([event.call])
            case events.Decided():
                mark(event.call, "waiting" if event.decision is Ruling.ASK else "unknown")
            case events.CardOpened() if event.details.lifetime == "call" and event.kind != "permission":
                mark(event.call, "waiting")
            case events.CardClosed(outcome="allow"):
                mark(event.call, "unknown")
            case events.ToolFinished() if event.call in calls:
                ended.add(event.call)
                if event.ok:
                    mark(event.call, "finished")
    return tuple(each for each in calls.values() if each.state != "finished" or not agents[each.call])
