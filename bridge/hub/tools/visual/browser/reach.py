"""What an open page can reach. That is worked out anew as it connects, since servers, grants and modes change."""

import asyncio
import functools
import time
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from bridge.hub.gate.commands import COMMAND_MARK
from bridge.hub.tools.base import Caller
from bridge.hub.tools.visual.files import FILES_HOST, Files
from bridge.hub.tools.visual.proxy import Proxy
from bridge.hub.tools.visual.servers import Servers, servers_for
from bridge.hub.tools.visual.targets import FileAccess, address_of, find_page
from bridge.model.errors import InvalidInput

_FRESH_SECONDS = 2
"""A look for servers reads every process of the machine, which is too slow for each connection."""


@dataclass(frozen=True, slots=True)
class Destination:
    url: str
    files: Files | None
    unconfined_port: int | None
    """The port of its server, if that runs outside the sandbox."""
    access: FileAccess

    @property
    def rights(self) -> tuple[bool, bool]:
        """A page must be gone before the browser takes on other rights than it was opened with."""
        return self.files is not None, self.unconfined_port is not None


async def destination_of(caller: Caller, target: str, before: Destination | None) -> Destination:
    access = FileAccess(caller)
    url, files = await find_page(caller, target, access)
    host, port = address_of(url)
    if files:
        return Destination(url, files, None, access)
    if (host, port) == (FILES_HOST, 80):  # Replies show a file by such an address.
        if before is None or before.files is None:
            raise InvalidInput(f"Cannot open {url}: give the file's path.")
        return Destination(url, before.files, None, before.access)
    servers = await servers_for(caller.live, caller.context.data, port)
    if isinstance(refusal := Proxy(servers, None).route(host, port), str):
        raise InvalidInput(f"Cannot open {url}: {refusal}.")
    return Destination(url, None, port if port in servers.unconfined else None, access)


class Reach(Proxy):
    def __init__(self, caller: Caller, marks: dict[str, str], files_socket: Path) -> None:
        super().__init__(Servers({}, {}, "no page is open"), None)
        self._live, self._data, self._mark = caller.live, caller.context.data, marks[COMMAND_MARK]
        self._to_files = functools.partial(asyncio.open_unix_connection, files_socket)
        self.destination: Destination | None = None
        self._looking = asyncio.Lock()
        self._basis: object = None
        self._looked = 0.0

    def go_to(self, destination: Destination) -> None:
        self.destination, self.files = destination, self._to_files if destination.files else None

    def expire(self) -> None:
        self._basis = None

    async def before_routing(self, host: str) -> None:
        if host != FILES_HOST:
            await self.look()

    async def look(self) -> None:
        async with self._looking:
            if time.monotonic() - self._looked > _FRESH_SECONDS:
                self.expire()
            while self._basis != (basis := self._present_basis()):
                self._live.commands.stand_by(self._mark)
                self.servers = await servers_for(self._live, self._data, basis[0])
                self._basis, self._looked = basis, time.monotonic()

    def _present_basis(self) -> tuple[int | None, object, object]:
        port = self.destination.unconfined_port if self.destination else None
        return port, self._live.state.mode, self._live.commands.granted_ports()

    async def respond(self, url_path: str) -> web.Response:
        if (destination := self.destination) is None or destination.files is None:
            return web.Response(status=403)
        await destination.access.refresh()  # A key or a rule may be newer than the page.
        return await destination.files.respond(url_path)
