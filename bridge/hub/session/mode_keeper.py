"""A session's mode: held under its ceiling, and carried through to its cards, its commands and its host."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from bridge.hub.cards.cards import Cards
from bridge.hub.gate.commands import Commands
from bridge.hub.journal.journal import Journal
from bridge.hub.reviewer.reviewer import Reviewer
from bridge.hub.session.connection import Connection
from bridge.model import events
from bridge.model.errors import HostError
from bridge.model.modes import Ceiling, Mode, capped
from bridge.model.tasks import Job, TaskScope

_HOST_SECONDS = 3


@dataclass
class ModeKeeper:
    journal: Journal
    cards: Cards
    commands: Commands
    connection: Connection
    tasks: TaskScope
    reviewer: Reviewer
    follow_ceiling: Callable[[], None]
    _work: Job | None = None

    def enter(self, requested: Mode, ceiling: Ceiling | None, by: Literal["user", "model", "ceiling"]) -> bool:
        """Whether the effective mode changed."""
        before = self.journal.state
        mode, why = capped(requested, ceiling)
        # This is capped too, since some calls in `plan` are decided as in the return mode.
        return_mode, _ = capped(before.return_mode if requested is Mode.PLAN else requested, ceiling)
        if missing := self.reviewer.missing:
            mode, why = (Mode.WORKSPACE, missing) if mode is Mode.AUTO else (mode, why)
            return_mode = return_mode.ruled_as
        now = {"mode": mode, "requested_mode": requested, "return_mode": return_mode, "capped": why}
        if all(getattr(before, name) == value for name, value in now.items()):
            return False
        self.journal.record(events.ModeChanged.model_validate(now | {"by": by}))
        self.cards.review()
        if mode is before.mode:
            return False
        self.commands.mode_changed(before.mode, mode)
        self._work = self.tasks.spawn(self._apply(self._work))
        return True

    async def follow_reviewer(self) -> None:
        """Folds `auto` if there is no reviewer, and unfolds it if one has come."""
        state = self.journal.state
        if state.mode is Mode.AUTO or (state.capped and state.capped == self.reviewer.missing):
            await self.reviewer.look()
            self.follow_ceiling()

    async def settled(self) -> None:
        """It also looks for a reviewer, since one can come or go between turns."""
        await self.follow_reviewer()
        if self._work:
            await self._work.wait()

    async def _apply(self, earlier: Job | None) -> None:
        await self.commands.settled()
        if earlier:
            await earlier.wait()
        if host := self.connection.current:
            with contextlib.suppress(HostError, TimeoutError):
                async with asyncio.timeout(_HOST_SECONDS):
                    await host.mode_changed()
