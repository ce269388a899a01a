"""Standing in for the mounts by which the hub gives a command its files, such as the proxy's certificates.

Their paths go into options that are split at spaces, and into a socket's address, which holds about 100 bytes. So they
get short, plain names in the system's temporary folder, and each mention of a mount point is changed to that.
"""

import hashlib
import os
import re
import secrets
import stat
import tempfile
from collections.abc import Mapping
from pathlib import Path

from bridge.model.textfiles import write_atomically
from bridge.sandbox.trees import remove_tree

_RECORD = "mount-points"
_LARGEST_SETTINGS = 1 << 16
_LONGEST_TEMPORARY = 60


class MountPoints:
    def __init__(self, own: Path) -> None:
        self._record = own / _RECORD
        temporary = os.path.realpath(tempfile.gettempdir())
        is_fit = len(temporary) <= _LONGEST_TEMPORARY and re.fullmatch(r"[\w/.-]+", temporary, re.ASCII)
        self._above = temporary if is_fit else os.path.realpath("/tmp")
        self.folder = ""

    def prepare(self) -> None:
        """The system clears out old temporary files. A name is never used twice, as another user could take it."""
        if not (self.folder and os.path.isdir(self.folder) and os.lstat(self.folder).st_uid == os.getuid()):
            self.folder = f"{self._above}/bridge-{secrets.token_hex(6)}"
            self._record.write_bytes(os.fsencode(self.folder))
            os.mkdir(self.folder, 0o700)

    def place(self, mounts: Mapping[str, str]) -> dict[str, str]:
        """Returns the path that stands in for each mount point. Blocks."""
        places = {}
        for point, source in mounts.items():
            places[point] = self._name_for(source) if os.path.isdir(source) else source
        for point, source in mounts.items():
            if os.path.isdir(source):
                _mirror(source, places[point], places)
        return places

    def link_to(self, path: str) -> str:
        if not os.path.lexists(name := self._name_for(path)):
            os.symlink(path, name)
        return name

    def _name_for(self, source: str) -> str:
        return f"{self.folder}/{hashlib.sha256(os.fsencode(source)).hexdigest()[:8]}"

    def remove(self) -> None:
        remove_left(self._record.parent)
        self.folder = ""


def remove_left(own: Path) -> None:
    """Also for the folder of a sandbox whose hub was killed."""
    if (record := own / _RECORD).exists():
        folder = Path(os.fsdecode(record.read_bytes()))
        if folder.name.startswith("bridge-") and folder.is_dir() and folder.lstat().st_uid == os.getuid():
            remove_tree(folder)
        record.unlink()


def moved(text: str, places: Mapping[str, str]) -> str:
    if not places:
        return text
    return re.sub("|".join(map(re.escape, sorted(places, key=len, reverse=True))), lambda at: places[at[0]], text)


def _mirror(source: str, mirror: str, places: Mapping[str, str]) -> None:
    """A file that names a mount point is copied. All others are linked, and so stay current."""
    os.makedirs(mirror, exist_ok=True)
    for entry in os.scandir(source):
        if os.path.islink(there := f"{mirror}/{entry.name}"):
            continue
        status = entry.stat(follow_symlinks=False)
        if os.path.isfile(there) and os.stat(there).st_mtime_ns > status.st_ctime_ns:
            continue
        is_small = stat.S_ISREG(status.st_mode) and status.st_size < _LARGEST_SETTINGS
        text = os.fsdecode(Path(entry).read_bytes()) if is_small else ""
        if stat.S_ISDIR(status.st_mode):
            if entry.name != "__pycache__":
                _mirror(entry.path, there, places)
        elif (changed := moved(text, places)) != text or os.path.lexists(there):
            write_atomically(Path(there), os.fsencode(changed), mode=stat.S_IMODE(status.st_mode))
        else:
            os.symlink(entry.path, there)
