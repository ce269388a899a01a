"""A session's sandbox on macOS."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bridge.sandbox.bare.session import BareSandbox
from bridge.sandbox.limits import Limits
from bridge.sandbox.seatbelt.confiner import SeatbeltConfiner
from bridge.sandbox.seatbelt.guard import SweepingGuard
from bridge.sandbox.seatbelt.listeners import outside_services_reached


class SeatbeltSandbox(BareSandbox):
    has_witness = False

    def __init__(
        self,
        folder: Path,
        env: Mapping[str, str],
        pass_env: Sequence[str],
        report: Callable[[str], None],
        limits: Limits | None = None,
    ) -> None:
        super().__init__(SeatbeltConfiner, folder, env, pass_env, report, limits)
        self.control = SweepingGuard(folder, env, report)
        self._ever_granted: set[int] = set()

    def _write(self, *arguments: Any) -> list[str]:
        self._ever_granted.update(self.ports.granted)  # A running command keeps what it started with.
        return super()._write(*arguments)

    def _look(self) -> tuple[frozenset[int], str, float]:
        """The rules cannot name a service that started after the command did."""
        listening, why, took = super()._look()
        began, allowed = time.thread_time(), {*self._ever_granted, *self.ports.hubs_own, *listening}
        reached = outside_services_reached(self._keepers.processes(), allowed)
        # Asking again leaves out a server of the session that has started meanwhile.
        if reached and (ports := reached - self.ports.own):
            why = why or (
                f"The session's commands were ended: one connected to the machine's service on port {min(ports)}. "
                f"The user can allow that with `bridge grant SESSION --port {min(ports)}`."
            )
        return listening, why, took + time.thread_time() - began

    async def _watch(self) -> None:
        await super()._watch()
        async with self._changing:
            # A host can start a command long after it was allowed.
            if self.at_rest() and not any(self._folder.glob("*.order")):
                await self.control.rest()
