"""Relaying a command's output to the host."""

import os
import select

from bridge.sandbox.launcher import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_TAIL = 1 << 15
_SAMPLE_SECONDS = 0.05


def relay(pipes: dict[int, int], pid: int, *meanwhile: "Callable[[], None]") -> bytes:
    """Copies each pipe to its stream until the command has ended, and returns the end of what passed."""
    return relay_until(pipes, system.watch(pid), *meanwhile)


def relay_until(pipes: dict[int, int], ended: int, *meanwhile: "Callable[[], None]") -> bytes:
    """`ended` becomes readable when the command has."""
    tail, rounds_left = b"", 20
    while rounds_left:
        ready = select.select([*pipes, ended], [], [], _SAMPLE_SECONDS)[0]
        for each in meanwhile:
            each()
        if ready == [ended]:
            break
        rounds_left -= ended in ready  # a background process may never stop writing
        for pipe in set(ready) - {ended}:
            chunk = os.read(pipe, 1 << 16)
            tail = (tail + chunk)[-_TAIL:]
            if not chunk:
                del pipes[pipe]
            while chunk:
                select.select([], [pipes[pipe]], [])
                chunk = chunk[os.write(pipes[pipe], chunk[: select.PIPE_BUF]) :]
    return tail


def hand_on(pipe: int, stream: int) -> None:
    """For a background process that still has the pipe. When the host stops listening, its output is dropped."""
    # Not every Python's `posix_spawn` can start a session.
    if pid := os.fork():
        os.waitpid(pid, 0)  # the host may end this process group as soon as the launcher exits
        return
    try:
        os.setsid()
        actions = [(os.POSIX_SPAWN_DUP2, pipe, 0), (os.POSIX_SPAWN_DUP2, stream, 1), (os.POSIX_SPAWN_CLOSE, 2)]
        os.posix_spawn("/bin/sh", ["sh", "-c", "cat; exec cat >/dev/null"], {"PATH": os.defpath}, file_actions=actions)
    finally:
        os._exit(0)
