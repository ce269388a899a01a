"""Copies of control files that the hub keeps: those that it set aside, and those that it may have to put back."""

import contextlib
import marshal
import os
import stat
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

from bridge.model.textfiles import write_atomically
from bridge.sandbox.control.supervisor import drafts
from bridge.sandbox.control.supervisor.kernel import O_PATH
from bridge.sandbox.control.supervisor.lookup import Spot

REMOVED = "removed"


@dataclass(frozen=True, slots=True)
class FileCopy:
    path: str
    content: bytes
    mode: int

    @classmethod
    def of(cls, path: str) -> "FileCopy | None":
        try:
            with _spot(path, make=False) as spot:
                return cls(path, *drafts.read(spot))
        except (FileNotFoundError, NotADirectoryError):
            return None

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    def place(self) -> None:
        with _spot(self.path, make=True) as spot:
            drafts.place(spot, self.content, self.mode)

    def remove(self) -> None:
        with _spot(self.path, make=False) as spot:
            os.unlink(spot.name, dir_fd=spot.folder)

    def save(self, file: Path, holder: str) -> None:
        """For the next start, should the hub crash before it has decided whether the file may stay away."""
        file.parent.mkdir(exist_ok=True)
        write_atomically(file, marshal.dumps((holder, *astuple(self))))


@contextlib.contextmanager
def _spot(path: str, make: bool) -> Iterator[Spot]:
    """Follows no link, since a command may have put one on the way."""
    *above, name = path.strip("/").split("/")
    folder = os.open("/", O_PATH)
    try:
        for each in above:
            if make and not Spot(folder, each).mode:
                os.mkdir(each, dir_fd=folder)
            folder, outer = Spot(folder, each).open(O_PATH | os.O_DIRECTORY), folder
            os.close(outer)
        yield Spot(folder, name)
    finally:
        os.close(folder)


def put_back_after_crash(sandbox_folder: Path) -> None:
    for file in sandbox_folder.glob(f"{REMOVED}/[!.]*"):
        with contextlib.suppress(OSError):
            holder, path, content, mode = marshal.loads(file.read_bytes())
            if os.path.isdir(holder) and not os.path.lexists(path):
                FileCopy(path, content, mode).place()
