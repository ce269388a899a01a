"""Running a program for one of the hub's tools: confined where the hub can, and ended with the session's commands."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.hub.gate.commands import COMMAND_MARK
from bridge.hub.prompts import briefing
from bridge.hub.settings.temporary import temporary_folder
from bridge.hub.tools.base import Caller
from bridge.model.errors import Conflict
from bridge.model.places import is_within
from bridge.sandbox.back_end import BackEnd
from bridge.sandbox.errands import bare_errand_prefix, errand_prefix
from bridge.sandbox.processes import Child


def find_program(caller: Caller, names: Iterable[str]) -> str | None:
    """Looks on the hub's PATH, less the folders that the session can write."""
    places = caller.live.gate.places
    folders = [
        folder
        for folder in caller.context.env.get("PATH", os.defpath).split(os.pathsep)
        if os.path.isabs(folder)
        and not any(
            is_within(spelling, root)
            for spelling in (folder, os.path.realpath(folder))
            for root in (*places.roots, places.scratch_folder)
        )
    ]
    return next(filter(None, (shutil.which(name, path=os.pathsep.join(folders)) for name in names)), None)


@dataclass(frozen=True, slots=True)
class Errand:
    caller: Caller
    marks: Mapping[str, str]
    """These are taken before anything is decided for it, so that a change of mode or grants meanwhile is noticed."""
    folder: Path
    """This is its home and working folder, and all that it can write."""
    needed: Sequence[str]
    """It must read these besides the system."""
    network: bool
    env: Mapping[str, str]

    @contextlib.asynccontextmanager
    async def running(self, argv: Sequence[str]) -> AsyncIterator[Child]:
        live = self.caller.live

        def check_not_stopped() -> None:
            if live.turn.stopped:
                raise Conflict(briefing.STOPPED)
            if not live.commands.owns(self.marks[COMMAND_MARK]):
                raise Conflict("The session's mode or grants changed meanwhile. Call it again if you still need it.")

        env = {"PATH": os.defpath, "HOME": str(self.folder), "LANG": "C.UTF-8", **self.env, **self.marks}
        with contextlib.ExitStack() as stack:
            child = await Child.start([*await self._prefix(stack), *argv], env, self.folder)
            try:
                check_not_stopped()  # A stop that came before the start has missed it.
                yield child
                check_not_stopped()
            finally:
                await child.end()

    async def _prefix(self, stack: contextlib.ExitStack) -> list[str]:
        sandbox = self.caller.context.sandbox
        # A browser has a Seatbelt sandbox of its own, which cannot start inside another.
        if not sandbox.available or (sandbox.back_end is BackEnd.SEATBELT and not self.network):
            return []
        needs = self.caller.live.gate.places, self.needed, self.folder, self.network
        if sandbox.program:
            return await asyncio.to_thread(errand_prefix, sandbox.program, *needs)
        own = Path(stack.enter_context(temporary_folder("errand")))
        return await asyncio.to_thread(bare_errand_prefix, str(sandbox.back_end), own, *needs)
