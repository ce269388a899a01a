"""Locks on files, which the kernel frees when their holder dies."""

import fcntl
import os
from pathlib import Path


def try_lock(path: Path, shared: bool = False) -> int | None:
    """Gives a descriptor that holds the lock until it is closed, or None if another holds it."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_locked(path: Path) -> bool:
    try:
        descriptor = try_lock(path, shared=True)
    except (FileNotFoundError, NotADirectoryError):
        return False
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is None
