"""Noting what `setup` left in a worktree, so that it does not count as the session's work."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from bridge.hub.git import supplied
from bridge.hub.git.leftovers import ignored_in
from bridge.hub.git.stage import stage_of
from bridge.hub.git.work import repository_of
from bridge.model.errors import BridgeError
from bridge.model.worktrees import Worktree


def note_setup_output(worktree: Worktree, env: Mapping[str, str]) -> None:
    """Only for a worktree in which no agent has worked yet. If it fails, the output is kept as work is. Blocks."""
    with contextlib.suppress(BridgeError, OSError), supplied.locked(worktree.path):
        record, repository = supplied.read(worktree.path), repository_of(worktree, env)
        if not (record and repository):
            return
        with stage_of(repository, keep_objects=False) as stage:
            output = ignored_in(stage.holding_index(), worktree, with_dependencies=False).output
        record.files |= {path: supplied.fingerprint(Path(worktree.path, path)) for path in output}
        record.dependencies = dict.fromkeys(record.dependencies, supplied.next_tick(worktree.path))
        record.save(worktree.path)
