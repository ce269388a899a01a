"""Finding the files in a tree that may hold keys. A folder is listed again only once it has changed."""

import contextlib
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.policy.keys import MAX_KEY_BYTES, has_private_key, may_be_key_file
from bridge.sandbox.folder_watch import Stamp, Walk

_MAX_FOLDERS = 100_000
_MAX_TREES = 64
_MAX_OPENED = 2000
"""Of the files whose name says nothing, one search opens so many, the nearest first."""
_SAYS_NOTHING = ("", ".txt", ".json", ".yaml", ".yml", ".asc", ".bak", ".old", ".priv", ".private", ".rsa", ".crt")
_DEPENDENCIES = frozenset(("node_modules", "site-packages", "__pycache__", ".mypy_cache", ".gradle", ".terraform"))
_DEPENDENCIES_SECONDS = 60
"""They can be most of a tree and seldom hold a key, so they are looked through less often."""


class _Folder(NamedTuple):
    stamp: Stamp | None
    subfolders: tuple[str, ...]
    dependencies: tuple[str, ...]
    files: tuple[str, ...]
    opened: dict[str, bool]
    """Whether each file that was opened has a private key."""
    is_repository: bool


@dataclass
class Candidates:
    files: list[str] = field(default_factory=list)
    repositories: list[str] = field(default_factory=list)
    opened: int = 0


class _Tree(NamedTuple):
    walk: Walk
    files: list[str]
    dependencies: list[str]
    repositories: list[str]


_folders: dict[str, _Folder] = {}
_trees: dict[tuple[str, ...], _Tree] = {}
_dependencies: dict[str, tuple[float, Walk, list[str]]] = {}


def search(roots: Iterable[str]) -> Candidates:
    """It follows no links to folders. Blocks."""
    if len(_folders) > 2 * _MAX_FOLDERS:
        _folders.clear()
        _dependencies.clear()
    if len(_trees) > _MAX_TREES:
        _trees.clear()
    found, tops = Candidates(), tuple(roots)
    if not ((tree := _trees.get(tops)) and tree.walk.is_current()):
        tree = _trees[tops] = _tree_below(tops, found)
    found.files += tree.files
    found.files += (path for folder in tree.dependencies for path in _in_dependencies(folder))
    found.files += (path for folder in tree.repositories for path in git_settings(f"{folder}/.git"))
    found.repositories += tree.repositories
    return found


def _tree_below(roots: Iterable[str], found: Candidates) -> _Tree:
    tree, waiting, seen = _Tree(Walk(), [], [], []), deque(roots), set[str]()
    while waiting and len(seen) < _MAX_FOLDERS:
        if (path := waiting.popleft()) in seen:
            continue
        seen.add(path)
        try:
            folder = _folder_at(path, tree.walk.stamp(path), found)
        except (OSError, ValueError):
            tree.walk.failed(path)
            continue
        waiting += folder.subfolders
        tree.files.extend(folder.files)
        tree.dependencies.extend(folder.dependencies)
        if folder.is_repository:
            tree.repositories.append(path)
    return tree


def git_settings(folder: str) -> Iterator[str]:
    yield from (f"{folder}/config", f"{folder}/config.worktree")
    for module, subfolders, names in os.walk(f"{folder}/modules"):
        if "config" in names:
            subfolders.clear()
            yield from git_settings(module)


def _folder_at(path: str, stamp: Stamp | None, found: Candidates) -> _Folder:
    if (known := _folders.get(path)) and stamp and known.stamp == stamp:
        return known
    is_repository = False
    subfolders, dependencies, files, opened = list[str](), list[str](), list[str](), dict[str, bool]()
    with os.scandir(path) as entries:
        for entry in entries:
            name = entry.name
            if name == ".git":
                is_repository = True
            elif entry.is_dir(follow_symlinks=False):
                (dependencies if name in _DEPENDENCIES else subfolders).append(entry.path)
            elif may_be_key_file(entry.path):
                files.append(entry.path)
            elif known and name in known.opened:
                opened[name] = known.opened[name]
            elif found.opened < _MAX_OPENED and os.path.splitext(name)[1] in _SAYS_NOTHING:
                found.opened += 1
                if (verdict := _holds_private_key(entry)) is not None:
                    opened[name] = verdict
    files += (f"{path}/{name}" for name, holds in opened.items() if holds)
    _folders[path] = _Folder(stamp, tuple(subfolders), tuple(dependencies), tuple(files), opened, is_repository)
    return _folders[path]


def _holds_private_key(entry: os.DirEntry[str]) -> bool | None:
    """None for a file that is still empty."""
    with contextlib.suppress(OSError):
        if entry.is_file(follow_symlinks=False) and (size := entry.stat().st_size) <= MAX_KEY_BYTES:
            with open(entry.path, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as file:
                return has_private_key(file.read(MAX_KEY_BYTES) or b"") if size else None
    return False


def _in_dependencies(top: str) -> list[str]:
    """Packages come with keys for their own tests, so only `.env` files count here."""
    if last := _dependencies.get(top):
        searched, walk, files = last
        if time.monotonic() - searched <= _DEPENDENCIES_SECONDS:
            return files
    if not (last and walk.is_current()):
        walk, files, waiting = Walk(spare=True), [], [top]
        for folder in waiting:
            walk.stamp(folder)
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if entry.is_dir(follow_symlinks=False):
                            waiting.append(entry.path)
                        elif entry.name.startswith(".env"):
                            files.append(entry.path)
            except OSError:
                walk.failed(folder)
    _dependencies[top] = time.monotonic(), walk, files
    return files
