"""Copying one file into a plan's copy: sharing its blocks where the disk can, and with the paths in it moved."""

import ctypes
import fcntl
import os
import re
import shlex
import shutil
import stat
import sys
from collections.abc import Callable

_FICLONE = 0x40049409
_CHUNK = 1 << 20
_LONGEST_FIRST_LINE = 127
_LARGEST_POINTER = 1 << 18
_POINTS_ELSEWHERE = re.compile(
    r"/(?:\.git|gitdir|commondir|pyvenv\.cfg|CMakeCache\.txt)$"
    r"|-packages/(?:[^/]*\.(?:pth|egg-link)|(?:__editable__|_editable_impl_)[^/]*\.py)$"
)


def names_paths(path: str, size: int) -> bool:
    """Whether a tool has written absolute paths into this file, by which it finds the project again."""
    folder = os.path.dirname(path)
    in_environment = folder.endswith("/bin") and os.path.exists(f"{folder[:-4]}/pyvenv.cfg")
    return size < _LARGEST_POINTER and (in_environment or bool(_POINTS_ELSEWHERE.search(path)))


def copy_file(source: int, name: str, folder: int, move: Callable[[bytes], bytes] | None) -> bool:
    """Makes a new file with the source's mode and dates. Returns whether it takes no room of its own."""
    if sys.platform == "darwin" and not move and _cloned_on_macos(source, name, folder):
        return True
    status, shares = os.fstat(source), False
    new = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    with open(source, "rb", buffering=0, closefd=False) as reading, open(new, "wb") as writing:
        if move:
            data = reading.readall()
            writing.write(data if b"\0" in data or (moved := move(data)) == data else _runnable(moved))
        elif not (shares := _cloned_on_linux(source, new)):
            shutil.copyfileobj(reading, writing, min(status.st_size + 1, _CHUNK))
        writing.flush()
        os.chmod(new, stat.S_IMODE(status.st_mode) & 0o777)
        os.utime(new, ns=(status.st_atime_ns, status.st_mtime_ns))
    return shares


def make_blank(status: os.stat_result, name: str, folder: int) -> None:
    """A file of zeros with another's size, mode and dates, by which git takes it for unchanged."""
    with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
        file.truncate(status.st_size)
        os.chmod(file.fileno(), stat.S_IMODE(status.st_mode) & 0o777)
        os.utime(file.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))


def _cloned_on_linux(source: int, new: int) -> bool:
    try:
        return sys.platform == "linux" and fcntl.ioctl(new, _FICLONE, source) == 0
    except OSError:
        return False


def _cloned_on_macos(source: int, name: str, folder: int) -> bool:
    return bool(ctypes.CDLL(None).fclonefileat(source, folder, os.fsencode(name), 0) == 0)


def _runnable(script: bytes) -> bytes:
    """The kernel takes no long path, nor one with a space, after `#!`. This is how pip gets around that."""
    first, _, rest = script.partition(b"\n")
    if not re.fullmatch(rb"#!/.*/bin/python[\d.]*", first) or (len(first) <= _LONGEST_FIRST_LINE and b" " not in first):
        return script
    python = os.fsencode(shlex.quote(os.fsdecode(first[2:])))
    return b"#!/bin/sh\n'''exec' %b \"$0\" \"$@\"\n' '''\n%b" % (python, rest)
