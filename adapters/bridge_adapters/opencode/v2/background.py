"""Counting the subagents that work on by themselves."""

from collections.abc import Callable

from bridge.model.events import Background, HostEvent
from bridge_adapters.common.schema import Json, as_object, as_text


class BackgroundSubagents:
    """One that has ended counts until a turn has taken its result."""

    def __init__(self, emit: Callable[[HostEvent], None]) -> None:
        self._emit = emit
        self._working: set[str] = set()
        self._results: dict[str, str] = {}
        """The subagent of each result that waits in an inbox."""
        self._reported = 0

    def read(self, kind: str, event: Json) -> None:
        if kind == "session.tool.success" and (details := as_object(event.get("metadata"))).get("status") == "running":
            subagent = as_text(details.get("sessionID"))
            self._working |= {subagent} - {""}
        elif kind == "session.inbox.enqueued":
            about = as_object(as_object(as_object(event.get("item")).get("payload")).get("metadata"))
            if about.get("source") == "subagent":
                self._results[as_text(event.get("inboxID"))] = as_text(about.get("childID"))
        elif kind in ("session.inbox.delivered", "session.inbox.cancelled"):
            self._working.discard(self._results.pop(as_text(event.get("inboxID")), ""))
        self._report()

    def turn_failed(self) -> None:
        """A result that the turn did not take starts no other."""
        self._working -= set(self._results.values())
        self._results.clear()
        self._report()

    def stopped(self) -> None:
        self._working.clear()
        self._report()

    def _report(self) -> None:
        if len(self._working) != self._reported:
            self._reported = len(self._working)
            self._emit(Background(agents=self._reported))
