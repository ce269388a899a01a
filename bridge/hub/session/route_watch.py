"""Holds a routed session's host to routing first, and ends a turn that will not."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from bridge.hub.journal.journal import Journal
from bridge.model.adapter import Verdict
from bridge.model.calls import Call, Conversation
from bridge.model.causes import Cause
from bridge.model.routing import MAX_REFUSALS
from bridge.model.turns import TurnView

_NEVER_ROUTED = Cause(
    f"{MAX_REFUSALS} calls were refused because the turn had no route, so it was ended.", spares_servers=True
)


class RouteWatch:
    def __init__(self, journal: Journal, turn: TurnView, end_turn: Callable[[Cause], None]) -> None:
        self._journal = journal
        self._turn = turn
        self._end_turn = end_turn
        self._subagents: set[str] = set()
        """The calls that may have started one. It keeps its route into later turns, since it cannot choose another."""

    async def passing(self, call: Call, gate: Callable[[Call], Awaitable[Verdict]]) -> Verdict:
        """A call counts as it arrives, so one that was sent along with `route` cannot wait for the route's answer."""
        state = self._journal.state
        unrouted = state.routed and not state.routing.open and call.agent not in self._subagents
        verdict = await gate(replace(call, unrouted=True) if unrouted else call)
        if verdict.allowed and call.action in (Conversation("subagent"), Conversation("skill")):
            self._subagents.add(call.id)
        if unrouted and self._journal.state.routing.refusals >= MAX_REFUSALS and not self._turn.stopped:
            self._end_turn(_NEVER_ROUTED)
        return verdict
