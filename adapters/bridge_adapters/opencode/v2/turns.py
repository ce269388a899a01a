"""A conversation's turns, from the message that starts each to the one event that ends it."""

import asyncio
import contextlib
import logging
import uuid
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

import anyio

from bridge.model.adapter import Link
from bridge.model.errors import HostError, Problem
from bridge.model.events import Notice, TurnEnded, TurnStarted
from bridge.model.tasks import TaskScope
from bridge_adapters.common.schema import Json, as_object, as_objects, as_text
from bridge_adapters.opencode.arrivals import Arrivals
from bridge_adapters.opencode.gating import STREAM_LAG_SECONDS, PluginGate
from bridge_adapters.opencode.v2.output import failed_turn
from bridge_adapters.opencode.v2.server import SessionServer

log = logging.getLogger(__name__)

_STOP_SECONDS = 30
_LONGEST_WAIT_SECONDS = 60
_NO_ENDING = TurnEnded(status="failed", error="OpenCode did not say how the turn ended.", problem=Problem.HOST_FAILED)


@dataclass
class _Turn:
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    added: bool = False
    """A message has been sent since the last wait for OpenCode began."""
    outcome: TurnEnded = _NO_ENDING
    failure: TurnEnded | None = None
    """It holds whatever OpenCode reports as the outcome."""


class OpenCodeTurns:
    """A turn lasts until OpenCode is idle, which can take several of its executions: each message may start one."""

    def __init__(
        self,
        server: SessionServer,
        conversation: str,
        link: Link,
        gate: PluginGate,
        on_end: Callable[[TurnEnded], Awaitable[None]],
        on_lost: Callable[[str], None],
    ) -> None:
        self.metadata: Json = {}
        """What the conversation has stored besides bridge's mark."""
        self._server = server
        self._conversation = conversation
        self._path = f"/session/{conversation}"
        self._link = link
        self._gate = gate
        self._on_end = on_end
        self._on_lost = on_lost
        self._turn: _Turn | None = None
        self._busy = False
        self._sending = asyncio.Lock()
        self._marks: Arrivals[str, bool] = Arrivals()
        self._tasks = TaskScope()

    @property
    def running(self) -> bool:
        return self._turn is not None

    async def start(self, route: str, body: Json) -> None:
        """A turn that OpenCode began at the same moment becomes this one."""
        async with self._sending:
            if self._gate.stopped:
                await self._until_idle()
                await self._catch_up()
            self._gate.stopped = False
            turn = self._turn or self._begin()
            turn.added = True
            try:
                await self._server.request("POST", f"{self._path}/{route}", body)
            except BaseException:
                await self.close()
                raise

    async def steer(self, body: Json) -> bool:
        async with self._sending:
            if self._turn is None or self._gate.stopped:
                return False
            self._turn.added = True
            try:
                await self._server.request("POST", f"{self._path}/prompt", body | {"delivery": "steer"})
            except HostError:
                return False
            return True

    async def interrupt(self, subagents: Iterable[str]) -> None:
        """OpenCode stops a background subagent only by its own id."""
        self._gate.stop()
        self._server.check_pulse()
        try:
            with anyio.fail_after(_STOP_SECONDS):
                async with self._sending:
                    turn = self._turn
                    for session in dict.fromkeys([self._conversation, *subagents]):
                        await self._server.request("POST", f"/session/{session}/interrupt")
                    await self._drop_compactions()
                if turn:
                    await turn.ended.wait()
        except (HostError, TimeoutError):
            self._on_lost("OpenCode did not stop the turn.")

    async def _drop_compactions(self) -> None:
        """What has not begun waits in an inbox for the next turn. A message may, since the log shows it as sent."""
        for item in as_objects(await self._server.request("GET", f"{self._path}/inbox")):
            if item.get("type") == "compaction":
                await self._server.request("DELETE", f"{self._path}/inbox/{as_text(item.get('id'))}")

    def give_up(self, failure: TurnEnded, subagents: Iterable[str]) -> None:
        """Stops work that would otherwise hang."""
        if self._gate.stopped:
            return
        if self._turn:
            self._turn.failure = failure
        else:  # The failure is a background subagent's.
            self._link.emit(Notice(level="warning", text=failure.error or "", problem=failure.problem))
        self._gate.stop()
        self._tasks.spawn(self.interrupt(subagents))

    def read(self, kind: str, event: Json) -> None:
        """Takes an event of the conversation itself."""
        if kind == "session.metadata.updated":
            self._marks.known.clear()
            self._marks.put(as_text(as_object(event.get("metadata")).get("bridge")), True)
        elif kind == "session.execution.started":
            self._busy = True
            # The end of background work starts one. After a stop, the plugin lets it send nothing to the model.
            if self._turn is None and not self._gate.stopped:
                self._link.emit(TurnStarted())
                self._begin()
        elif kind == "session.compaction.failed" and event.get("reason") == "manual" and self._turn:
            if not self._gate.stopped:  # Its execution succeeds all the same.
                self._turn.failure = failed_turn(event)
        elif kind in ("session.execution.succeeded", "session.execution.failed", "session.execution.interrupted"):
            self._busy = False
            if self._turn:
                status = TurnEnded(status="completed" if kind.endswith("succeeded") else "stopped")
                self._turn.outcome = failed_turn(event) if kind.endswith("failed") else status

    def _begin(self) -> _Turn:
        self._turn = _Turn()
        self._tasks.spawn(self._play(self._turn))
        return self._turn

    async def _play(self, turn: _Turn) -> None:
        try:
            while True:
                async with self._sending:
                    turn.added = False
                await self._until_idle()
                await self._catch_up()
                async with self._sending:
                    if turn.added or self._busy:
                        continue
                    ended = turn.failure or (TurnEnded(status="stopped") if self._gate.stopped else turn.outcome)
                    await self._on_end(ended)
                    if self._busy and not self._gate.stopped:
                        continue
                    self._turn = None
                    self._link.emit(ended)
                    return
        except HostError as error:
            await asyncio.sleep(2)  # If the server died, its own report says more.
            self._on_lost(str(error))
        except Exception as error:
            log.exception("Could not follow an OpenCode turn")
            self._on_lost(f"bridge could not follow the turn: {error!r}")
        finally:
            turn.ended.set()

    async def _until_idle(self) -> None:
        """It asks again each minute, which also shows whether the server hangs."""
        while True:
            with contextlib.suppress(TimeoutError), anyio.fail_after(_LONGEST_WAIT_SECONDS):
                await self._server.request("POST", f"/experimental{self._path}/wait", seconds=None)
                return

    async def _catch_up(self) -> None:
        """Waits until the event stream has delivered all that has happened, by sending a mark through it."""
        mark = uuid.uuid4().hex
        await self._server.request("PATCH", self._path, {"metadata": self.metadata | {"bridge": mark}})
        if not await self._marks.wait(mark, STREAM_LAG_SECONDS):
            raise HostError(Problem.HOST_FAILED, "OpenCode's event stream has stalled.")

    async def close(self) -> None:
        await self._tasks.close()
        if self._turn:
            self._turn.ended.set()
