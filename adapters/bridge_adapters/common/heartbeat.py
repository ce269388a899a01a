"""Telling a shared server that hangs from one that is only busy. Ending it costs every session on it a turn."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator

import anyio
import psutil

from bridge.model.errors import HostError
from bridge.model.tasks import Job, TaskScope
from bridge.sandbox.processes import descendants

_STILL_SECONDS = 3
_BUSY_SECONDS = 30
_SLOW_REQUEST_SECONDS = 10
_SLOW_URGENT_REQUEST_SECONDS = 0.5


class Heartbeat:
    def __init__(self, pid: int, name: str, ping: Callable[[], Awaitable[object]], on_hang: Callable[[], None]) -> None:
        """`name` is part of the server's process name, by which it is found below a launcher."""
        self._pid = pid
        self._name = name
        self._ping = ping
        self._on_hang = on_hang
        self._tasks = TaskScope()
        self._checks: dict[bool, Job] = {}

    def check(self, urgent: bool = True) -> None:
        """Urgent is for a stop: a server that neither answers nor works is then given up after a few seconds."""
        if urgent not in self._checks or self._checks[urgent].done:
            self._checks[urgent] = self._tasks.spawn(self._check(urgent))

    @contextlib.contextmanager
    def checked_if_slow(self, urgent: bool = False) -> Iterator[None]:
        seconds = _SLOW_URGENT_REQUEST_SECONDS if urgent else _SLOW_REQUEST_SECONDS
        timer = asyncio.get_running_loop().call_later(seconds, self.check, urgent)
        try:
            yield
        finally:
            timer.cancel()

    def close(self) -> None:
        for check in self._checks.values():
            check.cancel()

    async def _check(self, urgent: bool) -> None:
        async with anyio.create_task_group() as race:
            race.start_soon(self._give_up_after_silence, urgent, race.cancel_scope)
            # A refusal is an answer, and a server's death is reported elsewhere.
            with contextlib.suppress(HostError):
                await self._ping()
            race.cancel_scope.cancel()

    async def _give_up_after_silence(self, urgent: bool, race: anyio.CancelScope) -> None:
        await anyio.sleep(_STILL_SECONDS / 2)
        before = await self._work_done()
        await anyio.sleep(_STILL_SECONDS / 2)
        still = before is not None and await self._work_done() == before
        if not (urgent and still):
            await anyio.sleep(_BUSY_SECONDS - _STILL_SECONDS)
        race.cancel()
        self._on_hang()

    async def _work_done(self) -> float | None:
        """Its processor time, or None if it is at work or waits for the disk at this moment."""
        try:
            root = psutil.Process(self._pid)
            own = [root, *(each for each in await descendants(self._pid) if self._name in each.name())]
            if any(each.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) for each in own):
                return None
            return float(sum(sum(each.cpu_times()[:2]) for each in own))
        except psutil.Error:
            return None
