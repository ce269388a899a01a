"""An `opencode serve` process of either version: requests to it, its stream of events, and noticing that it hangs."""

import asyncio
import base64
import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

import aiohttp
import anyio

from bridge.model import jsontext
from bridge.model.adapter import HostContext
from bridge.model.errors import HostError, Problem
from bridge.model.tasks import TaskScope
from bridge.sandbox.processes import Child
from bridge_adapters.common.heartbeat import Heartbeat
from bridge_adapters.common.lines import packets
from bridge_adapters.opencode.output import error_words

log = logging.getLogger(__name__)

START_SECONDS = 120


class ServerError(HostError):
    """The server answered with an error."""

    def __init__(self, status: int, error: object) -> None:
        super().__init__(Problem.HOST_FAILED, f"OpenCode answered {status}: {error_words(error)}")
        self.status = status


class HttpServer:
    def __init__(self, context: HostContext, on_lost: Callable[[str], None]) -> None:
        self.context = context
        self.version = ""
        self._on_lost = on_lost
        self._resources = contextlib.AsyncExitStack()
        self._tasks = TaskScope()
        self._closing = asyncio.Lock()
        self._http: aiohttp.ClientSession | None = None
        self._heartbeat: Heartbeat | None = None

    async def _attach(self, url: str, password: str, output: AsyncIterator[bytes]) -> None:
        """`output` is the rest of what the process prints."""
        self._tasks.spawn(_discard(output))
        self._http = await self._resources.enter_async_context(
            aiohttp.ClientSession(
                url,
                headers={"Authorization": f"Basic {base64.b64encode(f'opencode:{password}'.encode()).decode()}"},
                # Each running turn holds a connection. A kept one could be closed just as it is used again.
                connector=aiohttp.TCPConnector(limit=0, force_close=True),
                timeout=aiohttp.ClientTimeout(),
            )
        )

    async def _follow(self, child: Child, path: str, health: str, on_event: Callable[[dict[str, Any]], None]) -> None:
        """Returns once the stream at `path` is open. `health` is a route that answers at once."""
        assert self._http
        stream = await self._http.get(path, raise_for_status=True)
        self._resources.callback(stream.close)
        events = packets(stream.content, b"data:")
        await anext(events)
        self._tasks.spawn(self._read(events, child, on_event))
        self._heartbeat = Heartbeat(child.process.pid, "opencode", lambda: self._exchange("GET", health), self._hangs)
        self._resources.callback(self._heartbeat.close)

    def check_pulse(self) -> None:
        if self._heartbeat:
            self._heartbeat.check()

    def _hangs(self) -> None:
        self._on_lost("OpenCode no longer answered, so bridge ended it.")

    async def _read(
        self, events: AsyncIterator[dict[str, Any]], child: Child, on_event: Callable[[dict[str, Any]], None]
    ) -> None:
        with contextlib.suppress(aiohttp.ClientError):
            async for event in events:
                try:
                    on_event(event)
                except Exception:
                    log.exception("Passed over an event of OpenCode's")
        # Nothing is replayed on a new stream, so a server that drops this one is as good as dead.
        self._on_lost(f"OpenCode is gone. {await child.exit_report()}")

    async def _exchange(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: object = None,
        seconds: float | None = 120,
    ) -> Any:
        if self._http is None or self._http.closed:
            raise HostError(Problem.HOST_FAILED, "OpenCode is not running.")
        try:
            with self._heartbeat.checked_if_slow() if self._heartbeat else contextlib.nullcontext():
                sent = self._http.request(method, path, params=query, json=body)
                async with asyncio.timeout(seconds), sent as response:
                    content = await response.read()
        except (TimeoutError, aiohttp.ClientError) as error:
            raise HostError(Problem.HOST_FAILED, f"OpenCode did not answer {method} {path}: {error!r}") from None
        try:
            answer = jsontext.loads(content)
        except ValueError:
            answer = None
        if not response.ok:
            raise ServerError(response.status, answer)
        return answer

    async def close(self) -> None:
        """Returns only once the process has ended, even while another caller is ending it."""
        with anyio.CancelScope(shield=True):
            async with self._closing:
                await self._tasks.close()
                await self._resources.aclose()


def past_proxies(env: Mapping[str, str]) -> dict[str, str]:
    """The variables that keep the gate plugin's requests away from the user's proxy."""
    if not any(name.lower() in ("http_proxy", "all_proxy") for name in env):
        return {}
    direct = env.get("no_proxy") or env.get("NO_PROXY")
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{direct},127.0.0.1" if direct else "127.0.0.1")


async def _discard(output: AsyncIterator[bytes]) -> None:
    """Plugins can print, and a full pipe would stall the server."""
    async for _ in output:
        pass
