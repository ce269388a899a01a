"""Passing a renewed token on to every other OpenCode before one of them renews it again.

A provider may cancel a refresh token once it is used. OpenCode renews under a lock, and reads the login anew once it
has that. But each of bridge's servers reads a database of its own. So bridge takes the lock next, and holds it until
all the databases agree.
"""

import asyncio
import contextlib
import logging
import sqlite3
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from bridge_adapters.opencode.v2.logins import LentLogins

log = logging.getLogger(__name__)

_EXCHANGE_SECONDS = 2.0
_WATCH_SECONDS = 0.02
_RETRY_SECONDS = 0.0002
"""OpenCode tries for a lock every 100 ms at most, so this comes first."""
_RENEWAL_SECONDS = 35
"""OpenCode gives a renewal up after 30."""

_followed: list[LentLogins] = []
_taking_lock = threading.Lock()


async def follow(logins: LentLogins) -> None:
    """Until it is cancelled."""
    _followed.append(logins)
    try:
        exchanged, changed = time.monotonic(), _last_change(logins.locks)
        while True:
            await asyncio.sleep(_WATCH_SECONDS if logins.due_locks() else _EXCHANGE_SECONDS)
            before, changed = changed, _last_change(logins.locks)
            # Only a lock that OpenCode holds has this file.
            if held := next((each for each in logins.due_locks() if (each / "meta.json").exists()), None):
                await asyncio.to_thread(_pass_on, held)
            if changed != before or time.monotonic() - exchanged >= _EXCHANGE_SECONDS:
                exchanged = time.monotonic()
                await asyncio.to_thread(_exchange, [logins])
    finally:
        _followed.remove(logins)


def _last_change(folder: Path) -> int:
    with contextlib.suppress(OSError):
        return folder.stat().st_mtime_ns
    return 0


def _pass_on(lock: Path) -> None:
    if not _taking_lock.acquire(blocking=False):
        return
    try:
        with contextlib.suppress(OSError):
            if _take(lock):
                try:
                    # The first round may come to the server that renewed last of all.
                    _exchange(_followed * 2)
                finally:
                    lock.rmdir()
    finally:
        _taking_lock.release()


def _take(lock: Path) -> bool:
    # A lock that a crash left behind is OpenCode's to break.
    deadline = (_last_change(lock) / 1e9 or time.time()) + _RENEWAL_SECONDS
    while _followed and time.time() < deadline:
        try:
            lock.mkdir(mode=0o700)
        except FileExistsError:
            time.sleep(_RETRY_SECONDS)
        else:
            return True
    return False


def _exchange(all_logins: Iterable[LentLogins]) -> None:
    for logins in all_logins:
        try:
            logins.exchange()
        except (OSError, ValueError, sqlite3.Error) as error:
            log.debug("OpenCode's logins will be exchanged later: %s", error)
