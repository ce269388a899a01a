"""A session's own copy of a project, from its making to its removal."""

from collections.abc import Mapping
from pathlib import Path

from bridge.model.changes import Merge, Worktree


def create(cwd: str, folder: Path, name: str, env: Mapping[str, str]) -> tuple[Worktree, str]:
    raise NotImplementedError


def merge(worktree: Worktree, request: Merge, env: Mapping[str, str]) -> tuple[str, ...]:
    raise NotImplementedError


def has_work(worktree: Worktree, env: Mapping[str, str]) -> bool:
    raise NotImplementedError


def remove(worktree: Worktree, force: bool, env: Mapping[str, str]) -> None:
    raise NotImplementedError
