"""The host's own plan tools, which lead to the hub's.

The host's plan mode is never entered. It would tell the model to run no tests, turn away a plan given as an argument,
and announce that edits may start when the hub is still read-only.
"""

import asyncio
from pathlib import Path

from bridge.model import textfiles
from bridge.model.calls import HUB_SERVER, Call, Edit
from bridge_adapters.common.schema import Json

TOOL_ALIASES = {"EnterPlanMode": f"mcp__{HUB_SERVER}__plan_enter", "ExitPlanMode": f"mcp__{HUB_SERVER}__plan_exit"}


class PlanFile:
    """`ExitPlanMode` is described to the model as reading the file that it wrote its plan to."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path: Path | None = None

    def follow(self, allowed: Call) -> None:
        for path in map(Path, allowed.action.paths if isinstance(allowed.action, Edit) else ()):
            if path.parent == self._folder and allowed.agent is None:
                self._path = path

    async def fill_in(self, arguments: Json) -> Json:
        """The arguments for `plan_exit`. With no plan in either place, the hub tells the model how to give one."""
        return {"plan": arguments.get("plan") or await asyncio.to_thread(self._read)}

    def forget(self) -> None:
        self._path = None

    def _read(self) -> str:
        try:
            return textfiles.decode(self._path.read_bytes(), "replace") if self._path else ""
        except OSError:
            return ""
