"""The browser's only way out: a SOCKS5 proxy. Redirects, frames, workers and WebSockets all have to ask it."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator
from pathlib import Path

from bridge.hub.tools.visual.files import FILES_HOST
from bridge.hub.tools.visual.servers import LOOPBACK_NAMES, Connect, Servers
from bridge.sandbox.ports import copy_stream

_NO_LOGIN = b"\x05\x00"
_CONNECTED = b"\x05\x00\x00\x01" + bytes(6)
_REFUSED = b"\x05\x02\x00\x01" + bytes(6)
_CONNECT = 1
_ADDRESSES = {1: (socket.AF_INET, 4), 4: (socket.AF_INET6, 16)}
_MAX_CONNECTIONS = 128


class Proxy:
    def __init__(self, servers: Servers, files: Connect | None) -> None:
        self.servers = servers
        self.files = files
        self._connections: set[asyncio.Task[object] | None] = set()

    def route(self, host: str, port: int) -> Connect | str:
        """The way there, or why there is none. No name is ever looked up."""
        if (host, port) == (FILES_HOST, 80):
            return self.files or "a server's page cannot load the workspace's files"
        if host in LOOPBACK_NAMES or host.endswith(".localhost"):
            return self.servers.reachable.get(port) or self.servers.refusal(port)
        return "the browser reaches only the session's own servers on localhost"

    @contextlib.asynccontextmanager
    async def served_at(self, socket_path: Path) -> AsyncIterator[None]:
        server = await asyncio.start_unix_server(self._join, socket_path)
        try:
            yield
        finally:
            server.close()
            self.cut()

    def cut(self) -> None:
        for connection in filter(None, self._connections):
            connection.cancel()

    async def before_routing(self, host: str) -> None:
        """A page that stays open outlasts the facts with which its proxy began."""

    async def _join(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.add(asyncio.current_task())
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            host, port = await _destination(reader, writer)
            await self.before_routing(host)
            route = self.route(host, port)
            if isinstance(route, str) or len(self._connections) > _MAX_CONNECTIONS:
                writer.write(_REFUSED)
            else:
                other_reader, other_writer = await route()
                with contextlib.closing(other_writer):
                    writer.write(_CONNECTED)
                    await asyncio.gather(copy_stream(reader, other_writer), copy_stream(other_reader, writer))
        self._connections.discard(asyncio.current_task())


async def _destination(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> tuple[str, int]:
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(_NO_LOGIN)
    _, command, _, kind = await reader.readexactly(4)
    if command != _CONNECT:
        raise ConnectionRefusedError
    if kind in _ADDRESSES:
        family, length = _ADDRESSES[kind]
        host = socket.inet_ntop(family, await reader.readexactly(length))
    else:
        host = (await reader.readexactly(ord(await reader.readexactly(1)))).decode(errors="replace")
    return host.strip("[]").lower(), int.from_bytes(await reader.readexactly(2))
