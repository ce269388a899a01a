"""A session's connections that are carrying data, which a change of the user's rules can cut."""

import asyncio
import contextlib
from collections.abc import Iterator

import anyio

from bridge.hub.network.surroundings import Surroundings
from bridge.model.calls import Connect
from bridge.model.tasks import Job, TaskScope
from bridge.policy.facts import Facts
from bridge.policy.network.addresses import authority, kind_of
from bridge.policy.network.connections import is_taken_back
from bridge.proxy.warden import Blocked, Way

_LOOK_SECONDS = 0.5
"""The rules' files can be edited by hand, and by another process, so there is no event to wait for."""


class OpenWays:
    def __init__(self, around: Surroundings, tasks: TaskScope) -> None:
        self._around = around
        self._tasks = tasks
        self._open: dict[anyio.CancelScope, tuple[Connect, Facts]] = {}
        self._watching: Job | None = None

    @contextlib.contextmanager
    def while_allowed(self, way: Way) -> Iterator[None]:
        if way.dial:  # The rules have no say in what stays in the session's own loopback.
            yield
            return
        connect = Connect(way.host, way.port, tuple(filter(kind_of, way.addresses)), given=True)
        with anyio.CancelScope() as scope:
            self._open[scope] = connect, self._around.facts()
            if self._watching is None or self._watching.done:
                self._watching = self._tasks.spawn(self._watch())
            try:
                yield
            finally:
                del self._open[scope]
        if scope.cancelled_caught:
            raise Blocked(f"The connection to {authority(way.host, way.port)} was cut, as the user's rules changed.")

    async def _watch(self) -> None:
        while self._open:
            await asyncio.sleep(_LOOK_SECONDS)
            now, mode = self._around.facts(), self._around.mode
            for scope, (connect, before) in list(self._open.items()):
                if now.rules != before.rules and is_taken_back(connect, mode, before, now):
                    scope.cancel()
