"""Which paths are control files, and of what kind. The hub and the supervisor work from the same description."""

import os

FILE, HOOK, CONFIG, POINTER, REF, FROZEN = "file", "hook", "config", "pointer", "ref", "frozen"
"""A `POINTER` tells git where a repository is. A `REF` is no control file, but the hub must know who wrote it."""

GIT_MARKS = (("objects", "refs", "HEAD"), ("objects", "refs", "worktrees"), ("HEAD", "commondir"))
"""Git takes settings from a folder that holds any of these sets, whatever its name."""
MARK_NAMES = frozenset(name for marks in GIT_MARKS for name in marks)

_IN_GIT = {
    "config": CONFIG,
    "config.worktree": CONFIG,
    "commondir": POINTER,
    "gitdir": POINTER,
    "hooks": HOOK,
    "refs": REF,
    "packed-refs": REF,
    "reftable": REF,
}
DEPENDENCIES = frozenset(
    (
        *("site-packages", "dist-packages", "__pypackages__", ".venv", ".tox", ".nox", ".pnpm-store", ".yarn"),
        *("bower_components", ".terraform", ".build", "_deps", ".cache", ".uv-cache", ".cargo", ".bundle"),
    )
)


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def holds_packages(name: str) -> bool:
    """Nobody opens a project in such a folder, and packages ship their authors' editor settings."""
    return name in DEPENDENCIES or "node_modules" in name


def exists(path: str) -> bool:
    """Raises where it cannot tell, or a command could hide a repository by closing a folder above it."""
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def _fits(name: str, pattern: str) -> bool:
    start, star, end = pattern.partition("*")
    return name.startswith(start) and name.endswith(end) if star else name == pattern


def _starts_alike(names: list[str], patterns: list[str]) -> bool:
    return all(map(_fits, names, patterns))


def _split(path: str) -> list[str]:
    return path.lower().strip("/").split("/")  # Some file systems take `.GIT` for `.git`.


class Layout:
    def __init__(
        self,
        roots: list[str],
        names: list[str],
        targets: list[str],
        frozen: list[str],
        pinned: list[str],
        anchors: list[str],
        packages: list[str],
    ) -> None:
        """`names` mark a control file at any depth, and `targets` are those that no name gives away.

        Nothing may be moved or linked into the place of an anchor or of a folder above it. What is `pinned` may not be
        moved away either. `packages` are folders of installed packages that no name gives away.
        """
        self.roots = sorted(roots, key=len, reverse=True)
        self._names = [_split(name) for name in names if name != ".git"]
        self._first_names = {name[0] for name in self._names}
        self._endings = tuple(name[1:] for name in self._first_names if name[0] == "*")
        self._targets = [_split(target) for target in targets]
        self._target_starts = tuple(target.lower().partition("*")[0] for target in targets)
        self.frozen, self._packages = frozen, tuple(f"{folder}/" for folder in packages)
        self._pinned = [*self._targets, *map(_split, (*frozen, *pinned))]
        self._anchors = [*self._pinned, *map(_split, anchors)]
        self._telling = frozenset((*self._first_names, *_IN_GIT, *map(str.lower, MARK_NAMES), ".git"))
        self._special_starts = (*self._target_starts, *map(str.lower, frozen))
        self._root_starts = [(root, root.rstrip("/") + "/") for root in self.roots]
        self._last_plain = "", ""
        self.assumed = ""
        """A folder that is about to become a git folder."""

    def root_of(self, path: str) -> str | None:
        for root, start in self._root_starts:
            if path.startswith(start) or path == root:
                return root
        return None

    def is_plain(self, path: str) -> bool:
        """The quick test that nearly every path passes: a file there is no control file, and makes none of another."""
        if path in self._last_plain:
            return True
        below = path[len(self.root_of(path) or "") :].lower()
        for ending in self._endings:
            if ending in below:
                return False
        if not self._telling.isdisjoint(below.split("/")) or path.lower().startswith(self._special_starts):
            return False
        self._last_plain = path, self._last_plain[0]
        return True

    def is_git_folder(self, folder: str) -> bool:
        named = folder[-5:].lower() == "/.git" or folder == self.assumed
        return named or any(all(exists(f"{folder}/{name}") for name in marks) for marks in GIT_MARKS)

    def makes_a_git_folder(self, path: str) -> bool:
        """Whether something new at this path would turn its folder into one."""
        folder, _, name = path.rpartition("/")
        if name not in MARK_NAMES or not self.root_of(path) or self.is_git_folder(folder):
            return False
        return any(all(each == name or exists(f"{folder}/{each}") for each in marks) for marks in GIT_MARKS)

    def kind(self, path: str) -> tuple[str, str]:
        """Returns the kind, or "", and the folder whose control file it is."""
        if self.is_plain(path) or (root := self.root_of(path)) is None:
            return "", ""
        if self.frozen and any(within(path, frozen) for frozen in self.frozen):
            return FROZEN, root
        root = root.rstrip("/")
        typed, names = path[len(root) + 1 :].split("/"), _split(path[len(root) :])
        found, in_packages = ("", ""), path.startswith(self._packages)
        for depth, name in enumerate(names):
            if name in _IN_GIT and self.is_git_folder(holder := "/".join((root, *typed[:depth]))):
                if kind := _kind_in_git(names[depth:]):
                    found = found if kind == REF and found[0] else (kind, holder)
                    if kind != REF:
                        return found
            elif name == ".git" and depth == len(names) - 1:
                return POINTER, path[:-5]
            elif found[0] == FILE:
                if names[depth - 1] == "worktrees" and found[1].count("/") == root.count("/") + depth - 2:
                    found = "", ""  # A host keeps whole checkouts in its folder.
            elif in_packages or holds_packages(name):
                in_packages = True
            elif (name in self._first_names or name.endswith(self._endings)) and found[0] != REF:
                rest = names[depth:]
                if any(len(rest) >= len(each) and _starts_alike(rest, each) for each in self._names):
                    found = FILE, "/".join((root, *typed[:depth]))
        if found[0] != FILE and path.lower().startswith(self._target_starts):
            whole = _split(path)
            for target in self._targets:
                if len(whole) >= len(target) and _starts_alike(whole, target):
                    return FILE, root
        return found

    def is_pinned(self, path: str) -> bool:
        return self._leads_to(path, self._pinned)

    def is_anchored(self, path: str) -> bool:
        """Whether a link or a whole folder at this path would bring control files with it."""
        starts_a_name = os.path.basename(path).lower() in self._first_names and not self.in_packages(path)
        return self.root_of(path) is not None and (starts_a_name or self._leads_to(path, self._anchors))

    def _leads_to(self, path: str, places: list[list[str]]) -> bool:
        names = _split(path)
        return any(len(names) <= len(place) and _starts_alike(names, place) for place in places)

    def in_packages(self, path: str) -> bool:
        below = path[len(self.root_of(path) or path) :].lower()
        return (
            f"{path}/".startswith(self._packages)
            or "node_modules" in below
            or not DEPENDENCIES.isdisjoint(below.split("/"))
        )

    def in_git(self, path: str) -> bool:
        return self.root_of(path) is not None and "/.git/" in f"{path.lower()}/"


def _kind_in_git(names: list[str]) -> str:
    kind = _IN_GIT[names[0]]
    if kind == HOOK:
        return "" if len(names) == 2 and names[1].endswith(".sample") else kind
    if kind == REF:
        of_interest = names[0] != "refs" or len(names) == 1 or names[1] in ("heads", "remotes", "stash")
        return kind if of_interest and not names[-1].endswith(".lock") else ""
    return kind
