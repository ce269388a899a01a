"""Linux's notices of changes to folders. The kernel queues each before the call that makes the change returns."""

import contextlib
import ctypes
import fcntl
import os
import select
import struct
import sys
import termios
from collections.abc import Iterator
from pathlib import Path

ATTRIB, MOVED_FROM, MOVED_TO, CREATE, DELETE, DELETE_SELF, MOVE_SELF = 0x4, 0x40, 0x80, 0x100, 0x200, 0x400, 0x800
OVERFLOW, IS_FOLDER = 0x4000, 0x40000000
_ONLY_FOLDER, _DONT_FOLLOW = 0x1000000, 0x2000000
_ASKED = ATTRIB | MOVED_FROM | MOVED_TO | CREATE | DELETE | DELETE_SELF | MOVE_SELF | _ONLY_FOLDER | _DONT_FOLLOW
_HEAD = struct.Struct("iIII")
_LOCAL = {
    0xEF53: "ext4",
    0x58465342: "xfs",
    0x9123683E: "btrfs",
    0xF2F52010: "f2fs",
    0x2FC12FC1: "zfs",
    0xCA451A4E: "bcachefs",
    0x01021994: "tmpfs",
    0x794C7630: "overlay",
}
"""Any other, such as NFS or FUSE, can be changed without this kernel's knowledge."""


class Inotify:
    def __init__(self) -> None:
        """Raises `OSError` where there is none, or the user has used theirs up."""
        self.limit = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text())
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._mounts = os.open("/proc/self/mountinfo", os.O_RDONLY)
        self._queue: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._queue < 0:
            os.close(self._mounts)
            raise OSError(ctypes.get_errno(), "No inotify instance is left")
        self._news = select.poll()
        self._news.register(self._queue, select.POLLIN)
        self._news.register(self._mounts, select.POLLPRI)

    def add(self, folder: str) -> int | None:
        """None for a link, and for a folder of whose changes the kernel would not tell."""
        path, about = os.fsencode(folder), (ctypes.c_ulong * 32)()
        if b"\0" in path or self._libc.statfs(path, about) or about[0] & 0xFFFFFFFF not in _LOCAL:
            return None
        watch: int = self._libc.inotify_add_watch(self._queue, path, _ASKED)
        return watch if watch >= 0 else None

    def remove(self, watch: int) -> None:
        self._libc.inotify_rm_watch(self._queue, watch)

    def events(self) -> Iterator[tuple[int, int, str]]:
        """The watch, the kind and the name of each so far. A new mount can cover anything, so it is an `OVERFLOW`."""
        ready = dict(self._news.poll(0))
        if self._mounts in ready:
            yield -1, OVERFLOW, ""
        # One read takes all, so that a program which never stops writing cannot hold the reader here.
        with contextlib.suppress(BlockingIOError):
            data, at = os.read(self._queue, self._waiting()) if self._queue in ready else b"", 0
            while at < len(data):
                watch, kind, _, size = _HEAD.unpack_from(data, at)
                at += _HEAD.size + size
                yield watch, kind, os.fsdecode(data[at - size : at].rstrip(b"\0"))

    def _waiting(self) -> int:
        return int.from_bytes(fcntl.ioctl(self._queue, termios.FIONREAD, bytes(4)), sys.byteorder)
