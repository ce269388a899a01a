"""Which processes, terminals and sockets are the session's own.

Each supervisor keeps a file in one folder. Its name is the supervisor's id and start time, and its lines are the
sockets that the command has bound. The session's processes are the supervisors' descendants.
"""

import os

from bridge.sandbox.launcher import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_PARENT, _GROUP, _STARTED = 1, 2, 19
_TRIES = 3
"""A parent can end while its line is followed, and its children then have another."""


def _status(process: int) -> list[bytes]:
    """Empty if it has ended. It takes a thread's id too."""
    return system.read(f"/proc/{process}/stat").rpartition(b")")[2].split()


def _listed(folder: str) -> list[int]:
    try:
        return [int(name) for name in os.listdir(folder) if name.isdigit()]
    except OSError:
        return []


def link_of(process: int, descriptor: int) -> str:
    try:
        return os.readlink(f"/proc/{process}/fd/{descriptor}")
    except OSError:
        return ""


class SessionFamily:
    def __init__(self, folder: str, is_open: bool) -> None:
        """A command that has left the sandbox is not listed, or confined ones could have its servers act for them."""
        self._folder, self._id = folder, os.getpid()
        self._name = f"{'open-' if is_open else ''}{self._id}-{int(_status(self._id)[_STARTED])}"
        self._file = os.open(f"{folder}/{self._name}", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def leave(self) -> None:
        os.unlink(f"{self._folder}/{self._name}")

    def has(self, process: int) -> bool:
        for _ in range(_TRIES):
            status = _status(process)
            while status:
                if (parent := int(status[_PARENT])) in (0, self._id):
                    return parent != 0
                status = _status(parent)
                if status and os.path.exists(f"{self._folder}/{parent}-{int(status[_STARTED])}"):
                    return True
        return False

    def members_of(self, group: int) -> list[int]:
        return [each for each in _listed("/proc") if (status := _status(each)) and int(status[_GROUP]) == group]

    def open_files(self) -> "Iterator[tuple[int, int, str]]":
        """Each process of this command, a descriptor of it, and what that holds."""
        children: dict[int, list[int]] = {}
        for each in _listed("/proc"):
            if status := _status(each):
                children.setdefault(int(status[_PARENT]), []).append(each)
        left = children.pop(self._id, [])
        while left:
            left += children.pop(process := left.pop(), [])
            yield from ((process, number, link_of(process, number)) for number in _listed(f"/proc/{process}/fd"))

    def has_terminal(self, number: str) -> bool:
        """Numbers are used again, so only one whose other side the command holds right now is its own."""
        sides = (f"/proc/{process}/fdinfo/{each}" for process, each, link in self.open_files() if link[-5:] == "/ptmx")
        return any(f"tty-index:\t{number}\n".encode() in system.read(side) for side in sides)

    def add_socket(self, address: str, inode: int) -> None:
        os.write(self._file, f"{address} {inode}\n".encode())

    def sockets_at(self, address: str, of_any_command: bool) -> set[int]:
        """The inodes of those that were ever bound there."""
        names = os.listdir(self._folder) if of_any_command else [self._name]
        rows = (row.split() for name in names for row in system.read(f"{self._folder}/{name}").splitlines())
        return {int(row[1]) for row in rows if len(row) == 2 and row[0] == address.encode()}
