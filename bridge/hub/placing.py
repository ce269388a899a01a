"""A session's folder: where it begins, and what has changed in it since."""

import asyncio
import secrets

from bridge.hub.git import changes, worktrees
from bridge.hub.surroundings import Surroundings
from bridge.model.changes import Changes
from bridge.model.events import SessionCreated
from bridge.model.sessions import Session
from bridge.policy.paths import is_secret


def new_id() -> str:
    return secrets.token_hex(6)


async def placed(around: Surroundings, created: SessionCreated, in_worktree: bool) -> SessionCreated:
    """Adds the commit from which the session's changes count, and makes its worktree if it is to have one."""
    env, name = around.env, created.session
    if not in_worktree:
        return created.model_copy(update={"base": await asyncio.to_thread(changes.head_of, created.cwd, env)})
    worktree, cwd = await asyncio.to_thread(worktrees.create, created.cwd, around.data.worktree(name), name, env)
    return created.model_copy(update={"cwd": cwd, "worktree": worktree, "base": worktree.base})


def changes_in(around: Surroundings, session: Session) -> Changes:
    """Blocks."""
    if session.worktree and session.worktree.state != "open":
        return Changes(repository=True, branch=session.worktree.branch)
    places = around.places_of(session)
    return changes.changes(session.cwd, session.base, around.env, lambda path: is_secret(path, places))
