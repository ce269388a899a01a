"""Telling whether a file was saved, or is about to be."""

import contextlib
import fcntl
import hashlib
import os
import signal
import stat
import sys
from pathlib import Path


def digest_of(path: Path | str) -> str | None:
    """Of a file's content and permissions, or of a link's target. None for anything else."""
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            return f"link {os.readlink(path)}"
        if stat.S_ISREG(mode):
            # `hashlib.file_digest` clears a large buffer for each file, which takes longer than most files do.
            digest, descriptor = hashlib.sha256(), os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
            try:
                while piece := os.read(descriptor, 1 << 16):
                    digest.update(piece)
            finally:
                os.close(descriptor)
            return f"{mode:o} {digest.hexdigest()}"
    except (FileNotFoundError, NotADirectoryError):
        pass
    return None


def open_for_writing(path: Path | str) -> bool:
    """What a program writes to a file that was deleted under it is lost without a sign."""
    if sys.platform != "linux":
        return False
    # The kernel refuses a read lease on such a file. Some disks have no leases, and only an owner gets one.
    with contextlib.suppress(OSError):
        if stat.S_ISREG(os.lstat(path).st_mode):
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
            try:
                fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # SIGIO, for a broken lease, would end the hub.
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
            finally:
                os.close(descriptor)
    return False
