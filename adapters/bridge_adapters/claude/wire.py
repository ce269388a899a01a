"""One Claude Code process, and the control requests that go both ways over its pipes."""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Callable
from typing import Any, Protocol

import orjson

from bridge.model.errors import HostError, Problem
from bridge.sandbox.processes import Child
from bridge_adapters.claude.shapes import Json, as_object, as_text
from bridge_adapters.common.lines import packets

log = logging.getLogger(__name__)

_ANSWER_SECONDS = 90


class UnknownRequest(Exception):
    """The person has been told, so it needs no traceback."""


class Peer(Protocol):
    """Our side of the conversation."""

    def on_frame(self, frame: Json) -> None: ...

    async def on_request(self, request: Json) -> Json:
        """The response. An exception becomes an error response, which the host takes as a refusal."""

    def on_exit(self, report: str) -> None:
        """Not called when we ended the process."""


class StdioProtocol:
    def __init__(self, child: Child, peer: Peer) -> None:
        self._child = child
        self._peer = peer
        self._numbers = itertools.count(1)
        self._awaited: dict[str, asyncio.Future[Json]] = {}
        self._serving: dict[str, tuple[Json, asyncio.Task[Json]]] = {}
        self._ended: str | None = None
        self._reading = asyncio.create_task(self._read())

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
        for request, task in self._serving.values():
            if which(request):
                task.cancel()

    async def close(self) -> None:
        self._finish("The session was closed.")
        await self._child.end()
        self._reading.cancel()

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
            self._finish(report)
            self._peer.on_exit(report)
            await self._child.end()  # its commands outlive it

    def _take(self, frame: Json) -> None:
        key = as_text(frame.get("request_id"))
        match frame.get("type"):
            case "control_response":
                response = as_object(frame.get("response"))
                answer = self._awaited.get(as_text(response.get("request_id")))
                if answer and not answer.done():
                    answer.set_result(response)
            case "control_request":
                if key not in self._serving:
                    request = as_object(frame.get("request"))
                    task = asyncio.create_task(self._peer.on_request(request))
                    self._serving[key] = request, task
                    task.add_done_callback(lambda _: self._respond(key))
            case "control_cancel_request":
                if key in self._serving:
                    self._serving[key][1].cancel()
            case _:
                self._peer.on_frame(frame)

    def _respond(self, key: str) -> None:
        _, task = self._serving.pop(key)
        response: Json
        # `cancelling` also catches an answer from a coroutine that outlived its cancellation.
        if task.cancelled() or task.cancelling():
            response = {"subtype": "error", "error": "The request was withdrawn."}
        elif error := task.exception():
            if not isinstance(error, UnknownRequest):
                log.warning("Refused a request of Claude Code", exc_info=error)
            response = {"subtype": "error", "error": f"bridge could not answer: {error}"}
        else:
            response = {"subtype": "success", "response": task.result()}
        if self._ended is None:
            self.send({"type": "control_response", "response": {"request_id": key, **response}})
