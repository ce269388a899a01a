"""Asking what is at a path, plainly or so that the answers can later be proven current. All of it blocks."""

import fnmatch
import glob
import os
import stat

from bridge.sandbox.folder_watch import Walk

_MAX_LINKS = 40


class Lookups:
    def exists(self, path: str) -> bool:
        return os.access(path, os.F_OK)

    def isdir(self, path: str) -> bool:
        return os.path.isdir(path)

    def realpath(self, path: str) -> str:
        return os.path.realpath(path)

    def matching(self, pattern: str) -> list[str]:
        """Only `*` is special, and it matches hidden names too."""
        return glob.glob(glob.escape(pattern).replace("[*]", "*"), include_hidden=True)


class NotedLookups(Lookups):
    """Gives the same answers, and notes each name on the way."""

    def __init__(self, walk: Walk | None = None) -> None:
        self._walk = walk or Walk()

    def is_current(self) -> bool:
        return self._walk.is_current()

    def _follow(self, path: str) -> tuple[str, int]:
        """Where the path ends, and the type of what is there, or 0. Below what is missing nothing is looked up."""
        path = path if path.startswith("/") else f"{os.getcwd()}/{path}"
        here, kind, names, links = "", stat.S_IFDIR, path.split("/")[::-1], 0
        while names:
            if kind != stat.S_IFDIR or links > _MAX_LINKS:
                return os.path.normpath("/".join((here, *reversed(names)))), 0
            if (name := names.pop()) in ("", ".", ".."):
                here = here.rpartition("/")[0] if name == ".." else here
                continue
            found, target = self._walk.entry(step := f"{here}/{name}")
            if found == stat.S_IFLNK:
                here, links = "" if target[0] == "/" else here, links + 1
                names += target.split("/")[::-1]
            else:
                here, kind = step, found
        return here or "/", kind

    def exists(self, path: str) -> bool:
        return bool(self._follow(path)[1])

    def isdir(self, path: str) -> bool:
        return self._follow(path)[1] == stat.S_IFDIR

    def realpath(self, path: str) -> str:
        return self._follow(path)[0]

    def matching(self, pattern: str) -> list[str]:
        found = ["" if pattern.startswith("/") else "."]
        for name in filter(None, pattern.split("/")):
            if "*" in name:
                wanted = glob.escape(name).replace("[*]", "*")
                found = [f"{top}/{each}" for top in found for each in fnmatch.filter(self._names(f"{top}/"), wanted)]
            else:
                found = [f"{top}/{name}" for top in found]
        return found

    def _names(self, folder: str) -> list[str]:
        real, kind = self._follow(folder)
        if kind != stat.S_IFDIR:
            return []
        self._walk.stamp(real)
        try:
            return os.listdir(real)
        except PermissionError:  # A change of permissions changes the stamp.
            return []
        except OSError:
            self._walk.failed(real)
            return []
