"""A session's part of the machine's loopback: its commands' servers, and the ports on which the hub answers them."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Callable, Collection, Iterable

import psutil

from bridge.sandbox import census
from bridge.sandbox.bare.keepers import Keepers
from bridge.sandbox.ports import Streams
from bridge.sandbox.process_table import UNREADABLE
from bridge.sandbox.provision import Service

_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class SharedLoopback:
    cell_pid = None

    def __init__(self, keepers: Keepers, on_server: Callable[[int], None]) -> None:
        self._keepers, self._on_server = keepers, on_server
        self.granted: tuple[int, ...] = ()
        self._told: set[int] = set()
        self._services: dict[object, asyncio.Server] = {}
        self._connections: set[asyncio.Task[object] | None] = set()

    def listening(self) -> dict[int, str]:
        """The address of each port on which one of the session's processes listens."""
        return servers_among(self._keepers.processes())

    async def forward(self, only: Collection[int] | None = None) -> None:
        """A server is on the machine's loopback already, so this only tells of it."""
        own = (await asyncio.to_thread(self.listening)).keys()
        new = (own if only is None else own & only) - self._told
        self._told = (own & self._told) | new
        for port in sorted(new):
            self._on_server(port)

    @property
    def own(self) -> frozenset[int]:
        return frozenset(self.listening())

    @property
    def forwarded(self) -> frozenset[int]:
        return self.own

    @property
    def forwards(self) -> dict[int, int]:
        return {port: port for port in self.own}

    @property
    def reachable(self) -> frozenset[int]:
        return self.own.union(self.granted)

    async def connect(self, port: int) -> Streams:
        """Once a server has gone, its port can be any program's."""
        address = (await asyncio.to_thread(self.listening)).get(port)
        if address is None and port not in self.granted:
            raise ConnectionRefusedError(f"no command of the session listens on port {port}")
        return await asyncio.open_connection(address or "localhost", port)

    async def answer(self, owner: object, service: Service) -> int:
        """Returns the port of the owner's service, which lasts until the commands are ended.

        Every program on the machine can reach it, so the service must ask who its client is.
        """

        async def tracked(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._connections.add(asyncio.current_task())
            with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.CancelledError):
                await service(reader, writer)
            self._connections.discard(asyncio.current_task())

        if owner not in self._services:
            self._services[owner] = await asyncio.start_server(tracked, "127.0.0.1", 0, backlog=socket.SOMAXCONN)
        return int(self._services[owner].sockets[0].getsockname()[1])

    @property
    def hubs_own(self) -> list[int]:
        return [server.sockets[0].getsockname()[1] for server in self._services.values()]

    def marks_in(self, mount: str) -> set[int]:
        """The inodes of the files at `mount` of the commands that still have a process. Blocks."""
        return {marks[mount] for marks in self._keepers.alive().values() if mount in marks}

    def mark_behind(self, mount: str, client_port: int, server_port: int) -> int | None:
        """That of the command which holds the client's end of a connection. Blocks."""
        keepers, ends = self._keepers.alive(), (client_port, server_port)
        holders = {
            keepers.get(keeper, {}).get(mount)
            for keeper, family in self._keepers.families().items()
            if any(each.raddr and (each.laddr.port, each.raddr.port) == ends for each in connections_of(family))
        }
        return holders.pop() if len(holders) == 1 else None

    def close(self) -> None:
        while self._services:
            self._services.popitem()[1].close()
        for connection in filter(None, self._connections):
            connection.cancel()
        self._told.clear()


def servers_among(processes: list[psutil.Process]) -> dict[int, str]:
    if psutil.LINUX and processes:  # psutil reads the machine's whole table of sockets for each process.
        sockets = census.listening_sockets(os.getpid())
        processes = [each for each in processes if census.ports_among(sockets, [each])]
    listeners = (each.laddr for each in connections_of(processes) if each.status == psutil.CONN_LISTEN)
    return {each.port: _ANY_ADDRESS.get(each.ip, each.ip).removeprefix("::ffff:") for each in listeners}


def connections_of(processes: Iterable[psutil.Process]) -> "list[psutil._ntuples.pconn]":
    found = []
    for process in processes:
        with contextlib.suppress(*UNREADABLE):
            found += process.net_connections("tcp")
    return found
