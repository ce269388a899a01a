"""Every process of the machine, with its parent and its marks. All of it blocks.

Many sessions end their processes at once when the hub closes, so callers that wait together share one reading.
"""

import contextlib
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass

import psutil

from bridge.model.adapter import TICKET_DESCRIPTOR

UNREADABLE = (psutil.Error, OSError, SystemError)
"""On macOS, psutil can raise `SystemError` for a process that is exiting or is not the user's."""
_PARENT, _STARTED = 1, 19
"""Among the fields that follow the name in /proc/PID/stat."""


@dataclass(frozen=True, slots=True)
class ProcessRow:
    pid: int
    parent: int
    started: bytes | float
    """It tells the process from a later one with the same id."""
    ticket: str
    variables: bytes
    """Each has a NUL before it."""

    def marks(self, name: str) -> tuple[str, str]:
        """The name of a launch's ticket, and the variable: a shell does not show a variable that it has set itself."""
        start = b"\0" + name.encode() + b"="
        at = self.variables.rfind(start)
        return self.ticket, os.fsdecode(self.variables[at + len(start) :].partition(b"\0")[0]) if at >= 0 else ""

    def process(self) -> psutil.Process | None:
        """None if it has ended since."""
        with contextlib.suppress(*UNREADABLE):
            process = psutil.Process(self.pid)
            return process if _origin(self.pid)[1] == self.started else None
        return None


def _read(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return b"".join(iter(lambda: os.read(descriptor, 1 << 16), b""))
    finally:
        os.close(descriptor)


def _origin(pid: int) -> tuple[int, bytes | float]:
    if not psutil.LINUX:  # There psutil would take five times as long.
        return (process := psutil.Process(pid)).ppid(), process.create_time()
    fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
    if len(fields) <= _STARTED:
        raise ProcessLookupError(pid)
    return int(fields[_PARENT]), fields[_STARTED]


def _ticket(pid: int) -> str:
    with contextlib.suppress(*UNREADABLE):
        if psutil.LINUX:
            return os.readlink(f"/proc/{pid}/fd/{TICKET_DESCRIPTOR}").rpartition("/")[2]
        files = psutil.Process(pid).open_files()
        return next((os.path.basename(file.path) for file in files if file.fd == TICKET_DESCRIPTOR), "")
    return ""


def _variables(pid: int) -> bytes:
    with contextlib.suppress(*UNREADABLE):
        if psutil.LINUX:
            return b"\0" + _read(f"/proc/{pid}/environ")
        return b"".join(os.fsencode(f"\0{name}={value}") for name, value in psutil.Process(pid).environ().items())
    return b""


def _rows() -> Iterator[ProcessRow]:
    for pid in psutil.pids():
        with contextlib.suppress(*UNREADABLE):
            yield ProcessRow(pid, *_origin(pid), _ticket(pid), _variables(pid))


class _Readings:
    def __init__(self) -> None:
        self._joining, self._reading = threading.Lock(), threading.Lock()
        self._next: list[list[ProcessRow]] = []

    def take(self) -> list[ProcessRow]:
        """The reading begins after this call does, so it lacks no process that had started by then."""
        with self._joining:
            shared = self._next
        with self._reading:
            if not shared:
                with self._joining:
                    self._next = []
                shared.append(list(_rows()))
        return shared[0]


process_table = _Readings().take
