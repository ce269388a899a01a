"""Completing `@path`: a search of the names in a folder, less what git ignores. No file is opened for its contents."""

import asyncio
import contextlib
import itertools
import os
import re
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.hub.git.running import Git, without_programs_in
from bridge.hub.machine.places import in_home
from bridge.model.errors import BridgeError
from bridge.model.messages import PathMatch, PathMatches
from bridge.model.tasks import Job, TaskScope

MAX_MATCHES = 50
_MAX_PATHS = 200_000
_MAX_INDEXES = 4
_FRESH_SECONDS = 5
_JUST_NOW_SECONDS = 1
_KEPT_SECONDS = 600
_WAIT_SECONDS = 0.03
_WALK_SECONDS = 3
_NOT_WALKED = frozenset(("node_modules", "__pycache__", "venv", "target"))


class _Paths:
    """A folder's path ends in `/`. Each search goes through one long text, many times quicker than through a list."""

    def __init__(self, paths: Iterable[str] = (), complete: bool = False) -> None:
        self.complete = complete
        self._paths = sorted(sorted(paths), key=lambda path: path.count("/", 0, -1) * 4096 + len(path))
        self.files = [path for path in self._paths if path[-1] != "/"]
        self._whole = "\n".join(["", *self._paths]).lower()
        self._names = "\n".join(["", *(path[path.rfind("/", 0, -1) + 1 :] for path in self._paths)]).lower()

    def search(self, typed: str) -> Iterator[str]:
        """By the start of a name, then by a part of a name, of a path, and last by letters in the same order."""
        exact, (first, *rest) = re.escape(typed), map(re.escape, typed)
        in_order = first + "".join(f"[^\n{each}]*+{each}" for each in rest)
        names, whole = self._names, self._whole
        for pattern, text in (
            (f"\n{exact}", names),
            (exact, names),
            (exact, whole),
            (in_order, names),
            (in_order, whole),
        ):
            line, position = -1, 0
            for found in re.finditer(f"{pattern}.*", text):
                line, position = line + text.count("\n", position, found.end()), found.end()
                yield self._paths[line]


@dataclass(slots=True)
class _Index:
    paths: _Paths | None = None
    made: float = 0
    making: Job | None = None


class PathCompleter:
    """Answers from the last listing of a folder while it makes the next, so that typing never waits for the disk."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._indexes: dict[str, _Index] = {}
        self._tasks = TaskScope()

    async def complete(self, top: str, typed: str) -> PathMatches:
        if not (typed := typed.removeprefix('"')).isprintable():
            return PathMatches(paths=[], more=False)
        paths = _Paths()
        if not typed.startswith(("/", "~/", "../")):
            index = self._index_of(top, _FRESH_SECONDS)
            # A bare `@` needs no index, which is then made while the person types the first letter.
            if index.making and typed.rpartition("/")[2]:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(None if index.paths is None else _WAIT_SECONDS):
                        await index.making.wait()
            paths = index.paths or paths
        return await asyncio.to_thread(_matches, top, typed, paths, self._env)

    async def files_in(self, top: str) -> tuple[list[str], bool]:
        """The files as of a moment ago, and whether the listing got to its end."""
        index = self._index_of(top, _JUST_NOW_SECONDS)
        if index.making:
            await index.making.wait()
        return (index.paths.files, index.paths.complete) if index.paths else ([], False)

    def _index_of(self, top: str, fresh_seconds: float) -> _Index:
        index = self._indexes[top] = self._indexes.pop(top, _Index())
        if len(self._indexes) > _MAX_INDEXES:
            del self._indexes[next(iter(self._indexes))]
        if index.making is None and (index.paths is None or time.monotonic() - index.made > fresh_seconds):
            index.making = self._tasks.spawn(self._make(top, index))
        return index

    async def _make(self, top: str, index: _Index) -> None:
        try:
            index.paths = await asyncio.to_thread(_list, top, without_programs_in(self._env, top))
        finally:
            index.made, index.making = time.monotonic(), None

    def forget_idle(self) -> None:
        now = time.monotonic()
        self._indexes = {top: it for top, it in self._indexes.items() if it.making or now - it.made < _KEPT_SECONDS}

    async def close(self) -> None:
        await self._tasks.close()


def _list(top: str, env: Mapping[str, str]) -> _Paths:
    began, listed = time.monotonic(), _not_ignored(top, env)
    # A name that is not UTF-8 cannot travel as JSON, and one with a line break cannot be typed.
    paths = set(filter(str.isprintable, itertools.islice(listed or _walk(top, env), _MAX_PATHS)))
    complete = max(len(listed), len(paths)) < _MAX_PATHS and bool(listed or time.monotonic() - began < _WALK_SECONDS)
    folders = {path.rpartition("/")[0] for path in paths}
    while folders := folders - {""}:
        paths.update(f"{folder}/" for folder in folders)
        folders = {folder.rpartition("/")[0] for folder in folders}
    return _Paths(paths, complete)


def _not_ignored(top: str, env: Mapping[str, str]) -> list[str]:
    """Empty outside a repository. git names a submodule or a nested repository, but not its files."""
    try:
        names = Git.of_user(Path(top), env).fields("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    except BridgeError:
        return []
    paths = []
    for name in names:
        # Asking the disk about every file would take longer than all the rest.
        if (name[-1] == "/" or "." not in name[-5:]) and os.path.exists(f"{top}/{name}/.git"):
            folder = name.rstrip("/")
            inside = [] if os.path.islink(f"{top}/{folder}") else _not_ignored(f"{top}/{folder}", env)
            paths += [f"{folder}/", *(f"{folder}/{each}" for each in inside)]
        else:
            paths.append(name)
    return paths


def _walk(top: str, env: Mapping[str, str]) -> Iterator[str]:
    waiting, deadline = deque([""]), time.monotonic() + _WALK_SECONDS
    while waiting and time.monotonic() < deadline:
        folder = waiting.popleft()
        here = f"{top}/{folder}"
        names = folder and os.path.exists(f"{here}.git") and _not_ignored(here, env)
        for name in names or _names_in(here):
            yield folder + name
            passed_over = names or name[0] == "." or name[:-1] in _NOT_WALKED
            if name[-1] == "/" and not passed_over and not os.path.islink(here + name[:-1]):
                waiting.append(folder + name)


def _names_in(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [each.name + "/" * _is_folder(each) for each in entries if each.name != ".git"]
    except (OSError, ValueError):
        return []


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


def _matches(top: str, typed: str, paths: _Paths, env: Mapping[str, str]) -> PathMatches:
    from bridge.hub.prompts.mentions import mention_of

    folder, slash, start = typed.rpartition("/")
    # The folder that is typed is listed anew, so a file that is new or ignored is found by its path.
    beside = sorted(filter(str.isprintable, _names_in(os.path.join(top, in_home(folder + slash, env)))), key=str.lower)
    first = [folder + slash + name for name in beside if name.lower().startswith(start.lower())]
    first.sort(key=lambda path: path[len(folder + slash)] == ".")
    found: dict[str, None] = {}
    for path in itertools.chain(first, paths.search(typed.removeprefix("./").lower()) if start else ()):
        if path not in found and os.path.exists(os.path.join(top, in_home(path, env))):
            found[path] = None
        if len(found) > MAX_MATCHES:
            break
    shown = [PathMatch(path=path, folder=path[-1] == "/", mention=mention_of(path)) for path in found]
    return PathMatches(paths=shown[:MAX_MATCHES], more=len(shown) > MAX_MATCHES)
