"""The work that was set aside when a worktree was removed: folders in `kept/`, and refs in the project. All blocks."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bridge.hub.git.running import without_programs_in
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.upkeep.files import entries_of
from bridge.model.worktrees import Worktree

if TYPE_CHECKING:
    from bridge.hub.git.repository import Repository

REFS = "refs/bridge/kept/"
_FOLDER = re.compile(r"(?P<worktree>[0-9a-f]{12})-[0-9a-f]{6}")


class KeptRef(NamedTuple):
    repository: Repository
    name: str
    commit: str

    def is_on_a_branch(self) -> bool:
        """A worktree's branch does not count, since it goes with its worktree."""
        lasting = ("--exclude=bridge/*", "--branches", "--tags")
        return not self.repository.git("rev-list", "-1", self.commit, "--not", *lasting, "--")

    def delete(self) -> None:
        self.repository.writing(self.name)("update-ref", "--no-deref", "-d", self.name, self.commit)


def refs_of(worktree: Worktree, env: Mapping[str, str]) -> list[KeptRef]:
    from bridge.hub.git.separate import lasting_repository

    repository = lasting_repository(worktree, without_programs_in(env, worktree.path, worktree.origin))
    if repository is None:
        return []
    rows = repository.git("for-each-ref", "--format=%(refname) %(objectname)", f"{REFS}{worktree.name}-*")
    return [KeptRef(repository, *row.split()) for row in rows.splitlines()]


def folders_in(data: DataFolder, worktree: Worktree | None = None) -> list[Path]:
    """Those of one worktree, or of all."""
    named = ((each, _FOLDER.fullmatch(each.name)) for each in entries_of(data.kept))
    return [each for each, name in named if name and (worktree is None or name["worktree"] == worktree.name)]
