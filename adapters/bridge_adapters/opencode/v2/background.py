"""Counting the subagents and image jobs that work on by themselves."""

from collections.abc import Callable

from bridge.model.events import Background, HostEvent
from bridge_adapters.common.schema import Json, as_object, as_text
from bridge_adapters.opencode.v2.images import IMAGE_TOOL, files_of


class BackgroundSubagents:
    """One that has ended counts until a turn has taken its result."""

    def __init__(self, emit: Callable[[HostEvent], None]) -> None:
        self._emit = emit
        self._working: set[str] = set()
        self._results: dict[str, str] = {}
        """The subagent of each result that waits in an inbox."""
        self._reported = 0

    def read(self, kind: str, event: Json) -> None:
        details = as_object(event.get("metadata"))
        if kind == "session.tool.success" and files_of(details):
            self._working.add(details["jobID"])
        elif kind == "session.tool.success" and details.get("status") == "running":
            subagent = as_text(details.get("sessionID"))
            self._working |= {subagent} - {""}
        elif kind == "session.inbox.enqueued":
            about = as_object(as_object(as_object(event.get("item")).get("payload")).get("metadata"))
            if about.get("source") == "subagent":
                self._results[as_text(event.get("inboxID"))] = as_text(about.get("childID"))
            elif about.get("source") == IMAGE_TOOL:
                self._results[as_text(event.get("inboxID"))] = as_text(about.get("jobID"))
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
