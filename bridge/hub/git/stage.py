"""A temporary git folder of the hub's own, through which it reads and writes a repository's files.

It shares the repository's objects, but has its own index and a config that the hub wrote. So no filter, driver or
hook that the repository names can run, even one that an agent adds while a call is under way. Only plumbing is used,
since `git add` and `git status` start a git in each submodule, under that submodule's config.
"""

import contextlib
import os
import stat
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.hub.git import differences
from bridge.hub.git.differences import Difference, TreeEntry
from bridge.hub.git.repository import Repository, read_regular
from bridge.hub.git.running import Git, nul_ended
from bridge.hub.git.settings import config_file
from bridge.hub.settings.temporary import temporary_folder

_SETTINGS = (
    *("core.splitIndex=false", "core.untrackedCache=false", "core.sparseCheckout=false", "index.sparse=false"),
    *("core.safecrlf=false", "core.ignoreStat=false", "user.useConfigOnly=true", "i18n.commitEncoding=UTF-8"),
    *("merge.directoryRenames=false", "diff.suppressBlankEmpty=false"),
)
# A larger file is more likely to be behind a filter that stores it elsewhere, such as git-annex's.
_MAX_UNFILTERED_BYTES = 16 << 20
_BRIDGE = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "bridge"), ("EMAIL", "bridge@localhost"))
}


@dataclass(frozen=True)
class Unstaged:
    """How the files differ from an index."""

    deleted: list[str]
    modified: list[str]
    untracked: list[str]
    repositories: list[str]
    """Untracked ones, whose files git does not look at."""


@dataclass(frozen=True)
class Stage:
    repository: Repository
    folder: Path
    git: Git

    @property
    def index(self) -> Path:
        return Path(self.git.env["GIT_INDEX_FILE"])

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def holding(self, tree: str | None) -> "Stage":
        """With an index of its own."""
        other = replace(self, git=self.git.with_env(GIT_INDEX_FILE=self.new_folder() / "index"))
        other.git("read-tree", tree or "--empty")
        return other

    def holding_index(self, otherwise: str | None = None) -> "Stage":
        """With a copy of the repository's index, whose dates spare reading every file."""
        if not (found := read_regular(self.repository.own / "index")):
            return self.holding(otherwise)
        index = self.new_folder() / "index"
        index.write_bytes(found[0])
        os.utime(index, ns=(found[1], found[1]))  # Git distrusts the date of a file that is as new as the index.
        return replace(self, git=self.git.with_env(GIT_INDEX_FILE=index))

    def unhidden(self) -> "Stage":
        """Lets git see edits under `assume-unchanged` and `skip-worktree`. What a sparse checkout lacks stays so."""
        marked = [(line[0], line[2:]) for line in self.git.fields("ls-files", "-z", "-v")]
        assumed = [path for mark, path in marked if mark in "hs"]
        skipped = [path for mark, path in marked if mark in "Ss" and os.path.lexists(self.git.cwd / path)]
        for option, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
            if paths:
                self.git("update-index", option, "-z", "--stdin", feed=nul_ended(paths))
        return self

    def at(self, root: Path) -> "Stage":
        return replace(self, git=replace(self.git, cwd=root).with_env(GIT_WORK_TREE=root))

    def refresh(self) -> None:
        self.git("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")

    def unstaged(self, prefix: str = "") -> Unstaged:
        self.refresh()
        within = _within(prefix)
        fields = self.git.fields("diff-files", "--name-status", "-z", "--ignore-submodules=dirty", *within)
        statuses = dict(zip(fields[1::2], fields[::2], strict=True))
        gone = {path for path, status in statuses.items() if status == "D" or self._cannot_be_stored(path)}
        others = self.git.fields("ls-files", "-z", "--others", "--exclude-standard", *within)
        return Unstaged(
            deleted=sorted(gone),
            modified=[path for path in statuses if path not in gone],
            untracked=[path for path in others if path[-1] != "/"],
            repositories=[path[:-1] for path in others if path[-1] == "/"],
        )

    def _cannot_be_stored(self, path: str) -> bool:
        try:
            return stat.S_IFMT((self.git.cwd / path).lstat().st_mode) not in (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR)
        except OSError:
            return False

    def size_of(self, path: str) -> int:
        try:
            return (self.git.cwd / path).lstat().st_size
        except OSError:
            return 0

    def take(self, paths: Sequence[str], deleted: Sequence[str] = ()) -> None:
        """From the disk into the index."""
        if deleted:
            self.git("update-index", "--force-remove", "-z", "--stdin", feed=nul_ended(deleted))
        if paths:
            self.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", feed=nul_ended(paths))

    def take_all(self, unstaged: Unstaged) -> None:
        self.take([*unstaged.modified, *unstaged.untracked], unstaged.deleted)

    def with_skipped_filter(self, paths: Iterable[str]) -> list[str]:
        """Those of the paths whose filter only the repository's own config names, and so is not run here."""
        if not (skipped := self.repository.settings.skipped_filters):
            return []
        fields = self.git("check-attr", "-z", "--stdin", "filter", feed=nul_ended(paths)).split("\0")[:-1]
        return [path for path, name in zip(fields[::3], fields[2::3], strict=True) if name in skipped]

    def take_unfiltered(self) -> None:
        """The blob of such a file may be encrypted, so its text is on disk alone, even if git sees no change."""
        if self.repository.settings.skipped_filters:
            filtered = self.with_skipped_filter(self.git.fields("ls-files", "-z"))
            small = (path for path in filtered if self.size_of(path) <= _MAX_UNFILTERED_BYTES)
            paths = [path for path in small if (self.git.cwd / path).is_file()]
            self.take(paths, deleted=paths)

    def put(self, entries: Iterable[TreeEntry]) -> None:
        removals_first = sorted(entries, key=lambda entry: entry.exists)
        lines = (f"{entry.mode} {entry.id}\t{entry.path}" for entry in removals_first)
        self.git("update-index", "-z", "--index-info", feed=nul_ended(lines))

    def tree_with(self, tree: str | None, entries: Iterable[TreeEntry]) -> str:
        draft = self.holding(tree)
        draft.put(entries)
        return draft.tree()

    def tree(self) -> str:
        return self.git("write-tree", "--missing-ok")

    def tree_of(self, commit: str | None) -> str:
        return self.git("rev-parse", "--verify", f"{commit}^{{tree}}") if commit else self.git("mktree")

    def since(self, tree: str, prefix: str = "", renames: bool = False) -> list[Difference]:
        """How the index differs from `tree`."""
        options = ("--raw", "-z", "--ignore-submodules=none", "-M" if renames else "--no-renames")
        return differences.parse(self.git.fields("diff-index", "--cached", *options, tree, *_within(prefix)))

    def between(self, old: str, new: str) -> list[Difference]:
        options = ("--raw", "-z", "--ignore-submodules=none", "--no-renames")
        return differences.parse(self.git.fields("diff-tree", "-r", *options, old, new))

    def unmerged(self) -> set[str]:
        return {line.partition("\t")[2] for line in self.git.fields("ls-files", "-z", "--unmerged")}

    def submodules(self) -> list[TreeEntry]:
        lines = (line.partition("\t") for line in self.git.fields("ls-files", "-z", "--stage"))
        return [
            TreeEntry(path, *head.split()[:2]) for head, _, path in lines if head.startswith(differences.REPOSITORY)
        ]

    def commit_as_bridge(self, tree: str, parent: str | None, message: str) -> str:
        parents = ("-p", parent) if parent else ()
        return self.git.with_env(**_BRIDGE)("commit-tree", "--no-gpg-sign", *parents, "-m", message, tree)


def _within(prefix: str) -> tuple[str, ...]:
    return ("--", f":(literal){prefix}") if prefix else ()


@contextlib.contextmanager
def stage_of(repository: Repository, keep_objects: bool) -> Iterator[Stage]:
    """Without `keep_objects`, nothing is written in the repository."""
    with temporary_folder("git") as name:
        folder, objects = Path(name), repository.common / "objects"
        _lay_out(folder, repository, keep_objects)
        git = Git.of_user(repository.root, repository.env).with_settings(*_SETTINGS)
        git = git.with_env(GIT_DIR=folder, GIT_WORK_TREE=repository.root, GIT_INDEX_FILE=folder / "index")
        if keep_objects:
            git = git.with_env(GIT_OBJECT_DIRECTORY=objects)
        else:
            (folder / "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
        yield Stage(repository, folder, git)


def _lay_out(folder: Path, repository: Repository, keep_objects: bool) -> None:
    for name in ("refs", "info", "objects/info"):
        (folder / name).mkdir(parents=True)
    (folder / "HEAD").write_text("ref: refs/heads/none\n")
    settings = repository.settings
    own = [("core.repositoryformatversion", "1"), ("extensions.objectformat", settings.object_format)]
    store = [("lfs.storage", str(repository.common / "lfs"))] if keep_objects else []
    (folder / "config").write_bytes(config_file([*own, *store, *settings.followed]))
    # With `diff` unspecified, no attribute can pass a changed file off as binary.
    for name, last_line in (("info/exclude", b""), ("info/attributes", b"\n* !diff\n")):
        found = read_regular(repository.common / name)
        (folder / name).write_bytes((found[0] if found else b"") + last_line)
    for shared in repository.own.glob("sharedindex.*"):
        if found := read_regular(shared):
            (folder / shared.name).write_bytes(found[0])
