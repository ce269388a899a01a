"""Finding the control files that no name gives away: what a link leads to, and what git's settings name."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from bridge.model.places import Places
from bridge.sandbox.control.repositories import Checkout, text_of
from bridge.sandbox.control.supervisor.layout import REF, Layout, holds_packages
from bridge.sandbox.folder_watch import Stamp, Walk

_NAMED = re.compile(r'(?:^|\])\s*(hooksPath|path|fsmonitor)\s*=\s*"?([^"\n#;]+)', re.IGNORECASE | re.MULTILINE)
_NOT_WORTH_A_LOOK = ("objects", "refs", "logs", "lfs")
_MAX_LINKS = 40
_MAX_FOLDERS = 100_000

_Listing = tuple[Stamp | None, list[str], list[str], list[str]]


class _Search(NamedTuple):
    roots: list[str]
    walk: Walk
    links: list[str]
    tops: list[str]
    """The folders that have a `.git`."""


class _NamesAlone(Layout):
    def is_git_folder(self, folder: str) -> bool:
        raise OSError("Only the disk can tell.")


class TreeSurvey:
    """Lists a folder again only if it has changed."""

    def __init__(self) -> None:
        self._listed: dict[str, _Listing] = {}
        self._last: _Search | None = None
        self._named: tuple[Places | None, set[str]] = None, set()
        self.checkouts: list[Checkout] = []
        self.foreseen: dict[object, tuple[str, ...]] = {}
        """For each command, what it is about to make control files of, by a link or a new checkout."""

    def describe(self, places: Places, frozen: Iterable[str]) -> dict[str, list[str]]:
        """Returns the arguments of a `Layout`. Blocks."""
        roots, names = list(places.roots), list(places.control_names)
        by_name = Layout(roots, names, [], [], [], [], [])
        own = [*places.git_folders, *(f"{root}/.git" for root in roots if os.path.lexists(f"{root}/.git"))]
        targets = [path for path in self._unnamed(places) if not self._known(by_name, path) and not _is_git(path)]
        pinned, anchors, packages = list(own), list[str](), list[str]()
        links, self.checkouts = self._search(roots)
        for checkout in self.checkouts:
            anchors += [str(checkout.git_folder)] if not checkout.git_folder.is_relative_to(checkout.top) else []
            for path in named_by(checkout, places.home):
                *passed, real = _trail(path)
                pinned += passed
                if not self._known(by_name, real):
                    targets.append(real)
                elif by_name.kind(real)[1] not in (str(checkout.top), str(checkout.common)):
                    anchors.append(real)  # A part's `.husky` serves the whole, so no other folder may take its place.
            if os.path.isfile(checkout.top / "vendor/composer/installed.json"):
                packages += [str(checkout.top / "vendor")] if os.path.isfile(checkout.top / "composer.lock") else []
        for path in sum(list(self.foreseen.values()), ()):
            *passed, real = _trail(path)
            if not (self._known(by_name, real) or _is_git(real)):
                targets.append(real)
                pinned += passed
        layout = Layout(roots, names, targets, [], [], [], [])
        for link in links:
            if self._known(layout, link) or (layout.is_anchored(link) and os.path.basename(link)[0] == "."):
                *passed, real = _trail(link)
                if not (self._known(by_name, real) or _is_git(real)):
                    targets.append(real)
                    pinned += passed
        described = {"targets": targets, "frozen": list(frozen), "pinned": pinned, "anchors": anchors}
        kept = {key: sorted(set(paths)) for key, paths in described.items()}
        return {"roots": roots, "names": names, "packages": packages, **kept}

    def folders_with(self, name: str) -> list[str]:
        """Those that had an entry of this name, which starts with a dot, at the last search."""
        return [folder for folder, entry in self._listed.items() if name in entry[3]]

    def _known(self, layout: Layout, path: str) -> bool:
        try:
            return layout.kind(path)[0] not in ("", REF)
        except OSError:
            return False

    def _search(self, roots: list[str]) -> tuple[list[str], list[Checkout]]:
        if not ((last := self._last) and last.roots == roots and last.walk.is_current()):
            last = self._last = self._walk(roots)
        return last.links, [checkout for top in last.tops if (checkout := Checkout.at(Path(top)))]

    def _walk(self, roots: list[str]) -> _Search:
        found, folders = _Search(roots, Walk(), [], []), list(dict.fromkeys(roots))
        listed: dict[str, _Listing] = {}
        for folder in folders:
            if folder in listed or len(listed) > _MAX_FOLDERS:
                continue
            try:
                stamp, entry = found.walk.stamp(folder), self._listed.get(folder)
                listed[folder] = entry = entry if entry and stamp and entry[0] == stamp else (stamp, *_list(folder))
            except OSError:
                found.walk.failed(folder)
                continue
            folders += entry[1]
            found.links.extend(entry[2])
            if ".git" in entry[3]:
                found.tops.append(folder)
        self._listed = listed
        return found

    def _unnamed(self, places: Places) -> list[str]:
        """The known control files, less those that their names give away whatever is on the disk."""
        if self._named[0] is not places:
            layout = _NamesAlone(list(places.roots), list(places.control_names), [], [], [], [], [])
            self._named = places, {path for path in places.control if self._known(layout, path)}
        return [path for path in places.control if path not in self._named[1]]


def _is_git(path: str) -> bool:
    return path.endswith("/.git") or (os.path.isfile(f"{path}/HEAD") and os.path.isdir(f"{path}/objects"))


def _list(folder: str) -> tuple[list[str], list[str], list[str]]:
    """The folders to search, the links, and the names that start with a dot."""
    with os.scandir(folder) as listing:
        entries = list(listing)
    passed_over = _NOT_WORTH_A_LOOK if any(entry.name == "HEAD" for entry in entries) else ()
    folders = [
        entry.path
        for entry in entries
        if entry.is_dir(follow_symlinks=False) and not (entry.name in passed_over or holds_packages(entry.name.lower()))
    ]
    links = [entry.path for entry in entries if entry.is_symlink()]
    return folders, links, [entry.name for entry in entries if entry.name[0] == "."]


def named_by(checkout: Checkout, home: str) -> Iterator[str]:
    """Its folders of hooks, its file watcher, and the files that its settings include."""
    configs = [checkout.common / "config", checkout.git_folder / "config.worktree", Path(home, ".gitconfig")]
    for config in configs:
        for key, value in _NAMED.findall(text_of(config)):
            named, is_include = value.strip().replace("\0", ""), key.lower() == "path"
            path = (
                Path(home, named[2:]) if named[:2] == "~/" else (config.parent if is_include else checkout.top) / named
            )
            if is_include and len(configs) < 50:
                configs.append(path)
            if (key.lower() != "fsmonitor" or path.is_file()) and path != checkout.top:
                yield str(path)


def _trail(path: str) -> list[str]:
    """Each link on the way to a path, and then where it ends, whether or not anything is there."""
    passed, here, names = list[str](), "", path.split("/")[::-1]
    while names and len(passed) < _MAX_LINKS:
        if (name := names.pop()) in ("", ".", ".."):
            here = here.rpartition("/")[0] if name == ".." else here
        elif os.path.lexists(step := f"{here}/{name}") and stat.S_ISLNK(os.lstat(step).st_mode):
            passed.append(step)
            target = os.readlink(step)
            here = "" if target[0] == "/" else here
            names += target.split("/")[::-1]
        else:
            here = step
    return [*passed, here or "/"]
