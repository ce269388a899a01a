"""Changing a folder that running commands can change too. No link is followed, since one may lead anywhere."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterator

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


@contextlib.contextmanager
def opened(name: str, above: int | None = None) -> Iterator[int]:
    folder = os.open(name, _FOLDER, dir_fd=above)
    try:
        yield folder
    finally:
        os.close(folder)


@contextlib.contextmanager
def made(top: str, below: str) -> Iterator[int]:
    """Opens a folder below `top`, which is made in place of whatever else is in its way."""
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(opened(top))
        for name in filter(None, below.split("/")):
            if not stat.S_ISDIR(mode := _mode(name, folder)):
                remove(name, folder)
                os.mkdir(name, dir_fd=folder)
            elif mode & stat.S_IRWXU != stat.S_IRWXU:
                _open_up(name, folder)
            folder = stack.enter_context(opened(name, folder))
        yield folder


def remove(name: str, folder: int) -> None:
    if stat.S_ISDIR(mode := _mode(name, folder)):
        _open_up(name, folder)
        shutil.rmtree(name, dir_fd=folder)
    elif mode:
        os.unlink(name, dir_fd=folder)


def link(target: str, name: str, folder: int) -> None:
    with contextlib.suppress(OSError):
        if os.readlink(name, dir_fd=folder) == target:
            return
    remove(name, folder)
    os.symlink(target, name, dir_fd=folder)


def _mode(name: str, folder: int) -> int:
    try:
        return os.lstat(name, dir_fd=folder).st_mode
    except FileNotFoundError:
        return 0


def _open_up(name: str, folder: int) -> None:
    with contextlib.suppress(ValueError, NotImplementedError):  # It has become a link.
        os.chmod(name, 0o700, dir_fd=folder, follow_symlinks=False)
