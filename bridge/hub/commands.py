"""Starting a session's allowed commands so that they can be found and ended."""

import asyncio

from bridge.model.adapter import Launch
from bridge.model.modes import Mode
from bridge.sandbox.processes import end_marked

COMMAND_MARK = "BRIDGE_COMMAND"


class Commands:
    def __init__(self, session: str) -> None:
        self._session = session
        self._marks: dict[Mode, str] = {}

    def launch(self, mode: Mode) -> Launch:
        return Launch({COMMAND_MARK: self._marks.setdefault(mode, f"{self._session}:{mode}")})

    async def end(self, above: Mode | None = None) -> None:
        """Ends the commands that were started in a mode above `above`, or all of them."""
        marks = {mark for mode, mark in self._marks.items() if above is None or mode.rank > above.rank}
        if marks:
            await asyncio.to_thread(end_marked, COMMAND_MARK, marks.__contains__)
