"""A session's sandbox on macOS."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from bridge.sandbox.bare.session import BareSandbox
from bridge.sandbox.limits import Limits
from bridge.sandbox.seatbelt.confiner import SeatbeltConfiner
from bridge.sandbox.seatbelt.guard import SweepingGuard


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

    async def _watch(self) -> None:
        await super()._watch()
        async with self._changing:
            # A host can start a command long after it was allowed.
            if self.at_rest() and not any(self._folder.glob("*.order")):
                await self.control.rest()
