"""Handing a worktree's conflicts to its agent."""

import asyncio

from bridge.hub.changes.reviewing import at_rest
from bridge.hub.git import conflicts
from bridge.hub.git.differences import printable
from bridge.hub.git.merging import OURS, THEIRS
from bridge.hub.lending.bases import base_named
from bridge.hub.session.git_outcomes import closing_record
from bridge.hub.session.registry import SessionRegistry
from bridge.model.errors import Conflict
from bridge.model.events import SessionUpdated
from bridge.model.worktrees import HandConflict

_MAX_NAMED = 50


async def prepare_conflict(
    registry: SessionRegistry, session: str, request: HandConflict
) -> tuple[tuple[str, ...], str]:
    """Returns the files that conflict, and the message that asks the agent to resolve them."""
    state, context = registry.session(session), registry.context
    registry.check_can_go_on(state)
    if state.worktree and not state.mode.can_write:
        raise Conflict(f"Its agent cannot change files in {state.mode} mode. Choose another mode first.")
    other = await base_named(context, state.project, request.base) if request.base and state.worktree else None
    if other and other.trusted_commit:
        raise Conflict(f"{other.name} is a stranger's, so it cannot be brought into this worktree.")
    async with at_rest(registry, session) as (worktree, users):
        with closing_record(registry, session, worktree, "conflict's handover", "merged"):
            clash = await asyncio.to_thread(conflicts.prepare, worktree, other, context.env)
            for live in users:
                if clash.worktree and live.state.worktree:
                    live.journal.record(SessionUpdated(worktree=clash.worktree, base=clash.worktree.base))
    return tuple(map(printable, clash.files)), _message(clash)


def _listed(paths: tuple[str, ...]) -> str:
    more = [f"- and {len(paths) - _MAX_NAMED} more"] * (len(paths) > _MAX_NAMED)
    return "\n".join([*(f"- {printable(path)!r}" for path in paths[:_MAX_NAMED]), *more])


def _message(clash: conflicts.Clash) -> str:
    parts = [f"Your work conflicts with {clash.target} in these files, from the top of the worktree:"]
    parts.append(_listed(clash.files))
    if clash.commit:
        parts.append(
            f"Commit your own changes, adding the files by name. Then run `git merge {clash.commit}`, resolve the "
            "conflicts and commit the merge. If changes that are not yours stand in its way, stash them."
        )
    else:
        parts.append(
            f"The other side is not committed, so it has been written into your files, between `<<<<<<< {OURS}` and "
            f"`>>>>>>> {THEIRS}`. Edit the files until no marker is left. Do not commit, stash or reset them."
        )
    if clash.unmarked:
        parts.append("These are binary, or were deleted on one side. They have no markers, and your side will stand:")
        parts.append(_listed(clash.unmarked))
    parts.append("Keep what both sides meant to do, run the tests, and say what you chose. Do not push.")
    return "\n\n".join(parts)
