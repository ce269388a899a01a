"""`WRAPPER COMMAND [SHELL]`, for a back end without namespaces.

    front            is what the host started, and exits with the shell's status
      └ keeper       relays the output, adopts what loses its parent, and lasts as long as any process of the command
          └ shell    behind the back end's prefix

It runs from a copy, out of the agent's reach. It imports as little as it can, since each command waits for it.
"""

import _signal  # type: ignore[import-not-found]  # `signal` costs milliseconds more
import fcntl
import marshal
import os
import select
import sys
import time

from bridge.sandbox.bare import renaming
from bridge.sandbox.launcher import environment, system
from bridge.sandbox.launcher.clock import CommandTimer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

CANNOT_START = 126
_SET_SUBREAPER = 36
_TICK_SECONDS, _GRACE_SECONDS = 0.05, 0.5
_LAST_READS = 20
"""After the shell has exited. A background process may never stop writing."""
_FIRST_TO_GO = 500


def launch(order_file: str) -> "NoReturn":
    front, (status, report) = os.getpid(), os.pipe()
    if os.fork():
        os.close(report)
        os._exit((os.read(status, 1) or bytes([128 + _signal.SIGKILL]))[0])
    os.close(status)
    try:
        Keeper(_take(order_file), front, report).run(sys.argv[1], "".join(sys.argv[2:3]))
    except Exception as error:
        os.write(report, bytes([_refuse(error)]))
    finally:
        _end_descendants()
        os._exit(0)


def _take(order_file: str) -> "dict[str, Any]":
    """One rename uses the order up and lists the keeper, so the hub always finds one of the two."""
    os.setsid()
    if sys.platform == "linux":
        system.call("prctl", _SET_SUBREAPER, 1, 0, 0, 0)
    order: dict[str, Any] = marshal.loads(system.read(order_file) or marshal.dumps({}))
    fcntl.flock(os.open(order_file, os.O_RDONLY), fcntl.LOCK_EX)  # The lock tells a live keeper from a reused id.
    os.rename(order_file, f"{order['keepers']}/{os.getpid()}")
    os.unlink(order["wrapper"])
    return order


def _refuse(error: Exception) -> int:
    os.write(2, f"[bridge] Not run: the sandbox could not be set up ({error}). Send the command again.\n".encode())
    return CANNOT_START


class Keeper:
    def __init__(self, order: "dict[str, Any]", front: int, report: int) -> None:
        self._order, self._front, self._report = order, front, report
        self._outputs: list[renaming.RenamingRelay] = []
        self._relays: dict[int, renaming.RenamingRelay] = {}
        self._shell, self._code = 0, -1

    def run(self, command: str, named_shell: str) -> None:
        order = self._order
        env, withheld = environment.variables(order)
        cwd = env.pop(order["folder_variable"], "") or os.getcwd()
        time_limit = env.pop(order["time_variable"], "")
        argv = [*order["prefix"], environment.shell(order, named_shell), "-c", command]
        if order["copy"]:
            argv[-1], cwd = renaming.into_the_copy(order["copy"], command, cwd, env)
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        _signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        _signal.signal(_signal.SIGCHLD, lambda *_: None)
        _signal.signal(_signal.SIGTERM, lambda *_: self._end())
        self._start(argv, env, cwd)
        clock = CommandTimer(time_limit, self._shell)
        while self._reap() and self._code < 0:
            self._relay([woken], _TICK_SECONDS)
            clock.tick()
            if clock.notes():
                _end_descendants(self._shell)
                self._code = 128 + _signal.SIGKILL
            if os.getppid() != self._front:  # The host has ended the command.
                _end_descendants(self._shell)
                return
        for _ in range(_LAST_READS):
            self._relay([], 0)
        self._explain([*clock.notes(), *self._refusals(cwd), *self._withheld(withheld, command)])
        os.write(self._report, bytes([self._code]))
        while self._reap():
            self._relay([woken], _TICK_SECONDS if any(each.held for each in self._relays.values()) else 1)
        for _ in range(_LAST_READS):
            self._relay([], 0)

    def _start(self, argv: list[str], env: dict[str, str], cwd: str) -> None:
        # One pipe where the host has one stream, to keep the order of lines.
        streams = [1] if os.path.sameopenfile(1, 2) else [1, 2]
        pipes = {stream: os.pipe() for stream in streams}
        self._shell = os.fork()
        if not self._shell:
            try:
                os.setpgid(0, 0)
                os.dup2(pipes[1][1], 1)
                os.dup2(pipes[streams[-1]][1], 2)
                os.chdir(cwd)
                _bound(self._order)
                for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
                    _signal.signal(ignored_by_python, _signal.SIG_DFL)
                os.execve(argv[0], argv, env)
            except Exception as error:
                os._exit(_refuse(error))
        os.chdir("/")
        prefixes = self._order["copy"].get("prefixes", ())
        for stream, (reading, writing) in pipes.items():
            os.close(writing)
            self._relays[reading] = renaming.RenamingRelay(stream, prefixes)
        self._outputs = list(self._relays.values())

    def _relay(self, also: list[int], seconds: float) -> None:
        ready = select.select([*self._relays, *also], [], [], seconds)[0]
        for relay in () if ready else self._relays.values():
            relay.flush()
        for pipe in ready:
            chunk = os.read(pipe, 1 << 16)
            if pipe in self._relays and chunk:
                self._relays[pipe].write(chunk)
            elif pipe in self._relays:
                self._relays.pop(pipe).flush()
        if self._code >= 0 and also and not self._relays:  # The host waits for the end of its streams.
            for stream in (1, 2):
                os.dup2(nowhere := os.open(os.devnull, os.O_WRONLY), stream)
                os.close(nowhere)

    def _reap(self) -> bool:
        """Whether any process of the command is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._shell and self._code < 0:
                    code = os.waitstatus_to_exitcode(ended[1])
                    self._code = code if code >= 0 else 128 - code
        except ChildProcessError:
            return sys.platform != "linux" and _signal_group(self._shell, 0)
        return True

    def _end(self) -> None:
        """The hub signals all of the command's processes at once, and some put things in order first."""
        if not self._shell:
            os._exit(0)
        _signal_group(self._shell, _signal.SIGTERM)
        deadline = time.monotonic() + _GRACE_SECONDS
        while self._reap() and time.monotonic() < deadline:
            time.sleep(0.01)
        _end_descendants(self._shell)
        self._code = self._code if self._code >= 0 else 128 + _signal.SIGKILL

    def _withheld(self, names: list[str], command: str) -> list[str]:
        """Reading a variable is no system call, so its name is all there is to go by."""
        said = self._tail() if self._code and not self._order["only_reads"] else ""
        words = set("".join(each if each.isalnum() or each == "_" else " " for each in said).split())
        used = [name for name in names if name in words or f"${name}" in command or f"${{{name}" in command]
        sentence = f"The sandbox withheld {', '.join(used[:5])}, which is set outside it and looks like a secret."
        return [f"{sentence} {self._order['steps']['variable']}"] if used else []

    def _refusals(self, cwd: str) -> list[str]:
        if not (self._code and self._order["unwitnessed"]):
            return []
        from bridge.sandbox.seatbelt.notes import notes

        return notes({**self._order, "paths": self._order["unwitnessed"]}, self._tail(), cwd)

    def _tail(self) -> str:
        return os.fsdecode(b"".join(each.tail for each in self._outputs))

    def _explain(self, notes: list[str]) -> None:
        files = (system.read(path).decode(errors="replace") for path in self._order["notes"])
        notes += (line for text in files for line in text.splitlines())
        for relay in self._outputs:
            relay.flush()
        if notes:
            text = "".join(f"\n[bridge] {note}" for note in dict.fromkeys(notes)) + "\n"
            renaming.RenamingRelay(2, ()).write(os.fsencode(text))


def _bound(order: "dict[str, Any]") -> None:
    for members in order["cgroups"]:
        system.write(members, "0")
    if sys.platform != "linux":
        return
    if int(system.read("/proc/self/oom_score_adj") or _FIRST_TO_GO) < _FIRST_TO_GO:
        system.write("/proc/self/oom_score_adj", str(_FIRST_TO_GO))
    import resource

    # The kernel counts all of the user's threads, so this only stops a fork bomb until the hub has measured it.
    most = order["processes"] + int(system.read("/proc/loadavg").split()[3].partition(b"/")[2])
    limits = resource.getrlimit(resource.RLIMIT_NPROC)
    soft, hard = (most if each == resource.RLIM_INFINITY else min(each, most) for each in limits)
    resource.setrlimit(resource.RLIMIT_NPROC, (soft, hard))


def _signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except OSError:
        return False
    return True


def _end_descendants(group: int = 0) -> None:
    """As each child dies, its own children become this process's. So none can slip away by forking."""
    if group:
        _signal_group(group, _signal.SIGKILL)
    own = b"%d" % os.getpid()
    try:
        while sys.platform == "linux":
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            for pid in filter(str.isdigit, os.listdir("/proc")):
                fields = system.read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
                if fields[1:2] == [own]:
                    if fields[2] != own:
                        _signal_group(int(fields[2]), _signal.SIGKILL)
                    os.kill(int(pid), _signal.SIGKILL)
            time.sleep(0.002)
    except ChildProcessError:
        return
