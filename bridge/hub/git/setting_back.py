"""Giving a worktree that was just made the files and commits of an earlier moment, or of another worktree."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bridge.hub.git import transfer
from bridge.hub.git.branches import log_entry
from bridge.hub.git.hooks import copy_ignored_hooks
from bridge.hub.git.repository import Repository
from bridge.hub.git.running import disk_errors, lines, without_programs_in
from bridge.hub.git.separate import project_repository
from bridge.hub.git.stage import Stage, stage_of
from bridge.hub.git.starting import leave_to_gc, protect_from_gc, starting_commits
from bridge.hub.git.strangers import hide_from_git
from bridge.hub.git.work import bare_repository, repository_of
from bridge.model.errors import NotFound
from bridge.model.worktrees import Worktree


@disk_errors()
def set_back(
    worktree: Worktree,
    env: Mapping[str, str],
    write_files: Callable[[], None],
    head: str | None,
    like: Worktree | None,
    control_names: Sequence[str] = (),
) -> Worktree:
    """It then starts from the files that were written and from `head`, as if it had been made at that moment.

    With `like`, it has that worktree's origin and start instead, so that a merge brings the work of both.
    """
    env = without_programs_in(env, worktree.path, worktree.origin, *([like.origin] if like else []))
    if (repository := repository_of(worktree, env)) is None:
        raise NotFound(f"The repository {worktree.repository} does not know the new worktree.")
    if like and like.is_private:
        _copy_commits(like, repository, [like.base, *filter(None, [head])])
    if head and like and like.project_repository and like.state != "open":
        _bring_back(like, repository, head)
    write_files()
    # A commit that was dropped since can have been collected. The files still hold what it changed.
    if head and repository.commit_named(head) and (like or not worktree.is_private):
        _begin_branch_at(repository, worktree, head)
    with stage_of(repository, keep_objects=True) as stage:
        start, base = _snapshot(stage, worktree.is_private and not like)
        if worktree.is_private and not like:
            _begin_branch_at(repository, worktree, start)
        _keep_only(stage.holding(base))
        stage.git.with_env(GIT_INDEX_FILE=repository.own / "index")("read-tree", "--reset", start)
        began = {"start": like.start or like.base, "base": like.base} if like else {"start": start, "base": base}
        worktree = worktree.model_copy(update={**began, "origin": (like or worktree).origin})
        if like:
            worktree = worktree.model_copy(update={"based_on": like.based_on, "conflicts": like.conflicts})
        hide_from_git(
            replace(stage, git=stage.git.with_env(GIT_INDEX_FILE=repository.own / "index")), worktree, control_names
        )
        leave_to_gc(repository, worktree)
        protect_from_gc(stage, worktree, began["start"])
    if not worktree.is_private and (origin := Repository.containing(Path(worktree.origin), env)):
        copy_ignored_hooks(origin, repository.root)
    return worktree


@disk_errors()
def has_start(worktree: Worktree, env: Mapping[str, str]) -> bool:
    """Once it is discarded, nothing keeps its starting point from `git gc`."""
    repository = bare_repository(worktree, without_programs_in(env, worktree.origin))
    return bool(repository and repository.commit_named(worktree.base))


def _copy_commits(source: Worktree, target: Repository, commits: list[str]) -> None:
    """Each worktree of a folder without git has a repository of its own."""
    if (repository := bare_repository(source, target.env)) is None:
        raise NotFound(f"The repository {source.repository} is gone.")
    present = filter(repository.commit_named, commits)
    repository.git("pack-objects", "-q", "--revs", str(target.common / "objects/pack/pack"), feed=lines(present))


def _bring_back(source: Worktree, target: Repository, head: str) -> None:
    """The project has what is left of a stranger's worktree. Its code can have set `head` to any commit there."""
    project = project_repository(source, target.env)
    if project.git.ask("for-each-ref", f"--contains={head}", f"refs/bridge/kept/{source.name}-*"):
        transfer.give(project, target, [head])


def _begin_branch_at(repository: Repository, worktree: Worktree, commit: str) -> None:
    """The logs begin anew, or the later commits would count as work that the session has dropped."""
    branch = f"refs/heads/{worktree.branch}"
    git = repository.writing(branch, "HEAD").with_settings("core.logAllRefUpdates=true")
    git("update-ref", "-d", branch)
    (repository.own / "logs/HEAD").unlink(missing_ok=True)
    git("update-ref", "-m", log_entry(worktree), "HEAD", commit)


def _snapshot(stage: Stage, is_private: bool) -> tuple[str, str]:
    # The index still lists the later files, and one that was ignored then would be taken for tracked.
    tracked = stage.tree_of(None if is_private else stage.repository.commit_named("HEAD"))
    stage.git.with_env(GIT_INDEX_FILE=stage.repository.own / "index")("read-tree", "--reset", tracked)
    return starting_commits(stage, is_private)


def _keep_only(files: Stage) -> None:
    """No worktree gets ignored files, such as keys, or the contents of submodules and inner repositories."""
    files.git("clean", "-ffdxq")
    for folder in (files.repository.root / entry.path for entry in files.submodules()):
        if folder.is_dir() and folder.resolve() == folder:
            shutil.rmtree(folder)
            folder.mkdir()
