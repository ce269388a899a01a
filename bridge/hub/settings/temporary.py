"""Folders in the system's temporary folder that the next start removes if this process is killed."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path

from bridge.sandbox.trees import remove_tree

_MARK = secrets.token_hex(4)
_MARK_FILE = "temporary"


def temporary_folder(purpose: str, ignore_cleanup_errors: bool = False) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=f"bridge-{purpose}-{_MARK}-", ignore_cleanup_errors=ignore_cleanup_errors)


def leave_mark(run_folder: Path) -> None:
    with contextlib.suppress(OSError):  # A full disk must not stop the start.
        (run_folder / _MARK_FILE).write_text(_MARK)


def remove_marked(run_folder: Path) -> None:
    """Removes those of the dead process that had this run. They can hold copies of uncommitted files."""
    with contextlib.suppress(OSError):
        if (mark := (run_folder / _MARK_FILE).read_text()).isalnum() and mark != _MARK:
            remove_own(Path(tempfile.gettempdir()), f"bridge-*-{mark}-*")


def remove_own(place: Path, pattern: str) -> None:
    for folder in place.glob(pattern):
        with contextlib.suppress(OSError):
            if folder.lstat().st_uid == os.getuid() and not folder.is_symlink():  # anyone can make one of that name
                remove_tree(folder)
