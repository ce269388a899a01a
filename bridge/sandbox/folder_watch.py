"""Proving that the folders of a search still have the same entries, without a look at each. All of it blocks.

A folder's *stamp* is its inode and the time of its last change. The stamp is remembered for as long as the kernel
watches that folder and every one above it, and has reported nothing. Any other folder is looked at each time. The
same goes for what a single name in a folder stands for.
"""

import contextlib
import functools
import os
import stat
import threading
import time
from collections.abc import Mapping

from bridge.sandbox import inotify

Stamp = tuple[int, int]
MISSING: Stamp = (0, 0)
Entry = tuple[int, str]
"""The type of what has a name, or 0 if nothing can be found there, and where it leads if it is a link."""

_UNKNOWN: Entry = 0, "?"
_MAX_WATCHES = 60_000
_SHARE = 4
"""Editors and dev servers draw on the same allowance of watches, so bridge takes a quarter at most."""
_FINE_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000
_MAX_SINGLED_OUT = 20


def stamp_of(status: os.stat_result, is_local: bool = True) -> Stamp | None:
    """None while the file system's clock may not have moved on, so that a second change would go unnoticed."""
    tick = _FINE_TICK_NS if is_local and status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NS
    return (status.st_ino, status.st_ctime_ns) if abs(time.time_ns() - status.st_ctime_ns) > tick else None


def _look_at(folder: str, is_local: bool) -> Stamp | None:
    try:
        return stamp_of(os.stat(folder), is_local)
    except (FileNotFoundError, NotADirectoryError):
        return MISSING
    except (OSError, ValueError):
        return None


def _entry_at(path: str) -> Entry:
    try:
        kind = stat.S_IFMT(os.lstat(path).st_mode)
        return kind, os.readlink(path) if kind == stat.S_IFLNK else ""
    except FileNotFoundError:
        return 0, ""
    except (OSError, ValueError):
        return _UNKNOWN


def _not_among(seen: Mapping[str, object], proven: Mapping[str, object]) -> list[str]:
    return [] if seen.items() <= proven.items() else [path for path in seen if proven.get(path, ()) != seen[path]]


class FolderWatch:
    """Safe between threads."""

    def __init__(self, kernel: inotify.Inotify | None) -> None:
        self._kernel = kernel
        self._room = min(kernel.limit // _SHARE, _MAX_WATCHES) if kernel else 0
        self._watches: dict[str, int] = {}
        self._folders: dict[int, str] = {}
        self._stamps: dict[str, Stamp] = {}
        self._entries: dict[str, Entry] = {}
        self._refused: set[str] = set()
        self._lock = threading.Lock()

    def stamp(self, folder: str, spare: bool = False) -> Stamp | None:
        """As of the last `catch_up` or later. With `spare`, it is watched only while half of the room is free."""
        if known := self._stamps.get(folder):
            return known
        with self._lock:
            # The watch comes first, so that no change falls between the two.
            if self._watch(folder, self._room // 2 if spare else self._room):
                if stamp := _look_at(folder, True):
                    self._stamps[folder] = stamp
                return stamp
        return _look_at(folder, False)  # It may be on a server that hangs, which must not hold up other sessions.

    def entry(self, path: str) -> Entry:
        """As of the last `catch_up` or later. No link may lie above the path."""
        if known := self._entries.get(path):
            return known
        with self._lock:
            if len(self._entries) < _MAX_WATCHES and self._watch(os.path.dirname(path), self._room):
                if (entry := _entry_at(path)) is not _UNKNOWN:
                    self._entries[path] = entry
                return entry
        return _entry_at(path)

    def unproven(self, stamps: dict[str, Stamp | None], entries: dict[str, Entry]) -> tuple[list[str], list[str]]:
        """The paths of those that may be different by now."""
        self.catch_up()
        with self._lock:
            return _not_among(stamps, self._stamps), _not_among(entries, self._entries)

    def _watch(self, folder: str, room: int) -> bool:
        if folder in self._watches:
            return True
        if not self._kernel or len(self._watches) >= room or folder in self._refused:
            return False
        above, name = os.path.split(folder)
        if folder != "/" and (name in ("", ".", "..") or not (folder[0] == "/" and self._watch(above, room))):
            return False
        # A folder that is mounted twice has one watch, which can stand for only one of its names.
        if (watch := self._kernel.add(folder)) is None or watch in self._folders:
            if len(self._refused) < _MAX_WATCHES:
                self._refused.add(folder)
            return False
        self._watches[folder], self._folders[watch] = watch, folder
        return True

    def catch_up(self) -> None:
        """Forgets the stamps of all that has changed until now."""
        with self._lock:
            gone: set[str] = set()
            for watch, kind, name in self._kernel.events() if self._kernel else ():
                if kind & inotify.OVERFLOW:
                    gone.add("/")
                elif folder := self._folders.get(watch):
                    if not name:  # It was moved or removed, or who may enter it has changed.
                        gone.add(folder)
                    elif not kind & inotify.ATTRIB:
                        self._stamps.pop(folder, None)
                        self._refused.discard(path := os.path.join(folder, name))
                        self._entries.pop(path, None)
                        gone.update([path] if path in self._watches else ())
            if gone:
                self._forget(gone)

    def _forget(self, tops: set[str]) -> None:
        """A watch follows its folder, so what lay below these names is no longer known to lie there."""
        assert self._kernel
        outermost = [top for top in tops if top == "/" or os.path.dirname(top) not in tops]
        starts = tuple(f"{top.rstrip('/')}/" for top in outermost) if len(outermost) <= _MAX_SINGLED_OUT else ("/",)
        self._refused = {path for path in self._refused if not path.startswith(starts)}
        self._entries = {path: entry for path, entry in self._entries.items() if not path.startswith(starts)}
        for folder in [each for each in self._watches if each in tops or each.startswith(starts)]:
            self._kernel.remove(watch := self._watches.pop(folder))
            self._stamps.pop(folder, None)
            del self._folders[watch]


_opening = threading.Lock()


@functools.cache
def _shared() -> FolderWatch:
    """A user has few inotify instances, so all sessions share one."""
    with contextlib.suppress(OSError):
        return FolderWatch(inotify.Inotify())
    return FolderWatch(None)


class Walk:
    """The folders that one search has listed, and the names that it has looked up."""

    def __init__(self, spare: bool = False, watch: FolderWatch | None = None) -> None:
        with _opening:
            self._watch = watch or _shared()
        self._watch.catch_up()
        self._spare = spare
        self._stamps: dict[str, Stamp | None] = {}
        self._entries: dict[str, Entry] = {}

    def stamp(self, folder: str) -> Stamp | None:
        """For before the folder is listed. An earlier listing with the same stamp is still right, unless it is None."""
        return self._stamps.setdefault(folder, self._watch.stamp(folder, self._spare))

    def entry(self, path: str) -> Entry:
        return self._entries.get(path) or self._entries.setdefault(path, self._watch.entry(path))

    def failed(self, folder: str) -> None:
        """It could not be listed, for a reason that may pass with no change to it."""
        if self._stamps.get(folder) != MISSING:
            self._stamps[folder] = None

    def is_current(self) -> bool:
        """Whether the same search would find the same names now."""
        stamps, watch = self._stamps, self._watch
        folders, names = watch.unproven(stamps, self._entries)
        return all(stamps[each] and stamps[each] == watch.stamp(each, self._spare) for each in folders) and all(
            self._entries[each] == watch.entry(each) for each in names
        )
