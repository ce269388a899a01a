"""The proof that a view which was built ahead shows the disk as one that was built now would."""

import marshal
import os

from bridge.sandbox.control.supervisor import kernel
from bridge.sandbox.launcher import entering, mounting, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FSCONFIG, _RECONFIGURE = 431, 7


def _status(path: str) -> tuple[int, int, int]:
    try:
        found = os.lstat(path)
    except OSError:
        return 0, 0, 0
    return found.st_dev, found.st_ino, found.st_ctime_ns


class Freshness:
    def __init__(self, order: "dict[str, Any]") -> None:
        """Comes before the view is built."""
        self._order, self._line = order, system.Courier()
        self._paths = {path for option in order["mounts"] for path in option[1:]}
        self._before = self._disk()
        self._root = -1
        self._overlays: list[int] = []
        self._mounts: dict[str, int | None] = {}

    def _disk(self) -> object:
        """A mount holds on to its file, so no other can get that one's number. Nothing holds a socket's."""
        sockets = {path: _status(path) for path in entering.outside_sockets(self._order)}
        return [_status(path)[:2] for path in self._paths], sockets

    def send(self, view: entering.BuiltView) -> None:
        """For the side that has built it."""
        if "/" not in view.trees:
            raise OSError("the kernel cannot build a view ahead")
        mounts = {path: tree and kernel.mount_of(tree) for path, tree in view.trees.items()}
        with open(table := kernel.memory_file(), "wb", closefd=False) as file:
            file.write(marshal.dumps(mounts))
        # Whoever holds a namespace last waits for its mounts to be taken down. That can come after the wrapper's end.
        namespace = os.open("/proc/self/ns/mnt", os.O_RDONLY)
        self._line.send([table, namespace, view.trees["/"] or -1, *view.overlays])
        os.close(table)

    def receive(self) -> None:
        table, _, self._root, *self._overlays = self._line.receive()
        self._mounts = marshal.loads(os.pread(table, os.fstat(table).st_size, 0))

    def holds(self, cwd: str) -> bool:
        """Whether each source is the file that it was, each mount is still at its path, and the view has `cwd`."""
        for overlay in self._overlays:  # This drops what it remembers of the files below it.
            system.call("syscall", _FSCONFIG, overlay, _RECONFIGURE, None, None, 0)
        return (
            self._disk() == self._before
            and all(self._mount_at(path) == mount for path, mount in self._mounts.items())
            and self._mount_at(f"{cwd}/.") is not None
        )

    def _mount_at(self, path: str) -> int | None:
        if (found := mounting.find(self._root, path)) is None:
            return None
        mount = kernel.mount_of(found)
        os.close(found)
        return mount
