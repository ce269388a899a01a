"""A tool is a typed function. The docstring of its arguments' model is what the agent reads about it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from bridge.hub.context import Context
from bridge.hub.lifecycle.sending import Messenger
from bridge.hub.schedules.schedules import Schedules
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.hub.workers.crew import Crew
from bridge.model.calls import Call, HubTool
from bridge.model.cards import Reply
from bridge.model.errors import Conflict
from bridge.model.records import Request


@dataclass(frozen=True, slots=True)
class Caller:
    """The caller is known from the connection that the call came by, and never from its arguments."""

    registry: SessionRegistry
    crew: Crew
    messenger: Messenger
    schedules: Schedules
    live: LiveSession
    call: str
    agent: str | None

    @property
    def context(self) -> Context:
        return self.registry.context

    async def permit(self, tool: str, arguments: Mapping[str, Any]) -> None:
        """Puts the call to the gate anew, for a tool that has found that it does more than its arguments said."""
        gate, call = self.live.gate, Call(self.call, tool, HubTool(tool), arguments, self.agent)
        page, verdict = gate.pages.get(self.agent), await gate.pass_request(call)
        # A parallel call can open another page meanwhile.
        while verdict.allowed and tool == "browser" and gate.pages.get(self.agent) != page:
            page, verdict = gate.pages.get(self.agent), await gate.pass_request(call)
        if not verdict.allowed:
            raise Conflict(verdict.reason)


Function = TypeVar("Function", bound=Callable[[Caller, Any], Awaitable[Reply]])


@dataclass(frozen=True, slots=True)
class Tool:
    arguments: type[Request]
    run: Callable[[Caller, Any], Awaitable[Reply]]
    """A `BridgeError` that it raises becomes an error result."""


class ToolSet(dict[str, Tool]):
    def add(self, function: Function) -> Function:
        self[function.__name__] = Tool(get_type_hints(function)["request"], function)
        return function
