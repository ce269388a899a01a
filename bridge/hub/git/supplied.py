"""The record of what a worktree is given besides its tracked files. It lies beside the worktree, where no agent writes.

`bridge/hub/checkouts/supplies/` does the copying. The record tells those copies from the session's work.
"""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from bridge.hub.git.differences import folders_above
from bridge.hub.git.stage import Stage, Unstaged
from bridge.model.textfiles import write_atomically
from bridge.model.worktrees import Worktree

REWRITTEN_LATER_NS = 2_000_000_000
"""A copy that was given the worktree's paths is dated this much after its original."""


class GivenSubmodule(BaseModel):
    git_folder: str
    commit: str
    since: int = 0
    """A file of its repository whose status has changed at this time or later is not as it was given."""

    def is_unused(self) -> bool:
        """A commit, a stash or staged content would have left an object."""
        files = (each for each in Path(self.git_folder).rglob("*") if not each.is_dir())
        return all(each.name in ("index", "config") or each.lstat().st_ctime_ns < self.since for each in files)


class Supplied(BaseModel):
    """Paths count from the worktree's top. Each is noted before it appears there."""

    source: str
    dependencies: dict[str, int] = {}
    """Folders. A file in one whose status has changed at that time or later is not as it was given."""
    originals: dict[str, str] = {}
    """The folder from which each of those was copied."""
    files: dict[str, tuple[int, int, int]] = {}
    submodules: dict[str, GivenSubmodule] = {}
    first_copied: int = 0
    """Set in a backup, since the copying after a restore comes later than the session's work."""

    @property
    def copied_until(self) -> int:
        """No session had worked in the worktree before this time."""
        return self.first_copied or max(self.dependencies.values(), default=0)

    def save(self, checkout: str) -> None:
        write_atomically(record_file(checkout), json.dumps(self.model_dump()))  # Any name fits.

    def is_untouched(self, root: Path, path: str) -> bool:
        try:
            return path in self.files and self.files[path] == fingerprint(root / path)
        except OSError:
            return False


def folder_of(checkout: str) -> Path:
    return Path(f"{checkout}.supplies")


def record_file(checkout: str) -> Path:
    return folder_of(checkout) / "record.json"


def fingerprint(file: Path) -> tuple[int, int, int]:
    status = file.lstat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def order(worktree: Worktree) -> None:
    """Notes that a new worktree is to get its origin's dependencies, included files and submodules."""
    folder_of(worktree.path).mkdir(mode=0o700, exist_ok=True)
    Supplied(source=worktree.origin).save(worktree.path)
    write_atomically(due_mark(worktree.path), worktree.model_dump_json())


def without_dependencies(files: Stage, unstaged: Unstaged) -> Unstaged:
    """Leaves out installed dependencies that nobody told git to ignore. As plain files they would name the original."""
    root, paths = files.git.cwd, unstaged.untracked
    places = {place for path in paths for place in (*folders_above(path), path)}
    found = {p for p in places if p.rpartition("/")[2] == "node_modules" or os.path.exists(f"{root}/{p}/pyvenv.cfg")}
    if found:
        found -= {folder for path in files.git.fields("ls-files", "-z") for folder in folders_above(path)}
    return replace(unstaged, untracked=[path for path in paths if found.isdisjoint((*folders_above(path), path))])


def ordered_for(checkout: str) -> Worktree:
    return Worktree.model_validate_json(due_mark(checkout).read_bytes())


def due_mark(checkout: str) -> Path:
    """It exists until all has been copied."""
    return folder_of(checkout) / "due"


def ahead_folder(checkout: str) -> Path:
    """It holds the copies that were made during the checkout, until they are given to the worktree."""
    return folder_of(checkout) / "ahead"


def stop_mark(checkout: str) -> Path:
    return folder_of(checkout) / "stop"


def read(checkout: str) -> Supplied | None:
    try:
        return Supplied.model_validate(json.loads(record_file(checkout).read_bytes()))
    except (OSError, ValueError):
        return None


def next_tick(checkout: str) -> int:
    """A time of the file system's coarse clock that parts what was written so far from what follows."""
    clock = folder_of(checkout) / "clock"
    clock.touch()
    before = clock.stat().st_ctime_ns
    while (now := clock.stat().st_ctime_ns) == before:
        time.sleep(0.002)
        clock.touch()
    return now


@contextlib.contextmanager
def locked(checkout: str) -> Iterator[None]:
    """Among threads and processes. Raises `FileNotFoundError` if there is no record."""
    descriptor = os.open(folder_of(checkout), os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def halted(checkout: str) -> Iterator[None]:
    """Breaks off a copy that is under way, and lets none begin."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(FileNotFoundError):
            if due_mark(checkout).exists():
                stop_mark(checkout).touch()
            stack.enter_context(locked(checkout))
        yield
