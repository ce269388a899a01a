"""Starts programs for an enclosed host, which asks through `client.py`.

A command must start in the hub's own namespaces: only from there can it join its session's cell, or use sudo.
"""

import array
import asyncio
import contextlib
import os
import secrets
import shutil
import signal
import socket
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import anyio
import psutil

from bridge.model.tasks import Job, TaskScope
from bridge.sandbox.host.client import AGAIN, CANNOT_START
from bridge.sandbox.masked_server import MaskResult, carry_answers
from bridge.sandbox.processes import RUN_MARK, ending_marked, start_process
from bridge.sandbox.sockets import listen_at

_PROGRAM_MARK = "BRIDGE_HOSTED"
_STREAMS = 3
_LONGEST_REQUEST = 1 << 24
_NOT_FOUND = 127
_DRAIN_SECONDS = 1
_SOL_LOCAL, _LOCAL_PEERPID = 0, 2
_NOT_INHERITED = getattr(socket, "MSG_CMSG_CLOEXEC", 0)


def script_line(name: str, folder: Path) -> list[str]:
    """Runs a copy of one of this package's scripts, since the workspace may be bridge's own checkout."""
    return [os.path.realpath(sys.executable), "-I", "-S", str(shutil.copy(Path(__file__).with_name(name), folder))]


@dataclass(frozen=True, slots=True)
class _Request:
    permit: str
    folder: str
    argv: list[str]
    env: dict[str, str]

    @classmethod
    def parse(cls, sent: bytes) -> "_Request":
        permit, folder, count, *rest = map(os.fsdecode, sent.split(b"\0"))
        env = dict(entry.split("=", 1) for entry in rest[int(count) :] if entry.find("=") > 0)
        return cls(permit, folder, rest[: int(count)], env)


class Spawner:
    def __init__(self, folder: Path, changing: asyncio.Lock, prefix: Callable[[str], Sequence[str]]) -> None:
        """`prefix` gives what goes before a hook or a server that starts in some folder, while `changing` is free."""
        self._folder = folder
        self._changing = changing
        self._prefix = prefix
        self._mark = secrets.token_hex(8)
        self._marks = {_PROGRAM_MARK: self._mark}
        self.host: int | None = None
        self._permits: set[str] = set()
        self._programs: set[int] = set()
        self._ended: set[int] = set()
        self._has_started_programs = False
        self._tasks = TaskScope()
        self.mask: MaskResult | None = None
        """For the answers of MCP servers, where the host serves one session."""
        self.client = script_line("client.py", folder)
        script_line("relay.py", folder)

    def start(self) -> None:
        listener = listen_at(self._folder / "socket")
        listener.setblocking(False)
        self._tasks.spawn(self._accept(listener))

    def serve_only(self, host: int, env: Mapping[str, str]) -> None:
        """Takes the host's process and environment. A host may not pass on the mark by which a crash is cleared up."""
        self.host = host
        self._marks |= {RUN_MARK: env[RUN_MARK]} if RUN_MARK in env else {}

    def permit(self) -> str:
        """Lets one command start outside the enclosure."""
        self._permits.add(permit := secrets.token_hex(16))
        return permit

    async def end_programs(self, others: Sequence[int], every: bool) -> bool:
        """Ends `others`, and with `every` all hooks and servers and what they left running. Whether any ran."""
        doomed = {*others, *(self._programs if every else ())}
        self._ended |= doomed & self._programs
        if doomed or (every and self._has_started_programs):
            await ending_marked(_PROGRAM_MARK, lambda mark: every and mark == self._mark, doomed)
        return bool(doomed)

    async def close(self) -> None:
        await self.end_programs((), every=True)
        await self._tasks.close()

    async def _accept(self, listener: socket.socket) -> None:
        with listener:
            while True:
                try:
                    client, _ = await asyncio.get_running_loop().sock_accept(listener)
                except OSError:  # The hub is out of descriptors, which passes.
                    await asyncio.sleep(0.1)
                else:
                    self._tasks.spawn(self._serve(client))

    async def _serve(self, client: socket.socket) -> None:
        streams: list[int] = []
        carrying: Job | None = None
        with client, contextlib.suppress(OSError, ValueError):
            try:
                request = await _receive(client, streams)
                if self.mask and not request.permit:
                    answers, its_output = os.pipe()
                    carrying = self._tasks.spawn(carry_answers(answers, streams[1], self.mask))
                    streams[1] = its_output
                process = await self._spawn(request, streams, client)
            finally:
                for stream in streams:  # The host waits for the end of the output.
                    os.close(stream)
            ending = b"%d" % process if isinstance(process, int) else await self._follow(process, client)
            if carrying:
                with anyio.move_on_after(_DRAIN_SECONDS):  # What the program left running can hold its output open.
                    await carrying.wait()
            client.send(ending)

    async def _spawn(
        self, request: _Request, streams: list[int], client: socket.socket
    ) -> asyncio.subprocess.Process | int:
        try:
            if not _descends_from(client, self.host):
                raise PermissionError("only the session's host may ask for that")
            if not request.permit:
                async with self._changing:
                    argv = [*self._prefix(request.folder), *request.argv]
                    process = await _process(argv, request.env | self._marks, request.folder, streams)
                    self._programs.add(process.pid)
                    self._has_started_programs = True
                    return process
            if request.permit not in self._permits:
                raise PermissionError("the gate has not allowed it")
            self._permits.remove(request.permit)
            return await _process(request.argv, request.env, request.folder, streams)
        except OSError as error:
            os.write(streams[2], f"[bridge] Not run: {error}\n".encode(errors="replace")[:1000])
            return _NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_START

    async def _follow(self, process: asyncio.subprocess.Process, client: socket.socket) -> bytes:
        try:
            async with anyio.create_task_group() as group:

                async def hung_up() -> None:
                    await anyio.wait_readable(client)
                    group.cancel_scope.cancel()

                group.start_soon(hung_up)
                await process.wait()
                group.cancel_scope.cancel()
        finally:
            if process.returncode is None:  # The host has ended the client, and meant the program.
                with anyio.CancelScope(shield=True):
                    await _end_group(process.pid)
                    await process.wait()
            self._programs.discard(process.pid)
        if process.pid in self._ended:
            self._ended.remove(process.pid)
            return AGAIN
        code = await process.wait()
        return b"%d" % (code if code >= 0 else 128 - code)


def _descends_from(client: socket.socket, ancestor: int | None) -> bool:
    """A server that may not write can find the socket of a session that may, since it sees the rest of the disk."""
    if sys.platform == "linux":
        pid = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)  # The first number of the three.
    else:
        pid = client.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
    with contextlib.suppress(psutil.Error):
        while pid and pid != ancestor:
            pid = psutil.Process(pid).ppid()
    return pid == ancestor


async def _receive(client: socket.socket, streams: list[int]) -> _Request:
    await anyio.wait_readable(client)
    numbers = array.array("i")
    length, rights, _, _ = client.recvmsg(4, socket.CMSG_LEN(_STREAMS * numbers.itemsize), _NOT_INHERITED)
    numbers.frombytes(b"".join(data for _, _, data in rights))
    streams += numbers
    size, sent = int.from_bytes(length, "big"), bytearray()
    if len(streams) != _STREAMS or size > _LONGEST_REQUEST:
        raise ValueError("not a request")
    while len(sent) < size:
        if not (chunk := await asyncio.get_running_loop().sock_recv(client, size - len(sent))):
            raise ValueError("the request broke off")
        sent += chunk
    return _Request.parse(bytes(sent))


async def _process(argv: list[str], env: dict[str, str], folder: str, streams: list[int]) -> asyncio.subprocess.Process:
    stdin, stdout, stderr = streams
    return await start_process(
        *argv, env=env, cwd=folder, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
    )


async def _end_group(leader: int) -> None:
    await ending_marked(_PROGRAM_MARK, lambda _: False, [leader])
    with contextlib.suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
