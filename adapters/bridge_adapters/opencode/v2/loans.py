"""Which private databases hold the user's logins, so that those of a crashed hub are taken back. All of it blocks."""

import contextlib
import fcntl
import os
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path

from bridge_adapters.opencode.locations import LOAN_MARK
from bridge_adapters.opencode.v2 import catalogue
from bridge_adapters.opencode.v2.logins import LentLogins


@contextlib.contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    """The kernel frees the lock when its process dies, which tells a crash from a neighbour at work."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def in_use(private: Path) -> Iterator[None]:
    with _locked(private.parent, fcntl.LOCK_SH):
        private.with_name(LOAN_MARK).touch()
        yield


def end(logins: LentLogins, private: Path, shared_catalogue: Path) -> None:
    """If it raises, the mark stays, and the next hub tries again."""
    logins.take_back()
    catalogue.take_back(private, shared_catalogue)
    private.with_name(LOAN_MARK).unlink(missing_ok=True)


def end_if_abandoned(folder: Path, env: Mapping[str, str]) -> None:
    """A token that the dead server had renewed goes back to the user first."""
    private = folder / "opencode.db"
    with contextlib.suppress(OSError, ValueError, sqlite3.Error), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
        end(LentLogins(env, private), private, folder.with_name(catalogue.FILE_NAME))
