"""Running the sandboxed server's commands outside it, where the hub's own sandbox for each can be set up.

The server gets a token for a command that the gate allowed. It has no say in the command, its folder or its variables.
"""

import asyncio
import contextlib
import os
import secrets
import shlex
import signal
from collections.abc import Mapping
from pathlib import Path

import anyio

from bridge.model.adapter import Launch
from bridge.model.tasks import TaskScope
from bridge.sandbox.processes import start_process
from bridge_adapters.opencode.programs import install_copier
from bridge_adapters.opencode.v1.racing import race


class OutputRelay:
    def __init__(self, env: Mapping[str, str], folder: Path) -> None:
        """`folder` is one that the server can read."""
        self._env = env
        self._client = folder / "relay"
        self._allowed: dict[str, tuple[str, str]] = {}
        self._server: asyncio.Server | None = None
        self._port = 0
        self._runs = TaskScope()

    async def start(self) -> None:
        install_copier(self._client, takes_arguments=False)
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self._port = self._server.sockets[0].getsockname()[1]

    def stand_in(self, launch: Launch, command: str, cwd: str) -> Launch:
        """What the server starts in place of `launch`. It works once."""
        token = secrets.token_hex(16)
        argv = [launch.wrapper, command] if launch.wrapper else ["bash", "-c", command]
        # The status comes in the stream, whose end a background process can put off for good.
        line = f"({launch.exports}exec {shlex.join([*launch.filter, *argv])}); printf '\\000%s %d\\n' {token} $?"
        self._allowed[token] = line, cwd
        return Launch({"BRIDGE_RELAY": f"{self._port} {token}"}, str(self._client))

    def withdraw(self) -> None:
        self._allowed.clear()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._runs.spawn(self._serve(reader, writer))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            try:
                if allowed := self._allowed.pop((await reader.readline()).decode().strip(), None):
                    await self._run(*allowed, reader, writer)
            except (OSError, ValueError) as error:
                writer.write(f"[bridge] Not run: {error}\n".encode(errors="replace"))

    async def _run(self, line: str, cwd: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        reading, writing = os.pipe()
        output = asyncio.StreamReader()
        pipe, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(output), os.fdopen(reading, "rb")
        )
        with contextlib.closing(pipe):
            with os.fdopen(writing, "wb") as stream:
                process = await start_process(
                    *("/bin/sh", "-c", line),
                    env={**self._env, "PWD": cwd},
                    cwd=cwd,
                    stdin=asyncio.subprocess.DEVNULL,
                    stdout=stream,
                    stderr=stream,
                    start_new_session=True,
                )
            # The client hangs up when it has the status, or when OpenCode ends it for a timeout or a stop.
            try:
                await race(lambda: _copy(output, writer), lambda: _hung_up(reader))
            finally:
                if process.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                with anyio.CancelScope(shield=True):
                    await process.wait()

    async def close(self) -> None:
        self.withdraw()
        if self._server:
            self._server.close()
        await self._runs.close()


async def _copy(output: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError):
        while chunk := await output.read(1 << 16):
            writer.write(chunk)
            await writer.drain()


async def _hung_up(reader: asyncio.StreamReader) -> None:
    with contextlib.suppress(OSError):
        await reader.read(1)
