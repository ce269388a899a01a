"""What a session has changed in the dependencies that its worktree was given."""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from bridge.hub.git import supplied
from bridge.hub.git.repository import pointer_in
from bridge.model.worktrees import Worktree

_WRITTEN_BY_TOOLS = re.compile(
    r"(?:^|/)(?:__pycache__|[^/]+\.(?:egg|dist)-info|node_modules/\.(?!pnpm/)[^/]+|vendor/composer)(?:/|$)"
    r"|\.(?:pyc|tsbuildinfo)$"
)
_IS_CACHE = re.compile(r"/__pycache__/|(?:^|/)node_modules/\.(?:cache|vite|vite-temp|vitest|tmp)/")
_PACKAGE = re.compile(r".*(?:^|/)(?:node_modules/(?:@[^/]+/)?[^/]+(?=/)|site-packages(?=/))")


def changed_in_dependencies(worktree: Worktree) -> list[str]:
    """Every file that was written since the copy, by an install too, apart from caches. From the worktree's top."""
    return sorted(path for _, path, is_changed in _files(worktree) if is_changed and not _WRITTEN_BY_TOOLS.search(path))


def edited_dependencies(worktree: Worktree) -> list[str]:
    """Those of the changed files that no install would bring back.

    An installer replaces a whole package, or lists what it wrote, as Python's do. An edit leaves the rest as it was.
    """
    changed, partly_old, installed = defaultdict[str, list[str]](list), set[str](), set[str]()
    for top, path, is_changed in _files(worktree):
        if is_changed and path.endswith(".dist-info/RECORD"):
            installed.update(_installed_by(Path(worktree.path), path))
        if not is_changed:
            partly_old.add(_package_of(top, path))
        elif not _WRITTEN_BY_TOOLS.search(path):
            changed[_package_of(top, path)].append(path)
    partly_old.discard("")
    return sorted(path for package in partly_old & changed.keys() for path in changed[package] if path not in installed)


def mere_copies(worktree: Worktree) -> list[str]:
    """The folders of dependencies that copying would bring back: neither a session nor `setup` has written in them."""
    record = supplied.read(worktree.path) or supplied.Supplied(source=worktree.origin)
    left = dict(record.originals)
    seen = set[str]()
    for top, path, is_changed in _files(worktree):
        seen.add(top)
        if top not in left or path == f"{top}/.gitignore" or _IS_CACHE.search(path):
            continue
        if is_changed or not _is_dated_as(f"{worktree.path}/{path}", left[top] + path[len(top) :]):
            del left[top]
    return sorted(seen & left.keys())


def _is_dated_as(copy: str, original: str) -> bool:
    try:
        ours, theirs = os.lstat(copy), os.lstat(original)
    except OSError:
        return False
    later = ours.st_mtime_ns - theirs.st_mtime_ns
    return later == supplied.REWRITTEN_LATER_NS or (later == 0 and ours.st_size == theirs.st_size)


def _package_of(top: str, path: str) -> str:
    """Empty for the package manager's own files."""
    if found := _PACKAGE.match(path):
        return found[0]
    name, is_deeper, _ = path[len(top) + 1 :].partition("/")
    return f"{top}/{name}" if is_deeper and name not in (".pnpm", "bin") else ""


def _installed_by(root: Path, record: str) -> Iterator[str]:
    """A file that is newer than the list was edited after the install."""
    listed_at, packages = (root / record).lstat().st_ctime_ns, os.path.dirname(os.path.dirname(record))
    for line in pointer_in(root / record).splitlines():
        path = os.path.normpath(os.path.join(packages, line.rsplit(",", 2)[0].strip('"')))
        if os.path.lexists(root / path) and (root / path).lstat().st_mtime_ns <= listed_at:
            yield path


def _files(worktree: Worktree) -> Iterator[tuple[str, str, bool]]:
    """Each with its folder of dependencies, and whether it has changed."""
    if (record := supplied.read(worktree.path)) is None:
        return
    source = record.source if os.path.isdir(record.source) else worktree.origin
    for top, since in record.dependencies.items():
        original = record.originals.get(top, "")
        original = original if os.path.isdir(original) else f"{source}/{top}"
        waiting = [top] if os.path.realpath(place := f"{worktree.path}/{top}") == place else []
        while waiting:
            folder = waiting.pop()
            try:
                for entry in list(os.scandir(f"{worktree.path}/{folder}")):
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(f"{folder}/{entry.name}")
                    elif entry.is_file(follow_symlinks=False):
                        path = f"{folder}/{entry.name}"
                        yield top, path, _has_changed(entry, original + path[len(top) :], since)
            except OSError:
                continue


def _has_changed(file: os.DirEntry[str], original: str, since: int) -> bool:
    """A command cannot set a file's ctime back. But `chmod` moves it too, and installers run that on every script."""
    try:
        status = file.stat(follow_symlinks=False)
        if status.st_ctime_ns < since:
            return False
        return status.st_mtime_ns >= since or not filecmp.cmp(file.path, original, shallow=False)
    except OSError:
        return os.path.lexists(file.path)
