"""The hub's side of a session's resident launcher, which `launcher/standby.py` describes."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path

from bridge.sandbox.processes import start_process


class ResidentLauncher:
    def __init__(self, errand: Sequence[str], env: Mapping[str, str]) -> None:
        self._errand, self._env = errand, env
        self._running: tuple[asyncio.subprocess.Process, socket.socket] | None = None

    async def start(self) -> None:
        """Does not wait until it is ready. It leaves by itself when it has had no order for a while."""
        if self._running and self._running[0].returncode is None:
            return
        await self.end()
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with contextlib.ExitStack() as unless_started, theirs:
            unless_started.enter_context(ours).setblocking(False)
            streams = {"stdin": theirs, "stdout": asyncio.subprocess.DEVNULL, "stderr": asyncio.subprocess.DEVNULL}
            argv = [*self._errand, "resident"]
            process = await start_process(*argv, env=self._env, cwd="/", start_new_session=True, **streams)
            self._running = process, ours
            unless_started.pop_all()

    def prepare(self, order: Path, pipes: Sequence[Path]) -> None:
        """The pipes are open from here on, so the wrapper can ask at once. If this fails, it finds them closed."""
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            ends = []
            for pipe in pipes:
                os.mkfifo(pipe, 0o600)
                ends.append(os.open(pipe, os.O_RDWR))
                stack.callback(os.close, ends[-1])
            if self._running:
                socket.send_fds(self._running[1], [os.fsencode(order)], ends)

    async def end(self) -> None:
        """The launchers that it has forked end with their commands."""
        if running := self._running:
            self._running = None
            running[1].close()
            if running[0].returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    running[0].kill()
                await running[0].wait()
