"""The real disk, as the policy asks about it."""

import contextlib
import errno
import fnmatch
import glob
import itertools
import os
import posixpath
import re
import sys
from collections import deque

from bridge.hub.machine.folder_index import Tree, tree_of

_MAX_LINKS = 40
_MAX_ENTRIES = 20_000
_MAX_MATCHES = 2000
_MAX_FOLDERS = 100_000
_MAX_FOLDERS_ELSEWHERE = 2000
_NOT_SEARCHED = frozenset((".git", "node_modules", ".venv", "venv", "target", "__pycache__"))
_SECOND_ROOT = re.compile(r"^(?:/System/Volumes/Data|/\.nofollow|/\.resolve/\d+)+(?:/|$)", re.IGNORECASE)
"""macOS's other names for `/`, which are no links."""


class RealDisk:
    """One is made for each call, and searches a folder only once."""

    def __init__(self) -> None:
        self._trees: dict[str, Tree] = {}
        self._found: dict[tuple[str, str], list[str]] = {}

    def trail(self, path: str) -> list[str]:
        trail: list[str] = []
        done, rest = "/", deque(path.partition("\0")[0].split("/"))
        while rest and len(trail) < _MAX_LINKS:
            here = posixpath.normpath(posixpath.join(done, rest.popleft()))
            # Links under /proc lead elsewhere for each process, so the hub's view of them says nothing.
            if here.startswith("/proc/"):
                return [*trail, posixpath.normpath("/".join([here, *itertools.takewhile("..".__ne__, rest)]))]
            try:
                target = os.readlink(here)
            except (OSError, ValueError) as error:
                exists = getattr(error, "errno", None) == errno.EINVAL
                done = here if exists else "/".join([here, *_take_names_below(rest)])
            else:
                trail.append(posixpath.normpath("/".join([here, *rest])))
                done, rest = "/" if target.startswith("/") else done, deque([*target.split("/"), *rest])
        real = _SECOND_ROOT.sub("/", done) if sys.platform == "darwin" else done
        return [*trail, done] if real == done else [*trail, done, real]

    def expand(self, pattern: str, dotted: bool = False) -> list[str] | None:
        found, budget = ["/"], _MAX_ENTRIES
        for name in filter(None, pattern.split("/")):
            if not glob.has_magic(name):
                found = [posixpath.join(folder, name) for folder in found]
                continue
            matches = []
            for folder in found:
                entries = _entries(folder)
                budget -= len(entries) + 1
                visible = entries if dotted or name[0] == "." else [each for each in entries if each[0] != "."]
                matches += [posixpath.join(folder, each) for each in fnmatch.filter(visible, name.replace("[^", "[!"))]
                if budget < 0 or len(matches) > _MAX_MATCHES:
                    return None
            found = matches
        return sorted(filter(os.path.lexists, found))

    def below(self, folder: str) -> list[str]:
        return _walk(folder)

    def search(self, folder: str, piece: str, thorough: bool) -> tuple[list[str], bool]:
        if folder not in self._trees:
            self._trees[folder] = tree_of(folder, _MAX_FOLDERS if thorough else _MAX_FOLDERS_ELSEWHERE)
        tree = self._trees[folder]
        if (folder, piece) not in self._found:
            self._found[folder, piece] = tree.paths_with(piece)
        return self._found[folder, piece], tree.complete

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)


def _walk(folder: str) -> list[str]:
    found: list[str] = []
    waiting = deque([folder])
    while waiting:
        with contextlib.suppress(OSError, ValueError), os.scandir(waiting.popleft()) as entries:
            for entry in entries:
                found.append(entry.path)
                if entry.name not in _NOT_SEARCHED and entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                if len(found) > _MAX_ENTRIES:
                    return found
    return found


def _take_names_below(rest: deque[str]) -> list[str]:
    """Up to a `..` that leads back out. Below what is missing there is no link, and looking would take long."""
    names: list[str] = []
    while rest and (names or rest[0] != ".."):
        if (name := rest.popleft()) == "..":
            names.pop()
        elif name not in ("", "."):
            names.append(name)
    return names


def _entries(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []
