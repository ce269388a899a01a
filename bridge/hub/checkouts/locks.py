"""Git work in one checkout takes turns. Other checkouts do not wait for it, since a hook can run for minutes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from bridge.hub.git import layout as git_layout
from bridge.model.places import is_within
from bridge.model.sessions import Session


def checkout_of(session: Session) -> str:
    if session.worktree:
        return session.worktree.path
    return str(git_layout.repository_root(Path(session.cwd)) or session.cwd)


class CheckoutLocks:
    def __init__(self) -> None:
        self._held: dict[asyncio.Event, tuple[str, ...]] = {}

    def busy(self, *folders: str) -> list[asyncio.Event]:
        return [freed for freed, others in self._held.items() if _overlap(folders, others)]

    @contextlib.asynccontextmanager
    async def held(self, *folders: str) -> AsyncIterator[None]:
        """Takes them all at once, so that two callers cannot wait for each other. A folder covers those in it."""
        while busy := self.busy(*folders):
            await busy[0].wait()
        self._held[freed := asyncio.Event()] = folders
        try:
            yield
        finally:
            del self._held[freed]
            freed.set()


def _overlap(some: tuple[str, ...], others: tuple[str, ...]) -> bool:
    return any(is_within(one, other) or is_within(other, one) for one in some for other in others)
