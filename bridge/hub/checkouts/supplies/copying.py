"""Copying files so that nothing in the copy leads back to the original.

An agent can be at work in the source. So each name is opened from its folder's descriptor, and no link is followed.
"""

import contextlib
import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bridge.hub.checkouts.supplies.relocating import Relocation, may_name_its_place
from bridge.hub.git.supplied import REWRITTEN_LATER_NS
from bridge.policy.keys import MAX_KEY_BYTES, is_key_file, may_be_key_file

RESERVE_BYTES = 512 << 20
"""A copy leaves this much of the disk free, for the log and the session's work."""

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_MAX_SCRIPT_BYTES = 1 << 20
_LOOK_EVERY_BYTES = 32 << 20
# These hold results for the original's files, under the original's paths.
_CACHES = tuple(f"node_modules/{name}" for name in (".cache", ".vite", ".vite-temp", ".vitest", ".tmp"))
_CREDENTIALS = ("pip.conf", "uv.toml", "auth.json")


class CopyHalted(Exception):
    """The worktree is being removed."""


@contextlib.contextmanager
def _opened(name: str, flags: int, folder: int | None = None) -> Iterator[int]:
    descriptor = os.open(name, flags, 0o600, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@dataclass
class Copier:
    is_halted: Callable[[], bool]
    relocation: Relocation | None = None
    """Without one, links are left out."""
    keys: bool = True
    rewrites: bool = False
    """Whether scripts and their like get the new place's paths."""
    spare_bytes: int = 0
    """What is left free on top of the reserve."""
    _unchecked: int = _LOOK_EVERY_BYTES

    def copy(self, source: Path, target: Path) -> None:
        """`source` is a file, a link or a folder, with no link above it."""
        with contextlib.ExitStack() as stack:
            folder = stack.enter_context(_opened("/", _FOLDER))
            for name in source.parent.parts[1:]:
                folder = stack.enter_context(_opened(name, _FOLDER | getattr(os, "O_PATH", 0), folder))
            self._entry(folder, source.name, str(source), str(target))

    def _entry(self, folder: int, name: str, source: str, target: str) -> None:
        status = os.stat(name, dir_fd=folder, follow_symlinks=False)
        if stat.S_ISREG(status.st_mode):
            self._file(folder, name, source, target)
            return
        self._look(target, 0)
        if stat.S_ISLNK(status.st_mode) and self.relocation:
            os.symlink(self.relocation.link(source, os.readlink(name, dir_fd=folder)), target)
        elif stat.S_ISDIR(status.st_mode) and not source.endswith(_CACHES):
            os.mkdir(target, stat.S_IMODE(status.st_mode) | 0o700)
            with _opened(name, _FOLDER, folder) as inner:
                for each in list(os.scandir(inner)):
                    # The listing tells which are files, and that spares a look at each.
                    copy = self._file if each.is_file(follow_symlinks=False) else self._entry
                    try:
                        copy(inner, each.name, f"{source}/{each.name}", f"{target}/{each.name}")
                    except FileNotFoundError:  # A tool that runs in the source has just removed it.
                        continue

    def _look(self, target: str, size: int) -> None:
        self._unchecked += size + (64 << 10)
        if self._unchecked >= _LOOK_EVERY_BYTES:
            self._unchecked = 0
            if self.is_halted():
                raise CopyHalted
            if shutil.disk_usage(os.path.dirname(target)).free < RESERVE_BYTES + self.spare_bytes + size:
                raise OSError(errno.ENOSPC, "The disk is nearly full")

    def _file(self, folder: int, name: str, source: str, target: str) -> None:
        old = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            status = os.fstat(old)
            if not stat.S_ISREG(status.st_mode) or (not self.keys and _is_persons_key(source, old)):
                return
            self._look(target, status.st_size)
            changed, moved = status.st_mtime_ns, None
            if self.rewrites and self.relocation and status.st_size <= _MAX_SCRIPT_BYTES and may_name_its_place(source):
                moved = self.relocation.text(os.pread(old, _MAX_SCRIPT_BYTES, 0))
            new = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, status.st_mode & 0o777)
            try:
                if moved is None:
                    _transfer(old, new, status.st_size)
                else:
                    with open(new, "wb", closefd=False) as file:
                        file.write(moved)
                    changed += REWRITTEN_LATER_NS  # Python would go on using the bytecode of the old text.
                os.utime(new, ns=(status.st_atime_ns, changed))
            finally:
                os.close(new)
        finally:
            os.close(old)


def _transfer(old: int, new: int, size: int) -> None:
    """The kernel shares the blocks, copy-on-write, where the file system can."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # It refuses between two file systems. A real fault comes again below.
            while size > 0 and (count := os.copy_file_range(old, new, size)):
                size -= count
    if size > 0:
        with open(old, "rb", closefd=False) as reader, open(new, "wb", closefd=False) as writer:
            shutil.copyfileobj(reader, writer)


def _is_persons_key(path: str, descriptor: int) -> bool:
    """Packages need their own `credentials.json` and `*.key`. In them, only `.env` and its kin can be the person's."""
    folder, _, name = path.rpartition("/")
    if "/site-packages/" in folder or "/node_modules/" in folder:
        return name.startswith((".env", ".npmrc")) and is_key_file(path, os.pread(descriptor, MAX_KEY_BYTES, 0))
    if name in _CREDENTIALS or name in ("postactivate", "preactivate"):
        return True
    return may_be_key_file(path) and is_key_file(path, os.pread(descriptor, MAX_KEY_BYTES, 0))
