"""A wrapper that has asked for its command. It is a shell script, so all but its process id is read from /proc."""

import os
import stat

from bridge.sandbox.launcher import environment, system

_INPUT, _OUTPUT, _ERRORS = 6, 5, 2
"""Where the wrapper holds its streams. It redirects the first two while it asks and waits."""
_INHERITED = (b"Umask:", b"Uid:", b"Gid:", b"Groups:", b"Cap", b"NoNewPrivs:", b"Seccomp", b"Cpus_allowed:")


class Unfit(Exception):
    """The sandbox that stands by is not what this command would get from a launcher of its own."""


def circumstances(pid: int) -> object:
    """What a process hands down to its children. An enclosed host's namespaces differ, so it cannot use a wrapper."""
    status = [line for line in system.read(f"/proc/{pid}/status").splitlines() if line.startswith(_INHERITED)]
    spaces = [os.readlink(f"/proc/{pid}/ns/{kind}") for kind in ("user", "mnt", "pid", "net")]
    return status, spaces, system.read(f"/proc/{pid}/limits"), os.getpriority(os.PRIO_PROCESS, pid)


class CallingWrapper:
    def __init__(self, pid: int, path: str, expected: object) -> None:
        """Raises unless the process runs the wrapper at `path`, in the `expected` circumstances and with no input."""
        self.ended = system.watch(pid)
        self._folder = f"/proc/{pid}"
        words = os.fsdecode(system.read(f"{self._folder}/cmdline")).split("\0")[1:-1]
        if len(words) < 2 or words[0] != path or circumstances(pid) != expected:
            raise Unfit
        if not os.path.samefile(f"{self._folder}/fd/{_INPUT}", os.devnull):
            raise Unfit
        self.command, self.shell = words[1], "".join(words[2:3])
        self.variables = environment.of_process(str(pid))

    def take_place(self) -> None:
        """Gives this process its folder and its output."""
        os.chdir(f"{self._folder}/cwd")
        for ours, theirs in ((1, _OUTPUT), (2, _ERRORS)):
            os.dup2(opened := self._reopen(theirs), ours)
            os.close(opened)

    def _reopen(self, number: int) -> int:
        """Taking a copy would need the right to trace it, which most systems give only to its ancestors."""
        path = f"{self._folder}/fd/{number}"
        flags = int(system.read(f"{self._folder}/fdinfo/{number}").partition(b"flags:")[2].split()[0], 8)
        # A file that is opened again has a position of its own, unless both sides append.
        if not (stat.S_ISFIFO(os.stat(path).st_mode) or flags & os.O_APPEND or os.path.samefile(path, os.devnull)):
            raise Unfit
        if flags & os.O_ACCMODE == os.O_RDONLY:
            raise Unfit
        opened = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY)
        os.set_blocking(opened, True)
        return opened
