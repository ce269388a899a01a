"""One `opencode serve --stdio` process, which serves one directory and ends when its input does."""

import asyncio
import math
import re
import secrets
import time
from collections.abc import Callable, Mapping
from typing import Any

import aiohttp

from bridge.model.adapter import HostContext
from bridge.model.errors import HostError, Problem
from bridge.sandbox.host.enclosure import HostEnclosure
from bridge.sandbox.processes import Child
from bridge_adapters.common.lines import lines
from bridge_adapters.common.schema import Json, as_object, as_text
from bridge_adapters.opencode.http_server import START_SECONDS, HttpServer, ServerError, past_proxies

_LISTENING = re.compile(rb'"url":\s*"(http://127\.0\.0\.1:\d+)')


class SessionServer(HttpServer):
    def __init__(
        self,
        context: HostContext,
        directory: str,
        on_event: Callable[[str, Json], None],
        on_lost: Callable[[str], None],
    ) -> None:
        """`on_event` takes an event's type and data."""
        super().__init__(context, on_lost)
        self.directory = directory
        self._on_event = on_event

    async def start(self, env: Mapping[str, str], enclosure: HostEnclosure | None = None) -> None:
        """Nothing of the directory is loaded before the first request that concerns it."""
        password = secrets.token_urlsafe(24)
        argv = [self.context.executable, "serve", "--stdio", "--hostname", "127.0.0.1", "--port", "0"]
        env = {**env, **past_proxies(env), "OPENCODE_PASSWORD": password}
        child = await (enclosure.start_host if enclosure else Child.start)(argv, env, self.context.folder)
        self._resources.push_async_callback(child.end)
        try:
            async with asyncio.timeout(START_SECONDS):
                output = lines(child.stdout)
                while not (listening := _LISTENING.search(await anext(output))):
                    pass
                await self._attach(listening[1].decode(), password, output)
                self.version = as_text(as_object(await self._exchange("GET", "/api/info")).get("version"))
                await self._follow(child, "/api/event", "/api/info", self._unwrap)
        except (TimeoutError, aiohttp.ClientError, StopAsyncIteration):
            raise HostError(Problem.HOST_FAILED, f"OpenCode did not start. {await child.exit_report()}") from None

    def _unwrap(self, event: Json) -> None:
        self._on_event(as_text(event.get("type")), as_object(event.get("data")))

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, str] | None = None,
        seconds: float | None = 120,
    ) -> Any:
        """`path` is below `/api`. Most answers are wrapped in `data`, and this gives what is inside."""
        answer = await self.request_whole(method, path, body, query, seconds)
        return answer["data"] if isinstance(answer, dict) and "data" in answer else answer

    async def request_whole(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, str] | None = None,
        seconds: float | None = 120,
    ) -> Any:
        query = {"location[directory]": self.directory, **(query or {})}
        began = time.monotonic()
        while True:
            try:
                return await self._exchange(method, f"/api{path}", query, body, seconds)
            except ServerError as error:
                # OpenCode waits only five seconds for plugins that are loading, and npm can take minutes.
                if (method, error.status) != ("GET", 503) or time.monotonic() - began > (seconds or math.inf):
                    raise
            await asyncio.sleep(0.1)
