"""Checking out a worktree's submodules from the project's own copies of them, with no network."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.hub.checkouts.supplies.copying import Copier
from bridge.hub.git import layout as git_layout
from bridge.hub.git import transfer
from bridge.hub.git.differences import TreeEntry
from bridge.hub.git.removal import delete
from bridge.hub.git.repository import Repository
from bridge.hub.git.settings import config_file
from bridge.hub.git.stage import Stage, stage_of
from bridge.model.errors import NotFound
from bridge.model.worktrees import Worktree
from bridge.sandbox.git_settings import without_login

# Its config and its hooks stay behind, since they name programs.
_DATA = ("objects", "refs", "packed-refs", "shallow", "lfs", "info")
_FOR_A_STRANGER = ("shallow", "info")


@dataclass(frozen=True)
class Pinned:
    path: str
    name: str
    commit: str


def pinned_in(stage: Stage, worktree: Worktree | None = None) -> Iterator[Pinned]:
    """In a worktree, one that the person has moved without committing is where they have it."""
    if not (stage.repository.root / ".gitmodules").is_file():
        return
    listing = stage.git.ask("config", "--no-includes", "--null", "--file", ".gitmodules", "--get-regexp", r"\.path$")
    pairs = (each.partition("\n") for each in (listing or "").split("\0"))
    names = {path.rstrip("/"): key.removeprefix("submodule.").removesuffix(".path") for key, _, path in pairs}
    moved: dict[TreeEntry, TreeEntry] = {}
    if worktree and worktree.start and worktree.start != worktree.base:
        moved = {each.old: each.new for each in stage.between(worktree.start, worktree.base) if each.new.exists}
    for entry in stage.holding_index().submodules():
        name = names.get(entry.path, "")
        if {"", ".", ".."}.isdisjoint(name.split("/")):
            yield Pinned(entry.path, name, moved.get(entry, entry).id)


def checked_out_at(folder: Path, env: Mapping[str, str]) -> Repository | None:
    """None if the submodule was never initialised."""
    is_own = folder.resolve() == folder and git_layout.repository_root(folder) == folder
    return Repository.containing(folder, env) if is_own else None


def has_edits(submodule: Repository) -> bool:
    with stage_of(submodule, keep_objects=False) as stage:
        files = stage.holding_index()
        unstaged = files.unstaged()
        staged = files.since(stage.tree_of(submodule.commit_named("HEAD")))
        return bool(staged or unstaged.deleted or unstaged.modified or unstaged.untracked)


def clone(source: Repository, commit: str, git_folder: Path, place: Path, files: Path, copier: Copier) -> None:
    """Writes its files in `files`, which the caller moves to `place`.

    The objects are copied. Borrowed ones would go when the source does, and it can be another worktree.
    """
    if not source.commit_named(commit):
        raise NotFound(f"The project's copy of it lacks the commit {commit[:8]}")
    delete(git_folder)
    git_folder.mkdir(parents=True)
    for name in _DATA if copier.keys else _FOR_A_STRANGER:
        if os.path.lexists(source.common / name):
            copier.copy(source.common / name, git_folder / name)
    for name in ("objects/pack", "refs"):
        (git_folder / name).mkdir(parents=True, exist_ok=True)
    (git_folder / "info/sparse-checkout").unlink(missing_ok=True)
    (git_folder / "HEAD").write_text(f"{commit}\n")
    settings = [("core.repositoryformatversion", "0")]
    if (hashing := source.settings.object_format) != "sha1":
        settings = [("core.repositoryformatversion", "1"), ("extensions.objectformat", hashing)]
    wanted = r"^(remote\..*\.(url|fetch)|branch\..*\.(remote|merge)|submodule\..*\.(url|active))$"
    listing = source.git.ask("config", "--local", "--null", "--get-regexp", wanted) or ""
    pairs = (each.partition("\n") for each in listing.split("\0")[:-1])
    if not copier.keys:
        pairs = ((key, _, without_login(value)) for key, _, value in pairs if not key.startswith("branch."))
    settings += ((key, value) for key, _, value in pairs)
    (git_folder / "config").write_bytes(config_file(settings))
    files.mkdir()
    repository = Repository(files, git_folder, git_folder, source.env)
    if not copier.keys:  # A stranger's code gets none of the person's other commits here either.
        transfer.give(source, repository, [commit])
    with stage_of(repository, keep_objects=True) as stage:
        stage.git.with_env(GIT_INDEX_FILE=git_folder / "index")("read-tree", "--reset", "-u", commit)
    repository.git("config", "core.worktree", os.path.relpath(place, git_folder))
    (files / ".git").write_bytes(os.fsencode(f"gitdir: {git_folder}\n"))
