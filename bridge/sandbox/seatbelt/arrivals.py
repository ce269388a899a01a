"""Finding the control files that Seatbelt cannot keep out, since it judges a folder's move by that one path.

A command can prepare a folder in $TMPDIR and move it into the workspace, or make a bare repository under any name.
"""

import contextlib
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from bridge.model.places import is_within
from bridge.sandbox.control.supervisor.layout import CONFIG, HOOK, POINTER, REF, Layout, holds_packages
from bridge.sandbox.seatbelt.freezing import is_bare

_NOT_WORTH_A_LOOK = ("objects", "refs", "logs", "lfs")

Stamp = tuple[int, int]
"""An inode and its time of change, which no program can set."""


@dataclass(frozen=True, slots=True)
class Sighting:
    folders: dict[str, Stamp]
    files: dict[str, tuple[Stamp, str, str]]
    """The control files, each with its kind and the folder whose it is."""

    @property
    def holders(self) -> set[str]:
        return {holder for _, _, holder in self.files.values()}


def _stamp(path: str) -> Stamp:
    status = os.lstat(path)
    return status.st_ino, status.st_ctime_ns


def open_up(folder: str, rights: int) -> None:
    """Or a command could shield what it brought by taking the owner's rights to its folder away."""
    status = os.lstat(folder)
    if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and ~status.st_mode & rights:
        os.chmod(folder, stat.S_IMODE(status.st_mode) | rights)


def sight(layout: Layout, before: Sighting | None = None) -> Sighting:
    """Blocks."""
    seen, folders = Sighting({}, {}), list(layout.roots)
    for folder in folders:
        if folder in seen.folders:
            continue
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            # The stamp comes first, so a move during the listing shows at the next look.
            seen.folders[folder] = _stamp(folder)
            if before and before.folders.get(folder) != seen.folders[folder]:
                open_up(folder, stat.S_IRUSR | stat.S_IXUSR)
            with os.scandir(folder) as listing:
                entries = list(listing)
            passed_over = _NOT_WORTH_A_LOOK if os.path.basename(folder) == ".git" else ()
            for entry in entries:
                with contextlib.suppress(OSError):
                    kind, holder = layout.kind(entry.path)
                    if not entry.is_dir(follow_symlinks=False):
                        if kind not in ("", REF):
                            seen.files[entry.path] = _stamp(entry.path), kind, holder
                    elif entry.name not in passed_over and (kind or not holds_packages(entry.name.lower())):
                        folders.append(entry.path)
    return seen


def arrivals(layout: Layout, before: Sighting, now: Sighting, pinned: Iterable[str]) -> list[str]:
    """The control files that a command can have brought in between two looks. Any other change was the person's.

    `pinned` are the holders that no command could move.
    """
    fixed = {str(each) for holder in (*pinned, *layout.roots) for each in (holder, *PurePosixPath(holder).parents)}

    def has_changed(folder: PurePosixPath) -> bool:
        """Up to this moment, since a move can fall between the looks at a folder and at its parent."""
        try:
            return before.folders.get(str(folder)) != _stamp(str(folder))
        except OSError:
            return True

    def may_have_moved(holder: str) -> bool:
        """A move changes the folder's stamp and its parent's, even if it is put back where it was."""
        way = (PurePosixPath(holder), *PurePosixPath(holder).parents)
        free = (each for each in way if str(each) not in fixed)
        return any(has_changed(each) and has_changed(each.parent) for each in free)

    found = []
    for path, (stamp, kind, holder) in now.files.items():
        if before.files.get(path, (None,))[0] == stamp:
            continue
        is_new_bare = kind in (CONFIG, HOOK, POINTER) and is_bare(layout, holder) and holder not in pinned
        if (is_new_bare or may_have_moved(holder)) and not any(is_within(path, each) for each in layout.frozen):
            found.append(path)
    return sorted(found)
