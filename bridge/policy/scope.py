"""Scopes: globs, from the top of the workspace, of the files that a worker may write."""

import fnmatch
import functools
from collections.abc import Sequence


def _names(path: str) -> tuple[str, ...]:
    return tuple(name for name in path.split("/") if name not in ("", "."))


def _covers(glob: tuple[str, ...], path: tuple[str, ...]) -> bool:
    @functools.cache
    def rest(at_glob: int, at_path: int) -> bool:
        if at_glob == len(glob):
            return True  # a folder stands for all below it
        if glob[at_glob] == "**":
            return any(rest(at_glob + 1, start) for start in range(at_path, len(path) + 1))
        if at_path == len(path):
            return False
        name, pattern = path[at_path], glob[at_glob]
        # The plain comparison is for names such as `[id]`, which web frameworks use.
        return (name == pattern or fnmatch.fnmatchcase(name, pattern)) and rest(at_glob + 1, at_path + 1)

    return rest(0, 0)


def in_scope(path: str, scope: Sequence[str] | None) -> bool:
    """`*` stays within one name, and `**` spans folders. None is no limit."""
    names = _names(path)
    return scope is None or (".." not in names and any(_covers(_names(glob), names) for glob in scope))
