"""Control files with no supervisor: Seatbelt freezes them by name, and the hub sets aside what gets past the names."""

import asyncio
import contextlib
import os
import stat
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import anyio

from bridge.model.places import Places, is_within
from bridge.sandbox.control.guard import ControlGuard
from bridge.sandbox.control.kept import FileCopy
from bridge.sandbox.control.supervisor.layout import Layout
from bridge.sandbox.seatbelt.arrivals import Sighting, arrivals, open_up, sight

_SWEEP_SECONDS = 1
_SWEEP_SHARE = 0.02
"""Of a processor, while a command runs."""


class SweepingGuard(ControlGuard):
    def __init__(self, folder: Path, env: Mapping[str, str], report: Callable[[str], None]) -> None:
        super().__init__(folder, env, report)
        self._seen: Sighting | None = None
        """None while no command can change the workspace."""
        self._pinned: set[str] = set()
        self._approved: list[str] = []
        self._next_sweep = 0.0
        self._sweeping = asyncio.Lock()

    @property
    def _layout(self) -> Layout:
        roots = self._described["roots"]
        more = [path for path in self._approved if os.path.isdir(path) and not any(is_within(path, r) for r in roots)]
        return Layout(**{**self._described, "roots": [*roots, *more]})

    async def order_for(self, places: Places, frozen: Sequence[str], approved: Sequence[str]) -> dict[str, Any]:
        self._subject = places, frozen
        await self._describe()
        self._approved += approved
        await asyncio.to_thread(self._make_room, approved)
        await self._sweep()
        async with self._sweeping:
            if self._seen is None:  # Later ones are not pinned for a command that already runs.
                self._seen = await asyncio.to_thread(sight, self._layout)
                self._pinned = self._seen.holders
            return {"described": self._described, "approved": list(approved), "standing": sorted(self._seen.holders)}

    def _make_room(self, approved: Sequence[str]) -> None:
        """The folder of an approved control file can be frozen too, so that the command could not make it."""
        for path in approved:
            if self._layout.kind(path)[0]:
                with contextlib.suppress(OSError):
                    os.makedirs(os.path.dirname(path), exist_ok=True)

    async def keep_up(self) -> None:
        if time.monotonic() > self._next_sweep:
            await self._sweep()

    async def rest(self) -> None:
        await self._sweep()
        self._seen, self._approved = None, []

    async def _sweep(self) -> None:
        async with self._sweeping:
            if self._seen is None:
                return
            with anyio.CancelScope(shield=True):  # What has left the disk must reach its card.
                start = time.monotonic()
                self._seen, aside, stuck = await asyncio.to_thread(self._take_away, self._seen)
                self._next_sweep = start + max(_SWEEP_SECONDS, (time.monotonic() - start) / _SWEEP_SHARE)
                if aside:
                    self.on_set_aside(aside)
                for sentence in stuck:
                    self._report(sentence)

    def _take_away(self, before: Sighting) -> tuple[Sighting, list[FileCopy], list[str]]:
        layout, aside, stuck = self._layout, [], []
        now = sight(layout, before)
        for path in arrivals(layout, before, now, self._pinned):
            if any(is_within(path, each) and layout.kind(each)[0] for each in self._approved):
                continue
            try:
                if copy := FileCopy.of(path):
                    open_up(os.path.dirname(path), stat.S_IWUSR)
                    copy.remove()
                    aside.append(copy)
                del now.files[path]
            except OSError as error:
                stuck.append(f"A command may have brought in {path}, which could not be set aside ({error.strerror}).")
        return now, aside, stuck
