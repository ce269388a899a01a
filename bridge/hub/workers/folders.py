"""A worker's folder between its runs."""

import asyncio
import os
import shutil
from typing import Literal

from bridge.hub.checkouts.placing import beginning_again
from bridge.hub.checkouts.supplies.waiting import head_start
from bridge.hub.git import pending, worktrees
from bridge.hub.session.git_outcomes import closing_record
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.model.errors import BridgeError, Conflict
from bridge.model.events import Notice, SessionUpdated
from bridge.model.places import is_within
from bridge.model.sessions import Session
from bridge.model.workers import Result
from bridge.model.worktrees import Worktree


def copies_of(registry: SessionRegistry, folder: str) -> list[Session]:
    """The sessions whose open worktrees would merge into this folder."""
    found = (each for each in registry.sessions() if each.worktree and each.worktree.state == "open")
    return [each for each in found if each.worktree and is_within(each.worktree.origin, folder)]


def is_spent(registry: SessionRegistry, worker: Session, result: Result) -> bool:
    """One that broke off keeps what it installed, which git may ignore, for when it is told to carry on."""
    made_calls = next(registry.log.replay(worker.id, ("tool.started",)), None) is not None
    return not result.files_changed and (result.status == "done" or not made_calls)


async def clear_away(registry: SessionRegistry, worker: LiveSession) -> None:
    """Removes a folder that holds nothing of worth, unless another session still needs it."""
    state = worker.state
    temporary = registry.context.data.temporary_workspace(state.id)
    folder = state.worktree.path if state.worktree else str(temporary)
    if not is_within(state.cwd, folder):
        return
    async with registry.checkouts.held(folder):
        others = (each for each in registry.sessions() if each.id != state.id and is_within(each.cwd, folder))
        if worker.state.queue or any(each.is_busy or each.queue for each in others):
            return
        worktree = worker.state.worktree
        if worktree is None:
            await asyncio.to_thread(shutil.rmtree, temporary, ignore_errors=True)
            temporary.mkdir(mode=0o700, exist_ok=True)
        elif worktree.state == "open" and not copies_of(registry, folder):
            await _remove_if_unchanged(registry, worker, worktree)


async def _remove_if_unchanged(registry: SessionRegistry, worker: LiveSession, worktree: Worktree) -> None:
    session = worker.state.id
    updates = (each for each in registry.log.replay(session, ("session.updated",)) if isinstance(each, SessionUpdated))
    ends = [each.worktree.state for each in updates if each.worktree and each.worktree.state != "open"]
    # A merged worker that was then only asked a question is still a merged one.
    state: Literal["merged", "discarded"] = "merged" if ends[-1:] == ["merged"] else "discarded"
    with closing_record(registry, session, worktree, "removal", state):
        try:
            closed = await asyncio.to_thread(worktrees.remove, worktree, False, registry.context.env)
        except BridgeError as error:
            worker.journal.record(Notice(text=f"Its worktree stays. {error}"))
            return
        outcome = " ".join(["It changed nothing, so its worktree was removed.", *closed.notes])
        gone = SessionUpdated(worktree=worktree.model_copy(update={"state": state, "outcome": outcome}))
        for each in (session, *filter(registry.find, worker.state.earlier)):
            registry.drive(each).journal.record(gone)
        worker.journal.record(Notice(text=outcome))


async def reopen(registry: SessionRegistry, worker: LiveSession) -> None:
    """Gives a worker whose worktree is gone a new one, at the same path, since its host resumes only there."""
    source = _source_of(registry, worker.state)
    async with registry.checkouts.held(worker.state.cwd, source):
        state = worker.state
        if state.worktree is None and not os.path.isdir(state.cwd):
            raise Conflict(f"The folder that it shared, {state.cwd}, is gone. Dispatch a new worker.")
        if state.worktree is None or state.worktree.state == "open":
            return
        if not registry.session(state.parent or state.id).mode.can_write:
            raise Conflict("Its worktree is gone, and a new one cannot be made in this mode. Dispatch a new worker.")
        name = state.worktree.name if state.earlier else state.id  # One that was moved has the first one's folder.
        folder = registry.context.data.worktree(name)
        beginning = await asyncio.to_thread(beginning_again, registry.context, source, state.worktree)
        with pending.recorded(registry.context.data.pending, action="creation", session=state.id, again=True):
            worktree, _ = await asyncio.to_thread(
                worktrees.create, source, folder, name, registry.context.env, beginning, head_start
            )
            worker.journal.record(SessionUpdated(worktree=worktree, base=worktree.base))


def _source_of(registry: SessionRegistry, session: Session) -> str:
    """The folder that its worktree was a copy of. If that worktree is gone too, the one that its work went on to."""
    if session.worktree is None:
        return session.cwd
    if os.path.isdir(session.worktree.origin) or session.parent is None:
        return session.worktree.origin + session.cwd.removeprefix(session.worktree.path)
    return _source_of(registry, registry.session(session.parent))
