"""A session's folder: where it begins, and what has changed in it since."""

import asyncio
import importlib
import os
import secrets
from pathlib import Path

from bridge.hub.checkouts.supplies.waiting import head_start
from bridge.hub.context import Context
from bridge.hub.git import changes, pending, worktrees
from bridge.hub.git.branches import PREFIX, head_of_base
from bridge.hub.git.layout import hook_folders, repository_root
from bridge.hub.git.repository import Repository
from bridge.hub.git.starting import Beginning
from bridge.model.changes import Changes
from bridge.model.events import Notice, SessionCreated
from bridge.model.places import is_within
from bridge.model.sessions import Session
from bridge.model.worktrees import Base, Worktree
from bridge.policy.paths import is_secret
from bridge.sandbox.control.provenance import added_urls
from bridge.store.log import EventLog


def new_id() -> str:
    return secrets.token_hex(6)


def trusted_commit_at(log: EventLog, folder: str) -> str | None:
    """If the folder holds a stranger's code: the commit that gives its control files."""
    held = (each.worktree for each in log.sessions() if each.stranger and each.worktree)
    return next((each.trusted_commit for each in held if is_within(folder, each.path)), None)


def control_names(context: Context, cwd: str) -> tuple[str, ...]:
    """What a stranger must not choose: control files, git's hooks and the hosts' instructions. Blocks."""
    places, root = context.places(cwd, "none"), str(repository_root(Path(cwd)) or cwd)
    hooks = (str(each) for each in hook_folders(Path(cwd), Path(places.home)))
    inside = (os.path.relpath(each, root) for each in hooks if is_within(each, root) and each != root)
    libraries = (importlib.import_module(host.library_module) for host in context.hosts if host.library_module)
    return (*places.control_names, *inside, "AGENTS.md", *(name for each in libraries for name in each.STYLE.names))


def beginning_of(context: Context, cwd: str, title: str, base: Base | None, trusted: str | None) -> Beginning:
    """`trusted` is that of the stranger's code from which it is made, if it is. Blocks."""
    trusted = (base and base.trusted_commit) or trusted
    if not trusted:
        return Beginning(title, base)
    unvouched = frozenset(added_urls(context.places(cwd, "none")))
    return Beginning(title, base, trusted, control_names(context, cwd), unvouched)


def beginning_again(context: Context, cwd: str, old: Worktree) -> Beginning:
    """For a worktree in the place of one that is gone. Its base branch may have moved on. Blocks."""
    base = old.based_on
    if base and (repository := Repository.containing(Path(cwd), context.env)):
        base = base.model_copy(update={"commit": head_of_base(repository, base)})
    title = "" if old.id is None else old.branch.removeprefix(PREFIX)
    return beginning_of(context, cwd, title, base, old.trusted_commit)


async def placed(
    context: Context,
    created: SessionCreated,
    in_worktree: bool,
    *,
    title: str | None = None,
    base: Base | None = None,
    trusted: str | None = None,
) -> SessionCreated:
    """Adds the commit from which the session's changes count, and makes its worktree if it is to have one."""
    env, name = context.env, created.session
    created = created.model_copy(
        update={"stranger": bool(created.stranger or trusted or (base and base.trusted_commit))}
    )
    if not in_worktree:
        return created.model_copy(update={"base": await asyncio.to_thread(changes.head_of, created.cwd, env)})
    beginning = await asyncio.to_thread(beginning_of, context, created.cwd, title or created.title or "", base, trusted)
    # The record must last until the caller has stored the session. If it never does, the worktree is removed.
    record = pending.Pending.begin(context.data.pending, action="creation", session=name, parent=created.parent)
    caller = asyncio.current_task()
    assert caller
    caller.add_done_callback(lambda _: record.release())
    with record.active():
        worktree, cwd = await asyncio.to_thread(
            worktrees.create, created.cwd, context.data.worktree(name), name, env, beginning, head_start
        )
    return created.model_copy(update={"cwd": cwd, "worktree": worktree, "base": worktree.base})


def notices_on_base(worktree: Worktree | None) -> list[Notice]:
    if not (worktree and (base := worktree.based_on)):
        return []
    stale = f"{base.remote} did not give {base.remote_branch or base.name}, so this begins where it was last fetched."
    stranger = (
        f"{base.name} is a stranger's. This worktree has the control files and instructions of "
        f"{(base.trusted_commit or '')[:8]} in place of its own, and none of your keys. The project's hooks and MCP "
        "servers stay off, since they would run its code outside the sandbox."
    )
    return [
        Notice(level="warning", text=text) for text in (base.stale and stale, base.trusted_commit and stranger) if text
    ]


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
