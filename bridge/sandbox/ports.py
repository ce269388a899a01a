"""Crossing between a cell's loopback and the machine's: its servers outwards, and granted services inwards."""

import asyncio
import contextlib
import errno
import functools
import itertools
import marshal
import re
import socket
import subprocess
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from pathlib import Path

from bridge.sandbox.cell import Cell
from bridge.sandbox.provision import Service

_LISTENING = "0A"
_IN_USE = re.compile(r"^TCP6?: inuse (\d+)", re.MULTILINE)
_SOCKETS_AT_ONCE = 16
_MAX_FORWARDS = 32
_LOOPBACK = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Ports:
    def __init__(
        self,
        cell: Cell,
        launcher: Sequence[str],
        on_forward: Callable[[int, int], None],
        outside: Callable[[int], int] | None,
    ) -> None:
        self._outside = outside
        self._cell = cell
        self._launcher = launcher
        self._on_forward = on_forward
        self._outwards: dict[int, asyncio.Server] = {}
        self._inwards: dict[int, asyncio.Server] = {}
        self._services: dict[int, asyncio.Server] = {}
        self._spare: dict[socket.AddressFamily, list[socket.socket]] = {family: [] for family in _LOOPBACK}
        self._connections: set[asyncio.Task[object] | None] = set()
        self._changing = asyncio.Lock()

    def listening(self) -> dict[int, socket.AddressFamily]:
        """The ports on which something in the cell listens, granted ones included."""
        ports: dict[int, socket.AddressFamily] = {}
        for table, family in (("tcp6", socket.AF_INET6), ("tcp", socket.AF_INET)):
            with contextlib.suppress(OSError):
                # The kernel takes milliseconds to list even an empty table, and none to count it.
                counted = _IN_USE.search(Path(f"/proc/{self._cell.pid}/net/sockstat{table[3:]}").read_text())
                hubs_own = [*self._inwards, *self._services] if family is socket.AF_INET else []
                if counted and int(counted[1]) == len(hubs_own):
                    ports |= dict.fromkeys(hubs_own, family)
                    continue
                # Listeners come first, and the rest is the slow part. So the table is read a row or two at a time.
                with open(f"/proc/{self._cell.pid}/net/{table}", "rb", buffering=256) as file:
                    rows = (row.decode().split() for row in itertools.islice(file, 1, None))
                    listeners = itertools.takewhile(lambda row: row[3] == _LISTENING, rows)
                    ports |= {int(row[1].rpartition(":")[2], 16): family for row in listeners}
        return ports

    async def forward(self, only: Collection[int] | None = None) -> None:
        """Makes the cell's servers reachable from the machine, by the wanted numbers where those are free.

        `only` limits the new forwards. One that exists lasts as long as its server, whoever asked for it.
        """
        async with self._changing:
            own = self.own
            for port in self._outwards.keys() - own:
                self._outwards.pop(port).close()
            for port in sorted((own if only is None else own.intersection(only)) - self._outwards.keys()):
                if self._outside and len(self._outwards) < _MAX_FORWARDS:
                    self._outwards[port] = await self._forward(port, await asyncio.to_thread(self._outside, port))
                    self._on_forward(port, self._outwards[port].sockets[0].getsockname()[1])

    @property
    def forwarded(self) -> frozenset[int]:
        """The machine's ports that lead into the cell."""
        return frozenset(self.forwards.values())

    @property
    def forwards(self) -> dict[int, int]:
        """The machine's port for each of the cell's that has one."""
        return {port: server.sockets[0].getsockname()[1] for port, server in self._outwards.items() if server.sockets}

    @property
    def own(self) -> frozenset[int]:
        """The ports of the cell's own servers."""
        return frozenset(self.listening().keys() - self._inwards.keys() - self._services.keys())

    @property
    def reachable(self) -> frozenset[int]:
        """The ports of the cell's own servers, and the granted ones."""
        return frozenset(self.listening().keys() - self._services.keys())

    @property
    def cell_pid(self) -> int:
        return self._cell.pid

    async def connect(self, port: int) -> Streams:
        family = self.listening().get(port, socket.AF_INET)
        while not self._spare[family]:
            self._spare[family] += await self._made_inside(family=int(family), count=_SOCKETS_AT_ONCE, listen=0)
        inner = self._spare[family].pop()
        try:
            await asyncio.get_running_loop().sock_connect(inner, (_LOOPBACK[family], port))
        except BaseException:
            inner.close()
            raise
        return await asyncio.open_connection(sock=inner)

    async def _forward(self, port: int, wanted: int) -> asyncio.Server:
        connect = functools.partial(self.connect, port)
        try:
            return await asyncio.start_server(self._joining(connect), "127.0.0.1", wanted)
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                raise
            return await asyncio.start_server(self._joining(connect), "127.0.0.1", 0)

    async def grant(self, ports: Collection[int]) -> None:
        """Makes just these ports of the machine's loopback reachable from the cell."""
        async with self._changing:
            for port in self._inwards.keys() - ports:
                self._inwards.pop(port).close()
            for port in set(ports) - self._inwards.keys():
                # None comes back while the session has a server of its own on that port.
                for listener in await self._made_inside(listen=port):
                    joining = self._joining(functools.partial(asyncio.open_connection, "localhost", port))
                    self._inwards[port] = await asyncio.start_server(joining, sock=listener)

    async def serve(self, services: Mapping[int, Service]) -> None:
        """Answers on these ports of the cell's loopback. A port keeps the service that it was first given."""
        async with self._changing:
            for port in services.keys() - self._services.keys():
                for listener in await self._made_inside(listen=port):
                    answer = self._tracked(services[port])
                    self._services[port] = await asyncio.start_server(answer, sock=listener, backlog=socket.SOMAXCONN)

    async def _made_inside(self, **order: int) -> list[socket.socket]:
        def make() -> list[socket.socket]:
            ours, theirs = socket.socketpair()
            with ours:
                with theirs:
                    given = marshal.dumps(self._cell.entry() | order)
                    argv = [*self._launcher, "sockets"]
                    quiet = subprocess.DEVNULL
                    subprocess.run(argv, input=given, stdout=theirs.fileno(), stderr=quiet, env={}, check=False)
                return [socket.socket(fileno=each) for each in socket.recv_fds(ours, 1, _SOCKETS_AT_ONCE)[1]]

        made = await asyncio.to_thread(make)
        if not made and not order["listen"]:
            raise ConnectionError("the sandbox has ended")
        for each in made:
            each.setblocking(False)
            each.set_inheritable(False)
        return made

    def _joining(self, connect: Callable[[], Awaitable[Streams]]) -> Service:
        async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            other_reader, other_writer = await connect()
            with contextlib.closing(other_writer):
                await asyncio.gather(copy_stream(reader, other_writer), copy_stream(other_reader, writer))

        return self._tracked(join)

    def _tracked(self, service: Service) -> Service:
        async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._connections.add(asyncio.current_task())
            with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.CancelledError):
                await service(reader, writer)
            self._connections.discard(asyncio.current_task())

        return answer

    def close(self) -> None:
        for server in (*self._outwards.values(), *self._inwards.values(), *self._services.values()):
            server.close()
        for connection in filter(None, self._connections):
            connection.cancel()
        for spare in self._spare.values():
            while spare:
                spare.pop().close()


async def copy_stream(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while chunk := await reader.read(1 << 16):
        writer.write(chunk)
        await writer.drain()
    writer.write_eof()
