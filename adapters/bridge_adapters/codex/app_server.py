"""The `codex app-server` process and its JSON-RPC, with each thread's packets routed to whoever owns the thread."""

import asyncio
import itertools
import logging
import re
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import anyio
import orjson

from bridge.model.errors import HostError, Problem
from bridge.model.tasks import TaskScope
from bridge.sandbox.processes import Child
from bridge_adapters.codex import schemas
from bridge_adapters.codex.output import TURN_ENDING
from bridge_adapters.codex.proxies import GateRoute
from bridge_adapters.common.enclosure import SessionEnclosure
from bridge_adapters.common.heartbeat import Heartbeat
from bridge_adapters.common.lines import packets
from bridge_adapters.common.schema import Json, SchemaError, as_object, as_objects, as_text

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 120
_NOTICE_SECONDS = 0.05
_METHOD_NOT_FOUND = -32601
# A thread that nobody listens to is unloaded at once, which ends its MCP servers.
_ARGUMENTS = ("app-server", "-c", "thread_unload_delay_secs=0")
_LOGIN_REFUSED = re.compile(r"(sign|log) in again|unauthorized \(401\)")
_QUOTED_VALUE = re.compile(r'(?<=string) "(?:[^"\\]|\\.)*"(?=, expected)')


def _without_values(words: str) -> str:
    """Of a setting with the wrong type, Codex quotes the value, which may be a key."""
    return _QUOTED_VALUE.sub("", words)


class RpcError(HostError):
    """Codex answered a request with an error."""

    def __init__(self, detail: str) -> None:
        problem = Problem.LOGGED_OUT if _LOGIN_REFUSED.search(detail) else Problem.HOST_FAILED
        super().__init__(problem, _without_values(detail))


class ThreadOwner(Protocol):
    def notified(self, method: str, params: Json) -> None: ...

    def asked(self, request: int | str, method: str, params: Json) -> None:
        """Must lead to `AppServer.reply`, unless Codex withdraws the request."""

    def refused(self, method: str) -> None:
        """A request that named no thread was refused."""

    def check_turns(self, error: SchemaError) -> None:
        """A turn has ended, but its packet does not say which."""

    def lose(self, detail: str) -> None: ...


class AppServer:
    def __init__(self, child: Child, route: GateRoute, enclosed: SessionEnclosure | None) -> None:
        self.enclosed = enclosed
        """Given if the process serves only one session."""
        self.route = route
        self.version = ""
        self.gone: str | None = None
        self.rate_limits: dict[str, Json] = {}
        """The latest snapshot of each of the account's limits. They name no thread."""
        self._child = child
        self._ids = itertools.count(1)
        self._replies: dict[int, asyncio.Future[Json]] = {}
        self._owners: dict[str, ThreadOwner] = {}
        # A subagent's thread can speak before its parent's packet says whose it is.
        self._unclaimed: deque[tuple[str, Json]] = deque(maxlen=512)
        self.heartbeat = Heartbeat(
            child.process.pid, "codex", lambda: self.request("thread/loaded/list", {}), self._hangs
        )
        self._hung = False
        self._tasks = TaskScope()
        self._tasks.spawn(self._read())

    @classmethod
    async def start(
        cls,
        program: str,
        env: Mapping[str, str],
        cwd: Path,
        enclosed: SessionEnclosure | None = None,
        options: Sequence[str] = (),
        prefix: Sequence[str] = (),
    ) -> "AppServer":
        route, start = GateRoute(env), enclosed.enclosure.start_host if enclosed else Child.start
        argv = [*prefix, program, *_ARGUMENTS, *options]
        server = cls(await start(argv, {**env, **route.variables}, cwd), route, enclosed)
        if enclosed:
            enclosed.restart_servers = server._restart_servers
        try:
            hello = {"clientInfo": {"name": "bridge", "version": "1"}, "capabilities": {"experimentalApi": True}}
            agent = as_text((await server.request("initialize", hello)).get("userAgent"))
        except BaseException:
            await server.close()
            raise
        server.version = found[1] if (found := re.search(r"/(\d\S*)", agent)) else "unknown"
        server._send({"method": "initialized"})
        return server

    async def request(self, method: str, params: Json, seconds: float = _PATIENCE_SECONDS) -> Json:
        if self.gone:
            raise HostError(Problem.HOST_FAILED, self.gone)
        number = next(self._ids)
        self._replies[number] = asyncio.get_running_loop().create_future()
        try:
            self._send({"id": number, "method": method, "params": params})
            async with asyncio.timeout(seconds):
                with self.heartbeat.checked_if_slow():
                    reply = await self._replies[number]
        except TimeoutError:
            raise HostError(Problem.HOST_FAILED, f"Codex did not answer {method} in {seconds:g} s.") from None
        finally:
            del self._replies[number]
        if "error" in reply:
            raise RpcError(as_text(as_object(reply["error"]).get("message")) or f"Codex refused {method}.")
        return as_object(reply.get("result"))

    async def _restart_servers(self) -> None:
        """For a plugin's servers, which Codex starts itself. It replaces those that it has seen end."""
        await asyncio.sleep(_NOTICE_SECONDS)
        await self.request("config/mcpServer/reload", {})

    async def pages(self, method: str, params: Json) -> list[Json]:
        found: list[Json] = []
        while True:
            page = await self.request(method, params)
            found += as_objects(page.get("data"))
            if not page.get("nextCursor") or page["nextCursor"] == params.get("cursor"):
                return found
            params = {**params, "cursor": page["nextCursor"]}

    def tell(self, method: str, params: Json) -> None:
        """Sends a request whose answer does not matter."""
        self._send({"id": next(self._ids), "method": method, "params": params})

    def reply(self, request: int | str, result: Json | None) -> None:
        """None is a refusal, to any kind of request."""
        refusal = {"error": {"code": _METHOD_NOT_FOUND, "message": "bridge does not grant this request."}}
        self._send({"id": request, **(refusal if result is None else {"result": result})})

    @property
    def in_use(self) -> bool:
        return bool(self._owners or self._replies)

    def claim(self, thread: str, owner: ThreadOwner) -> list[tuple[str, Json]]:
        """Routes the thread's packets to `owner`, and returns the notifications that came before."""
        self._owners[thread] = owner
        earlier = [packet for packet in self._unclaimed if packet[1].get("threadId") == thread]
        for packet in earlier:
            self._unclaimed.remove(packet)
        return earlier

    def release(self, owner: ThreadOwner) -> None:
        self._owners = {thread: each for thread, each in self._owners.items() if each is not owner}

    async def close(self) -> None:
        self._owners.clear()
        with anyio.CancelScope(shield=True):
            await self._child.end()
            # The reader is left to reach the end of the output, where it fails the requests that still wait.
            await self._tasks.wait()
            if self.enclosed:
                await self.enclosed.close()

    def _hangs(self) -> None:
        self._hung = True
        self._tasks.spawn(self._child.end())

    def _send(self, packet: Json) -> None:
        if not self.gone and not self._child.stdin.is_closing():
            self._child.stdin.write(orjson.dumps(packet, option=orjson.OPT_APPEND_NEWLINE))

    async def _read(self) -> None:
        try:
            async for packet in packets(self._child.stdout):
                try:
                    self._route(packet)
                except Exception:
                    log.exception("Passed over a Codex packet: %s", packet.get("method"))
        finally:
            self.gone = "Codex stopped."
            self.heartbeat.close()
            report = "It no longer answered, so bridge ended it." if self._hung else await self._child.exit_report()
            report = _without_values(report)
            self.gone = f"Codex stopped. {report}"
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_exception(HostError(Problem.HOST_FAILED, self.gone))
            for owner in set(self._owners.values()):
                owner.lose(self.gone)
            await self._child.end()

    def _route(self, packet: Json) -> None:
        # Codex numbers its own requests too, so only the lack of a method marks a reply.
        number, params = packet.get("id"), as_object(packet.get("params"))
        if "method" not in packet:
            if isinstance(number, int) and (reply := self._replies.get(number)) and not reply.done():
                reply.set_result(packet)
            return
        method, thread = as_text(packet["method"]), as_text(params.get("threadId"))
        owner = self._owners.get(thread)
        if isinstance(number, int | str):
            if owner:
                owner.asked(number, method, params)
            else:
                self.reply(number, None)
                for each in () if thread else set(self._owners.values()):
                    each.refused(method)
        elif owner:
            owner.notified(method, params)
        elif thread and not method.startswith("rawResponse"):
            self._unclaimed.append((method, params))
        elif method == "account/rateLimits/updated":
            snapshot = as_object(params.get("rateLimits"))
            self.rate_limits[as_text(snapshot.get("limitId"))] = snapshot
        elif method == "turn/completed":
            try:
                schemas.ThreadPacket.parse(params, TURN_ENDING)
            except SchemaError as error:
                for each in set(self._owners.values()):
                    each.check_turns(error)
