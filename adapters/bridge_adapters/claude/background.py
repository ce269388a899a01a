"""What goes on by itself between turns."""

from collections.abc import Callable, Collection

from bridge.model.events import Background, HostEvent
from bridge_adapters.common.schema import Json, as_objects, as_text

_AGENT_TASKS = ("local_agent", "local_workflow")


class BackgroundTasks:
    """A subagent that ends may start a turn, or its result may join the running one, and no frame says which.

    So the last one counts until the host says that it is idle.
    """

    def __init__(self, emit: Callable[[HostEvent], None]) -> None:
        self.ids: list[str] = []
        """These include the ids of background shells."""
        self._calls: dict[str, str] = {}
        self._emit = emit
        self._working = 0
        self._reported = 0

    def follow(self, frame: Json) -> None:
        """Must come after the frame's `TurnStarted`."""
        match frame:
            case {"subtype": "task_started", "task_type": "local_bash", "task_id": str(task), "tool_use_id": str(call)}:
                self._calls[task] = call
            case {"type": "system", "subtype": "background_tasks_changed"}:
                tasks = as_objects(frame.get("tasks"))
                self.ids = [as_text(task.get("task_id")) for task in tasks]
                self._working = sum(task.get("task_type") in _AGENT_TASKS for task in tasks)
                self._report(max(self._working, self._reported))
            case {"type": "system", "subtype": "init"} | {"type": "result"} if self._reported:
                self._report(max(self._working, 1))
            case {"type": "system", "subtype": "session_state_changed", "state": "idle"}:
                self._report(self._working)

    def ids_but(self, calls: Collection[str]) -> list[str]:
        """Leaves out the shells that these calls started."""
        return [task for task in self.ids if self._calls.get(task) not in calls]

    def _report(self, agents: int) -> None:
        if agents or self._reported:
            self._reported = agents
            self._emit(Background(agents=agents))
