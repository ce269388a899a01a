"""Counting the subagents that work on by themselves."""

import re
from collections.abc import Callable
from typing import Any

from bridge.model.events import Background, HostEvent
from bridge_adapters.common.schema import as_object, as_text

_RESULT = re.compile(r'<task id="([^"]+)" state="(?:completed|error)">')


class BackgroundAgents:
    """One that has ended counts until the turn that its result starts, or joins, is running."""

    def __init__(self, emit: Callable[[HostEvent], None]) -> None:
        self._emit = emit
        self._working: set[str] = set()
        self._calls: set[str] = set()
        self._reported = 0

    @property
    def at_work(self) -> bool:
        return self._reported > 0

    def follow(self, part: dict[str, Any]) -> None:
        state = as_object(part.get("state"))
        details, call = as_object(state.get("metadata")), as_text(part.get("id"))
        if part.get("tool") == "task" and details.get("background") is True and call not in self._calls:
            self._calls.add(call)
            self._working.add(as_text(details.get("sessionId")))
            self._report(max(len(self._working), self._reported))
        elif part.get("synthetic") and (result := _RESULT.match(as_text(part.get("text")))):
            self._working.discard(result[1])

    def turn_running(self) -> None:
        self._report(len(self._working))

    def stopped(self) -> None:
        self._working.clear()
        self._report(0)

    def _report(self, agents: int) -> None:
        if agents != self._reported:
            self._reported = agents
            self._emit(Background(agents=agents))
