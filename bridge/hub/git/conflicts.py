"""Finding what keeps a worktree from merging, and putting it where the session's agent can resolve it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.hub.git import pending, separate
from bridge.hub.git.branch_merging import base_elsewhere
from bridge.hub.git.branches import head_of_base
from bridge.hub.git.differences import listed
from bridge.hub.git.key_files import key_files
from bridge.hub.git.landing import landed
from bridge.hub.git.merging import OURS, THEIRS, attempt_merge, present_files, target_of
from bridge.hub.git.running import disk_errors
from bridge.hub.git.stage import Stage
from bridge.hub.git.starting import protect_from_gc
from bridge.hub.git.work import ReviewedWork
from bridge.hub.git.worktrees import looking
from bridge.model.errors import Conflict
from bridge.model.worktrees import Base, Worktree


@dataclass(frozen=True)
class Clash:
    files: tuple[str, ...]
    target: str
    """What the work conflicts with, as people say it."""
    commit: str | None = None
    """What the agent is to merge. If None, the other side is uncommitted, and is now in the worktree's files."""
    unmarked: tuple[str, ...] = ()
    """Those of the files that can hold no markers."""
    worktree: Worktree | None = None
    """As it is now, if that has changed."""


@disk_errors()
def prepare(worktree: Worktree, other: Base | None, env: Mapping[str, str]) -> Clash:
    """Raises if there is no conflict. No agent may be at work in the worktree."""
    with looking(worktree, env) as (origin, work):
        repository = origin.repository
        work.files.take(work.unread)
        tree, elsewhere = work.files.tree(), base_elsewhere(repository, worktree)
        if other:
            if worktree.project_repository:
                project = separate.project_repository(worktree, repository.env)
                separate.offer(project, work.files.repository, other.commit)
            # All that the branch has since it left the other counts, as it does for a pull request.
            shared = repository.git.ask("merge-base", other.commit, work.head or worktree.base)
            own = origin.tree_with(work.head, (each.new for each in origin.between(work.base, tree)))
            files = attempt_merge(origin, origin.tree_of(shared), origin.tree_of(other.commit), own)[1]
            return Clash(_some(files, other.name), other.name, other.commit)
        head = head_of_base(repository, elsewhere) if elsewhere else repository.commit_named("HEAD")
        target = elsewhere.branch if elsewhere else target_of(repository, worktree) or "the project"
        current = origin.tree_of(head) if elsewhere else present_files(origin, worktree)
        scratch, files = attempt_merge(origin, work.base, current, tree)
        clash = Clash(_some(files, target), target)
        if elsewhere or (head and not worktree.is_private and _committed(origin, work, head) & files):
            if head:
                separate.offer(repository, work.files.repository, head)
            return replace(clash, commit=head)
        if worktree.is_strangers or not worktree.start:
            raise Conflict(
                f"The conflict in {listed(files)} is with changes that you have not committed, which this worktree "
                "cannot be given. Commit or stash them first."
            )
        return _marked(scratch, worktree, work, clash, current, tree)


def _some(files: set[str], target: str) -> tuple[str, ...]:
    if not files:
        raise Conflict(f"The worktree has no conflict with {target}, so there is nothing to hand to the agent.")
    return tuple(sorted(files))


def _committed(origin: Stage, work: ReviewedWork, head: str) -> set[str]:
    """The files that the target's new commits change, and those that the worktree has renamed them to."""
    shared = origin.tree_of(origin.repository.git.ask("merge-base", head, work.head) if work.head else None)
    changed = {each.path for each in origin.between(shared, head)}
    return changed | {each.path for each in work.files.since(shared, renames=True) if each.old.path in changed}


def _marked(scratch: Stage, worktree: Worktree, work: ReviewedWork, clash: Clash, current: str, tree: str) -> Clash:
    """Moves the worktree's start up to the project's version of these files, so that resolving them is enough."""
    own = {each.path for each in scratch.between(work.base, tree)}
    theirs = {each.path: each.new for each in scratch.between(work.base, current)}
    paths = {*clash.files, *(own & theirs.keys())}
    arriving = [entry for path, entry in theirs.items() if path in paths]
    if keys := key_files(scratch, arriving):
        raise Conflict(f"{listed(keys)} may hold keys, so make the two sides agree there yourself.")
    if odd := [path for path in paths if any(other.startswith(f"{path}/") for other in (*own, *theirs))]:
        raise Conflict(f"{listed(odd)} is a file on one side and a folder on the other. Rename one of them.")
    marked = [path for path in clash.files if _relabel(scratch.git.cwd / path, current, tree)]
    unmarked = tuple(sorted({*clash.files} - {*marked}))
    scratch.take(marked, deleted=unmarked)
    changes = [each for each in scratch.between(tree, scratch.tree()) if each.path in paths - {*unmarked}]
    base = scratch.commit_as_bridge(
        scratch.tree_with(worktree.base, arriving), worktree.start, "Take in the project's changes"
    )
    with landed(work.files, scratch.tree(), changes) as landing:
        conflicts = tuple(sorted({*worktree.conflicts, *marked}))
        after = worktree.model_copy(update={"base": base, "conflicts": conflicts})
        assert worktree.start
        protect_from_gc(work.files, after, worktree.start)
    pending.note(landed=True)
    landing.finish()
    return replace(clash, unmarked=unmarked, worktree=after)


def _relabel(file: Path, current: str, tree: str) -> bool:
    """Git labels the sides with their ids. Returns whether the file has markers."""
    if file.is_symlink() or not file.is_file():
        return False
    text = before = file.read_bytes()
    for id, label in ((current, OURS), (tree, THEIRS)):
        text = re.sub(rb"(?m)^([<>]{7,}) %s[^\r\n]*" % id.encode(), rb"\1 " + label.encode(), text)
    file.write_bytes(text)
    return text != before
