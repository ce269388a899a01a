"""A session's folder: where it begins, and what has changed in it since."""

import asyncio
import secrets

from bridge.hub.context import Context
from bridge.hub.git import changes, pending, worktrees
from bridge.model.changes import Changes
from bridge.model.events import SessionCreated
from bridge.model.places import is_within
from bridge.model.sessions import Session
from bridge.policy.paths import is_secret
from bridge.store.log import EventLog


def new_id() -> str:
    return secrets.token_hex(6)


async def placed(context: Context, created: SessionCreated, in_worktree: bool) -> SessionCreated:
    """Adds the commit from which the session's changes count, and makes its worktree if it is to have one."""
    env, name = context.env, created.session
    if not in_worktree:
        return created.model_copy(update={"base": await asyncio.to_thread(changes.head_of, created.cwd, env)})
    # The record must last until the caller has stored the session. If it never does, the worktree is removed.
    record = pending.Pending.begin(context.data.pending, action="creation", session=name, parent=created.parent)
    caller = asyncio.current_task()
    assert caller
    caller.add_done_callback(lambda _: record.release())
    with record.active():
        worktree, cwd = await asyncio.to_thread(worktrees.create, created.cwd, context.data.worktree(name), name, env)
    return created.model_copy(update={"cwd": cwd, "worktree": worktree, "base": worktree.base})


def with_shared_start(session: Session, log: EventLog) -> Session:
    """A moved session, and a worker in another's folder, count their changes from where that other session began."""
    if session.worktree:
        return session
    others = log.sessions()
    for each in others:
        if each.worktree and each.worktree.state == "open" and is_within(session.cwd, each.worktree.path):
            return session.model_copy(update={"worktree": each.worktree, "base": each.base})
    alike = (each.created_at for each in others if (each.cwd, each.base) == (session.cwd, session.base))
    return session.model_copy(update={"created_at": min(alike, default=session.created_at)})


def changes_in(context: Context, session: Session) -> Changes:
    """Blocks."""
    if session.worktree and session.worktree.state != "open":
        return Changes(repository=True, branch=session.worktree.branch)
    places = context.places_of(session)
    return changes.changes(
        session.cwd,
        session.base,
        context.env,
        lambda path: is_secret(path, places),
        session.created_at,
        session.worktree,
    )
