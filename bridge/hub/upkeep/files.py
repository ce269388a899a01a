"""Measuring and removing what lies in the data folder. Commands can write in parts of it, so no link is followed."""

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from bridge.model.places import is_within
from bridge.model.sessions import Session

DAY_SECONDS = 86_400


class Extent(NamedTuple):
    bytes: int
    changed: float
    """The latest time at which anything in it was changed."""


def extent_of(*paths: Path) -> Extent:
    """Counts a file with several names once, as `du` does, and passes over what it cannot read. Blocks."""
    size, changed, linked, todo = 0, 0.0, set(), list(map(str, paths))
    while todo:
        with contextlib.suppress(OSError):
            status = os.lstat(path := todo.pop())
            if (status.st_dev, status.st_ino) in linked:
                continue
            size, changed = size + status.st_blocks * 512, max(changed, status.st_mtime)
            if stat.S_ISDIR(status.st_mode):
                todo += (f"{path}/{name}" for name in os.listdir(path))
            elif status.st_nlink > 1:
                linked.add((status.st_dev, status.st_ino))
    return Extent(size, changed)


def entries_of(folder: Path) -> list[Path]:
    return sorted(folder.iterdir()) if folder.is_dir() else []


def remove(*paths: Path) -> None:
    """Raises `OSError` if any part stays. Blocks."""
    from bridge.hub.git.removal import delete

    for path in paths:
        delete(path)
        if os.path.lexists(path):
            raise OSError(f"Some of {path} cannot be removed. Check who owns it.")


def users_of(folder: str | Path, sessions: Iterable[Session]) -> list[Session]:
    """Those that work in the folder or have a copy of it. A person can start a session anywhere."""

    def places(session: Session) -> tuple[str, ...]:
        is_open = session.worktree and session.worktree.state == "open"
        return session.cwd, *session.folders, *([session.worktree.origin] if session.worktree and is_open else [])

    return [each for each in sessions if any(is_within(place, str(folder)) for place in places(each))]
