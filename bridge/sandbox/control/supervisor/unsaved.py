"""Holding a call back until a checkpoint has the file that it would change.

The checkpoint before a command lacks two kinds of file: those that the person has saved since, and large ignored ones.
"""

import errno
import os
import stat
import time

from . import kernel
from .drafts import Dealings

CHANGES, EDITS, MOVES, DESTROYS = "changes", "edits", "moves", "destroys"
"""`EDITS` can overwrite a part of the file, as a database does. `CHANGES` keeps all that it holds."""
_CLOCK_SLACK_NS = 1_000_000_000


def _is_among(path: str, paths: set[str]) -> bool:
    while paths and path:
        if path in paths:
            return True
        path = path.rpartition("/")[0]
    return False


class UnsavedFiles:
    def __init__(self, desk: Dealings) -> None:
        self._desk = desk
        self._saved_at = 0
        """The time of the last checkpoint. The hub is first asked when the command comes to a file that exists."""
        self._large: set[str] = set()
        self._large_size = 0

    def before_open(self, path: str, flags: int) -> None:
        if not flags & (os.O_EXCL | os.O_DIRECTORY):
            overwrites = flags & os.O_ACCMODE and not flags & os.O_APPEND
            self.before(DESTROYS if flags & os.O_TRUNC else EDITS if overwrites else CHANGES, path)

    def before(self, how: str, path: str) -> None:
        """Raises if the call would destroy what no checkpoint can hold."""
        layout, own = self._desk.layout, self._desk.touched.own
        if path in own or not layout.root_of(path):
            return
        try:
            status = os.lstat(path)
        except OSError:
            return
        if stat.S_ISDIR(status.st_mode):
            is_due = how == MOVES
        elif not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            return
        else:
            # A file server's clock can be ahead, and then no checkpoint would ever be new enough.
            is_due = self._saved_at <= status.st_ctime_ns < time.time_ns() + _CLOCK_SLACK_NS
            if _is_among(path, self._large):
                is_due = is_due or how in (MOVES, DESTROYS)
            else:
                is_due = is_due or (how != CHANGES and status.st_size > self._large_size)
        if is_due and not (layout.in_git(path) or layout.in_packages(path) or _is_among(path, own)):
            why, self._saved_at, large, self._large_size = self._desk.hub.ask("save", how, path)
            self._large = set(large)
            if why:
                self._desk.said[why] = None
                raise kernel.failure(errno.EPERM)
