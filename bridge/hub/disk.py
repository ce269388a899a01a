"""The real disk, as the policy asks about it."""

import contextlib
import fnmatch
import glob
import os
import posixpath
from collections import deque

_MOST_LINKS = 40
_MOST_ENTRIES = 20_000
_MOST_MATCHES = 2000
_NOT_SEARCHED = frozenset((".git", "node_modules", ".venv", "venv", "target", "__pycache__"))


class RealDisk:
    """One is made for each decision, and walks a folder only once."""

    def __init__(self) -> None:
        self._walked: dict[str, list[str]] = {}

    def trail(self, path: str) -> list[str]:
        trail: list[str] = []
        done, rest = "/", path.partition("\0")[0].split("/")
        while rest and len(trail) < _MOST_LINKS:
            name = rest.pop(0)
            here = posixpath.normpath(posixpath.join(done, name))
            # Links under /proc lead elsewhere for each process, so the hub's view of them says nothing.
            target = None if here.startswith("/proc/") else _link_target(here)
            if target is not None:
                trail.append(posixpath.normpath(posixpath.join(here, *rest)))
                done, rest = "/" if target.startswith("/") else done, [*target.split("/"), *rest]
            elif here.startswith("/proc/") and ".." in rest:
                return [*trail, posixpath.normpath(posixpath.join(here, *rest[: rest.index("..")]))]
            else:
                done = here
        return [*trail, done]

    def expand(self, pattern: str, dotted: bool = False) -> list[str] | None:
        found, budget = ["/"], _MOST_ENTRIES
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
                if budget < 0 or len(matches) > _MOST_MATCHES:
                    return None
            found = matches
        return sorted(filter(os.path.lexists, found))

    def below(self, folder: str, or_part: bool = False) -> list[str] | None:
        if folder not in self._walked:
            self._walked[folder] = _walk(folder)
        found = self._walked[folder]
        return found if or_part or len(found) <= _MOST_ENTRIES else None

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
                if len(found) > _MOST_ENTRIES:
                    return found
    return found


def _link_target(path: str) -> str | None:
    try:
        return os.readlink(path)
    except (OSError, ValueError):
        return None


def _entries(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []
