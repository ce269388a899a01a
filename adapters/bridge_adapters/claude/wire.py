"""One Claude Code process, and the control requests that go both ways over its pipes."""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import anyio
import orjson

from bridge.model.errors import HostError, Problem
from bridge.model.tasks import TaskScope
from bridge.sandbox.processes import Child
from bridge_adapters.claude.schemas import ControlRequest
from bridge_adapters.common.lines import packets
from bridge_adapters.common.schema import Json, SchemaError, as_object, as_text

log = logging.getLogger(__name__)

_ANSWER_SECONDS = 90
_CLEANUP_SECONDS = 5
_WITHDRAWN: Json = {"subtype": "error", "error": "The request was withdrawn."}


class UnknownRequest(Exception):
    """The person has been told, so it needs no traceback."""


class Peer(Protocol):
    """Our side of the conversation."""

    def on_frame(self, frame: Json) -> None: ...

    async def on_request(self, request: Json) -> Json:
        """The response. An exception becomes an error response, which the host takes as a refusal."""

    def on_exit(self, report: str) -> None:
        """The process has died or cannot be understood. This is not called after `close`."""


@dataclass(slots=True)
class _PendingRequest:
    """A request of the host's that has no response yet."""

    request: Json
    task: asyncio.Task[Any] | None = None
    withdrawn: bool = False

    def withdraw(self) -> None:
        """Cancels the task once. A cancel scope would also cut short the cleanup that a hub tool awaits."""
        if self.task and not self.withdrawn:
            self.task.cancel()
        self.withdrawn = True


class StdioProtocol:
    """Owns the process, the task that reads it, and a task for each request that it has sent."""

    def __init__(self, child: Child, peer: Peer) -> None:
        self._child = child
        self._peer = peer
        self._numbers = itertools.count(1)
        self._awaited: dict[str, asyncio.Future[Json]] = {}
        self._serving: dict[str, _PendingRequest] = {}
        self._ended: str | None = None
        self._tasks = TaskScope()
        self._reading = self._tasks.spawn(self._read())

    def send(self, frame: Json) -> None:
        if self._ended is not None:
            raise HostError(Problem.HOST_FAILED, self._ended)
        self._child.stdin.write(orjson.dumps(frame, option=orjson.OPT_APPEND_NEWLINE))

    async def request(self, subtype: str, **fields: Any) -> Json:
        key = f"bridge-{next(self._numbers)}"
        self.send({"type": "control_request", "request_id": key, "request": {"subtype": subtype, **fields}})
        answer = self._awaited[key] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                response = await answer
        except TimeoutError:
            raise HostError(Problem.HOST_FAILED, f"Claude Code did not answer `{subtype}`.") from None
        finally:
            del self._awaited[key]
        if response.get("subtype") != "success":
            raise HostError(Problem.HOST_FAILED, self._ended or f"`{subtype}` failed: {response.get('error')}")
        return as_object(response.get("response"))

    def withdraw(self, which: Callable[[Json], bool] = lambda request: True) -> None:
        """Stops working on those of the host's requests, and refuses them."""
        for pending in self._serving.values():
            if which(pending.request):
                pending.withdraw()

    async def close(self) -> None:
        self._finish("The session was closed.")
        with anyio.CancelScope(shield=True):
            await self._child.end()
            self._reading.cancel()
            with anyio.move_on_after(_CLEANUP_SECONDS):
                await self._tasks.wait()
            await self._tasks.close()

    def _finish(self, why: str) -> None:
        self._ended = self._ended or why
        self.withdraw()
        for answer in self._awaited.values():
            if not answer.done():
                answer.set_result({})

    async def _read(self) -> None:
        with contextlib.suppress(OSError):
            async for frame in packets(self._child.stdout):
                try:
                    if self._ended is None:
                        self._take(frame)
                except Exception:
                    log.exception("Passed over a frame of type %r", frame.get("type"))
        self.withdraw()
        report = await self._child.exit_report()
        if self._ended is None:
            self._abort(report)

    def _abort(self, report: str) -> None:
        self._finish(report)
        self._tasks.spawn(self._child.end())  # The host's commands outlive it unless they are ended too.
        self._peer.on_exit(report)

    def _take(self, frame: Json) -> None:
        match frame.get("type"):
            case "control_response":
                response = as_object(frame.get("response"))
                answer = self._awaited.get(as_text(response.get("request_id")))
                if answer and not answer.done():
                    answer.set_result(response)
            case "control_request":
                self._accept(frame)
            case "control_cancel_request":
                if pending := self._serving.get(as_text(frame.get("request_id"))):
                    pending.withdraw()
            case _:
                self._peer.on_frame(frame)

    def _accept(self, frame: Json) -> None:
        try:
            control = ControlRequest.parse(frame, "Claude Code's request")
        except SchemaError as error:
            self._abort(str(error))  # Otherwise the host would wait for days for a response.
            return
        if control.request_id not in self._serving:
            pending = self._serving[control.request_id] = _PendingRequest(control.request)
            self._tasks.spawn(self._serve(control.request_id, pending))

    async def _serve(self, key: str, pending: _PendingRequest) -> None:
        response, pending.task = _WITHDRAWN, asyncio.current_task()
        try:
            if not pending.withdrawn:
                response = await self._response_to(pending.request)
        finally:
            del self._serving[key]
            if pending.withdrawn:  # An answer that outlived its cancellation does not count.
                response = _WITHDRAWN
            if self._ended is None:
                self.send({"type": "control_response", "response": {"request_id": key, **response}})

    async def _response_to(self, request: Json) -> Json:
        try:
            return {"subtype": "success", "response": await self._peer.on_request(request)}
        except Exception as error:
            if not isinstance(error, UnknownRequest):
                log.warning("Refused a request of Claude Code", exc_info=error)
            return {"subtype": "error", "error": f"bridge could not answer: {error}"}
