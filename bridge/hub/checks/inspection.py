"""A look at the files that a check is about to run on. Everything here blocks."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bridge.hub.checks.alterations import FileEdit, alterations_in
from bridge.hub.checks.periods import Period
from bridge.hub.checks.reach import reach_of
from bridge.hub.checks.unmergeable import UnmergeableSearch
from bridge.hub.context import Context
from bridge.hub.git import supplied
from bridge.hub.git.differences import REPOSITORY, TreeEntry, printable
from bridge.hub.git.listing import MAX_FILE_BYTES
from bridge.hub.git.repository import Repository
from bridge.hub.git.running import lines
from bridge.hub.git.stage import Stage, stage_of
from bridge.hub.git.work import repository_of, review
from bridge.model.checks import Alteration
from bridge.model.errors import Conflict
from bridge.model.sessions import Session

MAX_LISTED = 200
_WEIGHT = ("check", "dependency", "test", "added-test")
_BATCH = 50


@dataclass(slots=True)
class Inspection:
    root: str
    token: str | None = None
    alterations: list[Alteration] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    """What must be taken out of the layer first, from `root`."""
    left_out: list[str] = field(default_factory=list)
    """Those of them that are worth telling."""


@dataclass(frozen=True, slots=True)
class _CheckedFiles:
    stage: Stage
    base: str
    unread: list[str]
    repositories: list[str]
    submodules: Callable[[], set[str]] = set
    """Those with changes of their own, which no merge brings."""

    @property
    def token(self) -> str:
        """A commit leaves it as it is, since the files stay the same."""
        stats = [(each.st_size, each.st_ctime_ns) for each in (os.lstat(self.stage.git.cwd / p) for p in self.unread)]
        return hashlib.sha256(repr((self.stage.tree(), self.unread, stats)).encode()).hexdigest()[:32]


@contextlib.contextmanager
def _files_of(context: Context, session: Session) -> Iterator[_CheckedFiles | None]:
    """None for a folder without git."""
    worktree = session.worktree
    repository = (
        repository_of(worktree, context.env) if worktree else Repository.containing(Path(session.cwd), context.env)
    )
    if worktree and not repository:
        raise Conflict(f"{worktree.path} has lost its .git.")
    if not repository:
        yield None
        return
    with stage_of(repository, keep_objects=False) as stage:
        if worktree:
            work = review(stage, worktree)
            inner = work.untracked_repositories
            yield _CheckedFiles(work.files, work.base, work.unread, inner, lambda: work.repositories() - {*inner})
            return
        files = stage.holding_index().unhidden()
        unstaged = files.unstaged(repository.prefix_of(Path(session.cwd)))
        changed = [*unstaged.modified, *unstaged.untracked]
        unread = {path for path in changed if files.size_of(path) > MAX_FILE_BYTES}
        files.take([path for path in changed if path not in unread], unstaged.deleted)
        base = repository.commit_named(session.base or "HEAD")
        yield _CheckedFiles(files, stage.tree_of(base), sorted(unread), [])


def token_of(context: Context, session: Session) -> str | None:
    with _files_of(context, session) as files:
        return files.token if files else None


def inspect(
    context: Context, session: Session, command: str, folder: str, hubs: Sequence[Period], originals: Path
) -> Inspection:
    """`hubs` are the times in which only the hub wrote to the worktree. `originals` gets the files to put back."""
    with _files_of(context, session) as files:
        if files is None:
            return Inspection(session.cwd)
        stage, root = files.stage, files.stage.git.cwd
        within = stage.repository.prefix_of(Path(folder))
        reach = reach_of(command, within, lambda path: stage.git.ask("cat-file", "blob", f"{files.base}:{path}"))
        found = Inspection(str(root), files.token, list(alterations_in(_edits(files), reach)))
        if session.worktree:
            ignored = stage.git.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
            given = supplied.read(str(root)) or supplied.Supplied(source=session.worktree.origin)
            # The copying of dependencies can go on into the first turn, which waits for it.
            copied = (0, given.copied_until / 1e9 - 1e-6)
            search = UnmergeableSearch(root, Path(session.worktree.origin), (*hubs, copied), given)
            _add_unmergeable(found, search, [*ignored, *files.repositories], originals)
            found.alterations += _unseen_by_a_merge(files, Path(session.worktree.origin))
    found.alterations.sort(key=lambda each: _WEIGHT.index(each.kind))
    return found


def _add_unmergeable(found: Inspection, search: UnmergeableSearch, paths: list[str], originals: Path) -> None:
    unmergeable = search.among(paths)
    found.removed, found.left_out = list(unmergeable.strays), list(map(printable, unmergeable.output))
    for packages, changed in unmergeable.dependencies.items():
        path, what = (changed[0], "changed") if len(changed) == 1 else (packages, f"changed {len(changed):,} files")
        if search.can_set_back(packages, changed):
            for each in changed:
                search.copy_original(each, originals)
            found.removed += changed
            what += ", so the check had the project's own"
        found.alterations.append(Alteration(path=printable(path), kind="dependency", what=what))


def _unseen_by_a_merge(files: _CheckedFiles, origin: Path) -> Iterator[Alteration]:
    for path in sorted(files.submodules()):
        yield Alteration(path=printable(path), kind="dependency", what="changed this submodule")
    # A merge takes such a file for one that a sparse checkout lacks, and keeps it.
    for path in (line[2:] for line in files.stage.git.fields("ls-files", "-z", "-v") if line[0] in "Ss"):
        if os.path.lexists(origin / path):
            yield Alteration(path=printable(path), kind="check", what="deleted, with that hidden from git")


def _edits(files: _CheckedFiles) -> Iterator[FileEdit]:
    differences = files.stage.since(files.base)
    for start in range(0, len(differences), _BATCH):
        batch = differences[start : start + _BATCH]
        texts = _texts(files.stage, [side for each in batch for side in (each.old, each.new)])
        yield from (FileEdit(each.path, texts.get(each.old.id), texts.get(each.new.id)) for each in batch)
    yield from (FileEdit(path, "(before)", "(too large)") for path in files.unread)


def _texts(stage: Stage, entries: list[TreeEntry]) -> dict[str, str]:
    """By id. The id itself stands in for what is large, or is no file."""
    texts = {each.id: each.id for each in entries if each.exists}
    blobs = dict.fromkeys(each.id for each in entries if each.exists and each.mode != REPOSITORY)
    sizes = (line.split() for line in stage.git("cat-file", "--batch-check", feed=lines(blobs)).splitlines())
    small = [(each[0], int(each[2])) for each in sizes if each[1] == "blob" and int(each[2]) <= MAX_FILE_BYTES]
    data, position = stage.git.raw("cat-file", "--batch", feed=lines(id for id, _ in small)), 0
    for id, size in small:
        start = data.index(b"\n", position) + 1
        texts[id], position = data[start : start + size].decode("utf-8-sig", "replace"), start + size + 1
    return texts
