"""The files in a worktree that a merge would not bring, and that the session made or changed. Everything here blocks.

They are told by the time of their last change, which no program can set.
"""

import filecmp
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bridge.hub.checks.periods import Period
from bridge.hub.git.differences import folders_above
from bridge.hub.git.supplied import Supplied

_PACKAGE_FOLDERS = ("node_modules", "bower_components", "vendor", "Pods", "deps", ".yarn")
_is_cache = re.compile(
    r"(?:^|/)(?:__pycache__|\.(?:cache|vite|vite-temp|vitest|tmp|turbo|hypothesis|coverage|eslintcache|\w+_cache)"
    r"|[^/]*\.(?:pyc|tsbuildinfo))(?:/|$)"
).search
_INSTALLERS_RECORDS = ("package.json", ".package-lock.json", ".modules.yaml", ".yarn-integrity", "RECORD")
_MAX_SET_BACK = 200


@dataclass(slots=True)
class Unmergeable:
    strays: list[str] = field(default_factory=list)
    """Output and caches. The check runs without them."""
    dependencies: dict[str, list[str]] = field(default_factory=dict)
    """Each folder of installed packages that was changed, with the paths that differ from the project's."""

    @property
    def output(self) -> list[str]:
        return [path for path in self.strays if not _is_cache(path)]


def _holds_packages(folder: Path) -> bool:
    return folder.name in _PACKAGE_FOLDERS or os.path.lexists(folder / "pyvenv.cfg")


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


@dataclass(frozen=True, slots=True)
class UnmergeableSearch:
    root: Path
    origin: Path
    hubs: Sequence[Period]
    """A change in one of these was the making of the worktree, or its setup."""
    given: Supplied

    def among(self, paths: Iterable[str]) -> Unmergeable:
        found, tops = Unmergeable(), {path.removesuffix("/") for path in paths}
        for path in sorted(each for each in tops if tops.isdisjoint(folders_above(each))):
            self._visit(path, None, found)
        return found

    def _visit(self, path: str, packages: str | None, found: Unmergeable) -> bool:
        """Returns whether all of it is a stray."""
        file = self.root / path
        try:
            changed_at = file.lstat().st_ctime
        except OSError:
            return False
        is_new = not any(start <= changed_at <= end for start, end in self.hubs)
        if file.is_dir() and not file.is_symlink():
            return self._visit_folder(path, is_new, packages or self._as_packages(path), found)
        if not is_new or self._is_copy(path) or (not packages and self.given.is_untouched(self.root, path)):
            return False
        if packages and not _is_cache(path.removeprefix(packages)):
            found.dependencies.setdefault(packages, []).append(path)
            return False
        found.strays.append(path)
        return True

    def _as_packages(self, path: str) -> str | None:
        return path if path in self.given.dependencies or _holds_packages(self.root / path) else None

    def _visit_folder(self, path: str, is_new: bool, packages: str | None, found: Unmergeable) -> bool:
        names, first = _names_in(self.root / path), len(found.strays)
        strays = [self._visit(f"{path}/{name}", packages, found) for name in names]
        if packages and not _is_cache(path.removeprefix(packages)):
            gone = sorted({*_names_in(self.origin / path)} - {*names}) if is_new and path != packages else []
            if missing := [f"{path}/{name}" for name in gone if not _is_cache(name)]:
                found.dependencies.setdefault(packages, []).extend(missing)
            return False
        if is_new and all(strays):
            found.strays[first:] = [path]
        return is_new and all(strays)

    def _is_copy(self, path: str) -> bool:
        own, original = self.root / path, self.origin / path
        try:
            if own.is_symlink() or original.is_symlink():
                return os.readlink(own) == os.readlink(original)
            return filecmp.cmp(own, original, shallow=False)
        except OSError:
            return False

    def can_set_back(self, packages: str, paths: list[str]) -> bool:
        """Edits by hand can be undone from the project's files. What an installer did would be left half undone."""

        def has_original(path: str) -> bool:
            original = self.origin / path
            is_plain = original.parent.resolve() == original.parent and (original.is_symlink() or original.is_file())
            return is_plain and original.name not in _INSTALLERS_RECORDS

        return len(paths) <= _MAX_SET_BACK and packages in self.given.dependencies and all(map(has_original, paths))

    def copy_original(self, path: str, into: Path) -> None:
        """Scripts and links name their own folder, so the copy names the worktree."""
        original, copy = self.origin / path, into / path
        old, new = os.fsencode(f"{self.origin}/"), os.fsencode(f"{self.root}/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        if original.is_symlink():
            os.symlink(os.readlink(os.fsencode(original)).replace(old, new), copy)
            return
        content = original.read_bytes()
        copy.write_bytes(content if b"\0" in content else content.replace(old, new))
        copy.chmod(original.stat().st_mode & 0o777)
