"""A preview's connections to the session's servers."""

import abc
import asyncio
import contextlib
import socket
import time
from collections.abc import Iterator
from typing import Any

import httpcore

from bridge.hub.hub import Hub
from bridge.hub.tools.visual.servers import Servers
from bridge.model.modes import Mode
from bridge.sandbox.ports import Streams

WATCH_SECONDS = 2
_FRESH_SECONDS = 2
_RETRY_SECONDS = 0.2


class Unreachable(Exception):
    """Its words are for the person."""


class PreviewServers(httpcore.AsyncNetworkBackend, abc.ABC):
    """The servers that one preview may reach."""

    def __init__(self) -> None:
        # Node closes an idle connection after 5 s, and a request that met that would be lost.
        self.pool = httpcore.AsyncConnectionPool(max_connections=None, keepalive_expiry=2, network_backend=self)

    @abc.abstractmethod
    async def is_granted(self, port: int) -> bool:
        """Whether the port is one that can be taken back while it is in use. Raises if it cannot be reached."""

    @abc.abstractmethod
    async def connect(self, port: int) -> Streams: ...

    async def close(self) -> None:
        await self.pool.aclose()

    async def socket_to(self, port: int) -> socket.socket:
        _, writer = await self.connect(port)
        with contextlib.closing(writer):
            own: socket.socket = writer.get_extra_info("socket").dup()
            return own

    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.AsyncNetworkStream:
        with _as_network_error():
            return _ServerStream(*await self.connect(port))


class SessionServers(PreviewServers):
    def __init__(self, hub: Hub, session: str, page_port: int | None) -> None:
        """`page_port` is given for a page from outside the sandbox, which may reach the other servers there."""
        super().__init__()
        self._hub = hub
        self._session = session
        self._page_port = page_port
        self._known: tuple[object, float, Servers] | None = None
        self._looking = asyncio.Lock()

    async def check(self, port: int) -> Servers:
        """Raises unless the session could reach this port. A page's hundreds of modules share one look at it."""
        async with self._looking:
            state = self._hub.session(self._session)
            rights, since, servers = self._known or (None, 0, None)
            lifetime = _FRESH_SECONDS if servers and port in servers.reachable else _RETRY_SECONDS
            if not servers or rights != (state.mode, state.ports) or time.monotonic() - since > lifetime:
                servers = await self._hub.servers(self._session, self._page_port)
                self._known = (state.mode, state.ports), time.monotonic(), servers
        if port not in servers.reachable:
            raise Unreachable(why_not(servers, port, state.mode))
        return servers

    async def is_granted(self, port: int) -> bool:
        return port not in (await self.check(port)).own

    async def connect(self, port: int) -> Streams:
        return await (await self.check(port)).reachable[port]()


def why_not(servers: Servers, port: int, mode: Mode) -> str:
    if mode is Mode.READ_ONLY:
        return "A read-only session has no servers to preview."
    if port in servers.refusals:
        return f"Port {port} cannot be shown: {servers.refusals[port]}."
    return f"No server of this session listens on port {port}."


@contextlib.contextmanager
def _as_network_error(kind: type[httpcore.NetworkError] = httpcore.ReadError) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise kind(error) from error


class _ServerStream(httpcore.AsyncNetworkStream):
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with _as_network_error():
            return await self._reader.read(max_bytes)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        with _as_network_error(httpcore.WriteError):
            self._writer.write(buffer)
            await self._writer.drain()

    async def aclose(self) -> None:
        self._writer.close()

    def get_extra_info(self, info: str) -> bool | None:
        """The pool drops an idle connection that is readable, since its server has closed it."""
        return self._reader.at_eof() or self._writer.is_closing() if info == "is_readable" else None
