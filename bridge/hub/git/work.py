"""Finding a worktree's repository without believing its `.git` file, and what was done in it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.hub import git_layout
from bridge.hub.git.differences import REPOSITORY, Entry, folders_above
from bridge.hub.git.repository import Repository, pointer_in
from bridge.hub.git.stage import Stage, stage_of
from bridge.model.worktrees import Worktree


def private_folder(checkout: Path) -> Path:
    """Where the repository is for a project that has none."""
    return checkout.with_name(f"{checkout.name}.git")


def is_private(worktree: Worktree) -> bool:
    return Path(worktree.repository) == private_folder(Path(worktree.path))


def record_of(checkout: Path, common: Path) -> Path | None:
    records = (each for each in common.glob("worktrees/*") if each.resolve() == each)
    wanted = str(checkout / ".git")
    return next((each for each in records if os.path.normpath(each / pointer_in(each / "gitdir")) == wanted), None)


def repository_of(worktree: Worktree, env: Mapping[str, str]) -> Repository | None:
    """None if git no longer knows the worktree."""
    checkout, common = Path(worktree.path), Path(worktree.repository)
    record = record_of(checkout, common)
    return Repository(checkout, record, common, env) if record else None


@dataclass(frozen=True)
class Work:
    tree: str
    paths: set[str]
    """Those that differ from the base."""
    repositories: set[str]
    """Those inside it that hold work of their own, which `tree` lacks."""


def work_in(stage: Stage, base: str | None) -> Work:
    files, start = stage.holding_index(otherwise=base), stage.tree_of(base)
    unstaged = files.unstaged()
    files.take_all(unstaged)
    # A file that was only untracked and ignored is still there. Merging must not delete the person's copy.
    files.take([each.path for each in files.since(start) if not each.new.exists and _is_file(stage, each.path)])
    changes = files.since(start)
    moved = {each.path for each in changes if REPOSITORY in (each.old.mode, each.new.mode)}
    edited = {entry.path for entry in files.submodules() if _was_edited(stage.repository, entry)}
    return Work(files.tree(), {each.path for each in changes}, {*unstaged.repositories, *moved, *edited})


def _is_file(stage: Stage, path: str) -> bool:
    root = stage.git.cwd
    behind_link = any((root / folder).is_symlink() for folder in folders_above(path))
    return not behind_link and ((root / path).is_symlink() or (root / path).is_file())


def _was_edited(outer: Repository, submodule: Entry) -> bool:
    folder = outer.root / submodule.path
    if folder.resolve() != folder or not folder.is_dir() or not os.listdir(folder):
        return False
    folders = git_layout.git_folders(folder) if git_layout.repository_root(folder) == folder else []
    if not folders:
        return True
    with stage_of(Repository(folder, folders[0], folders[-1], outer.env), keep_objects=False) as stage:
        work = work_in(stage, stage.repository.commit_named("HEAD"))
    return bool(work.paths or work.repositories)
