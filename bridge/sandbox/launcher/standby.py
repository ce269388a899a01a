"""Launchers that build a command's sandbox while the host is still on its way to the wrapper.

A resident process forks one for each order, so none waits for an interpreter. It leaves a shell waiting in the sandbox.
The wrapper writes its process id to one named pipe, and reads two lines from another: that the command has started, and
its exit status. If that pipe ends before the first line, nothing has run, and the wrapper starts a launcher of its own.
So whatever is in doubt here is settled by leaving.
"""

import _signal  # type: ignore[import-not-found]  # `signal` costs milliseconds more
import _socket
import _thread
import fcntl
import gc
import marshal
import os
import select

from bridge.sandbox.control.supervisor import serving  # noqa: F401  # Loaded here once, for every command.
from bridge.sandbox.launcher import causes, environment, system  # noqa: F401
from bridge.sandbox.launcher.caller import CallingWrapper, Unfit, circumstances
from bridge.sandbox.launcher.command import ConfinedCommand, layers_for
from bridge.sandbox.launcher.freshness import Freshness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_IDLE_SECONDS, _BUILD_SECONDS = 60, 30
_WAITING_SHELL = ["/bin/sh", "-c", ": </proc/self/fd/0 && echo && . /proc/self/fd/0"]
_SHELLS_OWN = frozenset(
    (
        *("IFS", "OPTIND", "PS1", "PS2", "PS4", "LINENO", "PPID", "UID", "EUID", "GROUPS", "RANDOM", "SRANDOM"),
        *("SECONDS", "EPOCHSECONDS", "EPOCHREALTIME", "SHELLOPTS", "HISTCMD", "FUNCNAME", "DIRSTACK", "PIPESTATUS"),
    )
)
_private: list[int] = []
"""Descriptors whose closing another process waits for, so that no child may keep them."""


def reside() -> "NoReturn":
    """Its input is a socket, on which the hub sends each order's file with the wrapper's two pipes."""
    hub = _socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)
    gc.freeze()  # A collection would make each fork copy every page.
    while select.select([hub], [], [], _IDLE_SECONDS)[0]:
        order_file, pipes = system.receive(hub)
        if not order_file:
            break
        if not os.fork():
            try:
                hub.close()
                _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
                with open(order_file, "rb") as file:
                    _stand_by(marshal.loads(file.read()), pipes)
            finally:
                os._exit(0)
        for pipe in pipes:
            os.close(pipe)
    os._exit(0)


def _close_private() -> None:
    while _private:
        os.close(_private.pop())


def _stand_by(order: "dict[str, Any]", pipes: list[int]) -> None:
    asked, answers = _private[:] = [fcntl.fcntl(pipe, fcntl.F_DUPFD_CLOEXEC, 16) for pipe in pipes]
    for pipe in pipes:
        os.close(pipe)
    os.register_at_fork(after_in_child=_close_private)
    _hold_as_mark(order["files"][1], order["ticket_descriptor"])
    standby = Standby(order)
    try:
        status = standby.run(asked, answers)
    finally:
        standby.dismiss()
    for descriptor in (1, 2, order["ticket_descriptor"]):
        os.close(descriptor)
    os.write(answers, b"%d\n" % status)


def _hold_as_mark(file: str, number: int) -> None:
    """A fork lacks the command's variables, so the hub knows it by this: first the order, and then the ticket."""
    if (opened := os.open(file, os.O_RDONLY)) != number:
        os.dup2(opened, number, inheritable=False)
        os.close(opened)


class Standby:
    def __init__(self, order: "dict[str, Any]") -> None:
        self._order = order
        self._built = built = order | {"cwd": "/", "files": [], "layered": layers_for(order, order["expected"])}
        self._confined = ConfinedCommand(built, under_host=False)
        self._freshness = Freshness(built)
        waiting, self._script = os.pipe()
        _private.append(self._script)
        os.dup2(waiting, 0)
        os.close(waiting)
        self._confined.enter(_WAITING_SHELL, {}, [1, 2], self._freshness.send)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._ended = system.watch(self._confined.pid)

    def run(self, asked: int, answers: int) -> int:
        """Raises unless the command is started."""
        order, confined, ours = self._order, self._confined, circumstances(os.getpid())
        first_pipe = next(iter(confined.pipes))
        if self._first_of(first_pipe, _BUILD_SECONDS) != b"\n":
            raise Unfit
        self._freshness.receive()
        if not select.select([asked], [], [], 0)[0]:
            self._freshness.holds("/")  # After a fork, code is several times as slow on its first run.
        wrapper = CallingWrapper(int(self._first_of(asked, order["standby_seconds"])), order["files"][0], ours)
        wrapper.take_place()
        env, withheld = environment.variables(order, wrapper.variables)
        env["PWD"] = cwd = env.pop(order["folder_variable"], "") or os.getcwd()
        time_limit, gauges = env.pop(order["time_variable"], ""), confined.gauges()
        argv = [environment.shell(order, wrapper.shell, wrapper.variables), "-c", wrapper.command]
        script = _script(argv, env, order["pass_env"], one_stream=os.path.sameopenfile(1, 2))
        if layers_for(order, wrapper.command) != self._built["layered"] or not self._freshness.holds(cwd):
            raise Unfit
        if select.select([self._ended, wrapper.ended], [], [], 0)[0]:
            raise Unfit
        _hold_as_mark(order["ticket"], order["ticket_descriptor"])
        os.unlink(order["files"][1])  # This fails if the hub has taken the order back.
        os.write(answers, b"\n")
        self._release(script)
        _thread.start_new_thread(_end_with, (wrapper.ended,))
        for path in (order["files"][0], *order["files"][2:]):
            system.remove(path)
        return confined.follow(wrapper.command, withheld, time_limit, gauges)

    def _first_of(self, pipe: int, seconds: float) -> bytes:
        """Empty if the sandbox ends first, or the time does."""
        return os.read(pipe, 64) if select.select([pipe, self._ended], [], [], seconds)[0] == [pipe] else b""

    def _release(self, script: bytes) -> None:
        _private.remove(self._script)
        try:
            with open(self._script, "wb") as pipe:
                pipe.write(script)
        except BrokenPipeError:
            return  # The shell has been ended, and its exit status will say so.

    def dismiss(self) -> None:
        """A shell that is still waiting gets nothing to run. One that does not leave ends with this process."""
        if self._script in _private:
            self._release(b"")
            select.select([self._ended], [], [], 1)


def _end_with(wrapper: int) -> None:
    """A host ends a command by ending its wrapper."""
    select.select([wrapper], [], [])
    os._exit(1)


def _quoted(word: str) -> str:
    return "'" + word.replace("'", "'\\''") + "'"


def _script(argv: list[str], env: dict[str, str], secret: list[str], one_stream: bool) -> bytes:
    """One group, of which the shell runs nothing until it has read all."""
    odd = [name for name in env if not (name.isascii() and name.isidentifier()) or _is_the_shells(name)]
    # `env` sets what a shell cannot. Other users can read its arguments, and it would take a shell's `=` for one more.
    if not env["PWD"].startswith("/") or (odd and ("=" in argv[0] or any(name in secret for name in odd))):
        raise Unfit
    if odd:
        if not os.access("/usr/bin/env", os.X_OK):
            raise Unfit
        argv = ["/usr/bin/env", "--", *(f"{name}={env[name]}" for name in odd), *argv]
    exports = " ".join(_quoted(f"{name}={value}") for name, value in env.items() if name not in odd)
    steps = (
        f"cd -P {_quoted(env['PWD'])} || exit",
        f"unset OLDPWD; export {exports} 2>/dev/null",
        f"exec {' '.join(map(_quoted, argv))} </dev/null{' 2>&1' * one_stream}",
    )
    return os.fsencode(f"{{ {'; '.join(steps)}; }}\n")


def _is_the_shells(name: str) -> bool:
    return name in _SHELLS_OWN or name.startswith("BASH")
