"""Noting what `setup` left in a worktree, so that it does not count as the session's work."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from bridge.hub.checks.periods import Period
from bridge.hub.git import supplied
from bridge.hub.git.leftovers import ignored_in
from bridge.hub.git.stage import stage_of
from bridge.hub.git.work import repository_of
from bridge.model.errors import BridgeError
from bridge.model.worktrees import Worktree


def _is_from(periods: Sequence[Period], top: Path) -> bool:
    """The person can put files there by hand between two runs."""
    inside = () if top.is_symlink() else top.rglob("*")
    times = (each.lstat().st_ctime for each in (top, *inside))
    return all(any(start <= time <= end for start, end in periods) for time in times)


def note_setup_output(worktree: Worktree, periods: Sequence[Period], env: Mapping[str, str]) -> None:
    """Only for a worktree in which no agent has worked yet. If it fails, the output is kept as work is. Blocks."""
    with contextlib.suppress(BridgeError, OSError), supplied.locked(worktree.path):
        record, repository = supplied.read(worktree.path), repository_of(worktree, env)
        if not (record and repository):
            return
        with stage_of(repository, keep_objects=False) as stage:
            ignored = ignored_in(stage.holding_index(), worktree, with_dependencies=False).output
        output = [path for path in ignored if _is_from(periods, Path(worktree.path, path))]
        record.files |= {path: supplied.fingerprint(Path(worktree.path, path)) for path in output}
        record.dependencies = dict.fromkeys(record.dependencies, supplied.next_tick(worktree.path))
        record.save(worktree.path)
