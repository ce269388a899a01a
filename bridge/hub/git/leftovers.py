"""What a worktree holds that its diff does not show: ignored output, staged content, and commits that HEAD has left."""

import filecmp
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from bridge.hub.git import supplied
from bridge.hub.git.dependency_edits import edited_dependencies
from bridge.hub.git.differences import REPOSITORY, TreeEntry, folders_above, listed, printable
from bridge.hub.git.listing import MAX_FILES
from bridge.hub.git.repository import Repository, pointer_in
from bridge.hub.git.running import lines
from bridge.hub.git.stage import Stage
from bridge.hub.git.starting import DEPENDENCIES
from bridge.hub.git.work import ReviewedWork, history_of
from bridge.model.changes import Commit
from bridge.model.worktrees import Worktree

_REBUILDABLE = (
    *(name.removesuffix("/") for name in DEPENDENCIES),
    *("*.pyc", "*.egg-info", ".coverage", ".hypothesis", ".eslintcache", "*.tsbuildinfo", ".turbo", ".parcel-cache"),
    *(".pnp.cjs", ".pnp.loader.mjs", "install-state.gz"),
)
# Cargo's `target` and other caches say what they are, and so does a virtual environment of any name.
_REBUILDABLE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")
_LOG_ENTRY = re.compile(r"^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t\n]*\t?(.*)$", re.MULTILINE)
_REBASE_STEP = re.compile(r"(?:rebase|pull)\b[^:]*?\((start|finish|abort)\)")


@dataclass(frozen=True)
class Ignored:
    output: list[str]
    """Files that may exist nowhere else."""
    disposable: list[str]
    """What a tool can make again, and copies of the origin's own files."""


def ignored_in(files: Stage, worktree: Worktree, with_dependencies: bool = True) -> Ignored:
    """To find the edits among its dependencies takes a look at each of their files."""
    root, found = files.git.cwd, Ignored([], [])
    names = files.git.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    # Git lists a folder that holds only ignored files, and those files as well.
    todo = [name.removesuffix("/") for name in names]
    tops = set(todo)
    todo = [path for path in todo if tops.isdisjoint(folders_above(path))]
    given = supplied.read(worktree.path) or supplied.Supplied(source=worktree.origin)
    while todo:
        path = todo.pop()
        file = root / path
        if given.dependencies.keys() & {path, *folders_above(path)} or given.is_untouched(root, path):
            found.disposable.append(path)
            continue
        is_folder = file.is_dir() and not file.is_symlink()
        is_marked = is_folder and any(os.path.lexists(file / mark) for mark in _REBUILDABLE_MARKS)
        if is_marked or any(fnmatch(file.name, each) for each in _REBUILDABLE) or _is_copy(file, worktree.origin, path):
            found.disposable.append(path)
        elif is_folder and file.name != ".git" and os.access(file, os.R_OK | os.X_OK):
            todo += (f"{path}/{name}" for name in os.listdir(file))
        else:
            found.output.append(path)
    found.output.extend(edited_dependencies(worktree) if with_dependencies else ())
    found.output.sort()
    return found


def ignored_output(work: ReviewedWork, worktree: Worktree, with_dependencies: bool = True) -> tuple[str, ...]:
    return tuple(map(printable, ignored_in(work.files, worktree, with_dependencies).output[:MAX_FILES]))


def _is_copy(file: Path, origin: str, path: str) -> bool:
    original = Path(origin, path)
    try:
        return not (file.is_symlink() or original.is_symlink()) and filecmp.cmp(file, original, shallow=False)
    except OSError:
        return False


def unfinished(stage: Stage) -> str | None:
    """Sentences on what git has left half done in a worktree, if anything."""
    repository = stage.repository
    if trouble := repository.in_progress():
        return trouble
    if (repository.own / "BISECT_START").exists():
        return f"A bisect is in progress in {repository.root}. End it with `git bisect reset`."
    if unmerged := stage.holding_index().unmerged():
        return f"{repository.root} has unresolved conflicts in {listed(unmerged)}. Resolve them, and run `git add`."
    return None


def only_staged(work: ReviewedWork) -> list[TreeEntry]:
    """The versions that are in the index, but neither on disk nor in the last commit."""
    index = work.files.holding_index(otherwise=work.head)
    committed = {each.path for each in index.since(index.tree_of(work.head))} - index.unmerged()
    on_disk = {each.path: each.new for each in index.since(work.tree)}
    empty = index.git("hash-object", "--stdin")
    staged = (entry for path, entry in on_disk.items() if path in committed and entry.exists)
    return [entry for entry in staged if entry.mode != REPOSITORY and entry.id != empty]


def _log(file: Path) -> list[tuple[str, str, str]]:
    """The old commit, the new one and the action of each entry, oldest first."""
    return _LOG_ENTRY.findall(pointer_in(file))


def _visited(repository: Repository, branch: str) -> set[str]:
    """Every commit that the worktree has been at, but for those that an amend or a finished rebase replaced."""
    log = _log(repository.own / "logs/HEAD") if repository.own != repository.common else []
    visited: set[str] = set()
    rebase: tuple[str, set[str]] | None = None
    for old, new, action in log:
        step = match[1] if (match := _REBASE_STEP.match(action)) else None
        if step == "start":
            rebase = old, set(visited)
        elif step == "finish" and rebase:
            replaced = repository.git("rev-list", "--ignore-missing", rebase[0], f"^{new}", "--").split()
            visited, rebase = rebase[1].difference(replaced), None
        elif action.startswith("commit (amend)"):
            visited.discard(old)
        visited.add(new)
    moved_from_outside = {new for _, new, _ in _log(repository.common / "logs" / branch)} - {each[1] for each in log}
    return visited | moved_from_outside


def left_behind(work: ReviewedWork, worktree: Worktree) -> list[Commit]:
    """The session's commits on the worktree's branch that HEAD lacks, even as copies or in an amended form."""
    repository, branch = work.files.repository, f"refs/heads/{worktree.branch}"
    tip = repository.commit_named(branch)
    if not tip or (work.head and repository.is_ancestor(tip, work.head)):
        return []
    own = history_of(work.files, worktree, tip).commits
    if not work.head:
        return [*own]
    replaced = {new for _, new, _ in _log(repository.own / "logs/HEAD")} - _visited(repository, branch)
    lacking = set(repository.git("rev-list", "--cherry-pick", "--right-only", f"{work.head}...{tip}", "--").split())
    return [each for each in own if each.id in lacking - replaced]


def stashes_of(repository: Repository, worktree: Worktree) -> list[str]:
    """Git keeps one list for all of a repository's worktrees."""
    log = _log(repository.common / "logs/refs/stash")
    own = (f"WIP on {worktree.branch}: ", f"On {worktree.branch}: ")
    return [new for _, new, action in log if worktree.is_private or action.startswith(own)]


def branches_of(repository: Repository, worktree: Worktree, landing: Collection[str] = ()) -> list[str]:
    """The other branches whose last commit was made in the worktree, and is not among those in `landing`."""
    log = _log(repository.own / "logs/HEAD") if repository.own != repository.common else []
    made = {new for _, new, action in log if action.startswith("commit")}
    options = ("--format=%(objectname) %(refname:lstrip=2)", *(f"--no-merged={each}" for each in landing))
    tips = repository.git("for-each-ref", *options, "refs/heads").splitlines()
    return [name for id, name in (each.split(" ", 1) for each in tips) if id in made and name != worktree.branch]


def stranded(repository: Repository, worktree: Worktree, landing: Collection[str] = ()) -> list[str]:
    """The tips of the commits that only the worktree reaches, once those in `landing` are safe."""
    branch = f"refs/heads/{worktree.branch}"
    tips = {*_visited(repository, branch), branch, *_own_refs(repository, worktree)}
    others: tuple[str, ...] = ()
    if worktree.is_private:
        tips.update(stashes_of(repository, worktree))
    else:
        others = (f"--exclude={branch}", "--exclude=refs/stash", "--exclude=refs/bridge/start/*")
        others += (
            "--exclude=refs/worktree/*",
            "--exclude=refs/bisect/*",
            "--exclude=refs/rewritten/*",
            "--glob=refs/*",
        )
    safe = (f"^{each}" for each in (worktree.start, worktree.base, *landing) if each)
    options = ("--ignore-missing", "--parents", "--stdin", "--not", *others, "--")
    rows = [row.split() for row in repository.git("rev-list", *options, feed=lines((*tips, *safe))).splitlines()]
    parents = {parent for row in rows for parent in row[1:]}
    return [row[0] for row in rows if row[0] not in parents]


def _own_refs(repository: Repository, worktree: Worktree) -> Iterator[str]:
    if repository.own == repository.common and not worktree.is_private:
        return
    yield "HEAD"
    yield from repository.git(
        "for-each-ref", "--format=%(objectname)", "refs" if worktree.is_private else "refs/worktree"
    ).split()
    for name in ("MERGE_HEAD", "MERGE_AUTOSTASH", "rebase-merge/autostash", "rebase-apply/autostash"):
        yield from re.findall(r"[0-9a-f]{40,64}", pointer_in(repository.own / name))
