"""Looking over a session's changes, and committing, merging or discarding them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Literal

from bridge.hub.git import changes, worktrees
from bridge.hub.git.differences import listed
from bridge.hub.hooking import hooks_for, report_of
from bridge.hub.hub import Hub
from bridge.hub.placing import changes_in, with_shared_worktree
from bridge.hub.workers.folders import copies_of
from bridge.model.changes import Changes, Committed, NewCommit
from bridge.model.errors import Conflict
from bridge.model.events import Notice, SessionUpdated
from bridge.model.places import is_within
from bridge.model.sessions import Session
from bridge.model.worktrees import Discard, Merge, Worktree


async def changes_of(hub: Hub, session: str) -> Changes:
    return await asyncio.to_thread(changes_in, hub.around, with_shared_worktree(hub.session(session), hub.log))


async def commit(hub: Hub, session: str, request: NewCommit) -> Committed:
    live = hub.drive(session)
    async with hub.worktree_lock:
        state = with_shared_worktree(live.state, hub.log)
        if (worktree := state.worktree) and worktree.state != "open":
            raise Conflict(f"Its worktree is already {worktree.state}.")
        hooks = hooks_for(hub.around, hub.run, state, request.hooks)
        made = await asyncio.to_thread(changes.commit, state.cwd, request, hub.around.env, hooks, worktree)
    keys = f"\nLeft out, since they may hold keys: {listed(made.left_out)}" if made.left_out else ""
    live.journal.record(Notice(text=f"You committed {made.id[:8]}: {made.subject}{keys}{report_of(hooks)}"))
    return made


async def merge(hub: Hub, session: str, request: Merge) -> Session:
    async with _closing(hub, session, "merged") as worktree:
        paths = await asyncio.to_thread(worktrees.merge, worktree, request, hub.around.env)
        await asyncio.to_thread(worktrees.remove, worktree, True, hub.around.env)
    count = f"{len(paths)} file{'' if len(paths) == 1 else 's'}"
    hub.drive(session).journal.record(Notice(text=f"Merged {count} into {worktree.origin}."))
    return hub.session(session)


async def discard(hub: Hub, session: str, request: Discard) -> Session:
    async with _closing(hub, session, "discarded") as worktree:
        await asyncio.to_thread(worktrees.remove, worktree, request.force, hub.around.env)
    return hub.session(session)


def _at_work(session: Session) -> bool:
    """A worker counts while it waits for a place, and until its result has been gathered."""
    unfinished = session.worker is not None and session.worker.state != "finished"
    return session.status in ("running", "waiting") or bool(session.awaited) or unfinished


@contextlib.asynccontextmanager
async def _closing(hub: Hub, session: str, outcome: Literal["merged", "discarded"]) -> AsyncIterator[Worktree]:
    """Nothing may write to a worktree between the look at its files and its removal, or that work would be lost."""
    async with hub.worktree_lock:
        worktree = hub.session(session).worktree
        if worktree is None or worktree.state != "open":
            raise Conflict(f"Its worktree is already {worktree.state}." if worktree else "It has no worktree.")
        if copies := copies_of(hub, worktree.path):
            raise Conflict(f"The worktree of {copies[0].id} merges into this one. Merge or discard that first.")
        users = [hub.drive(each.id) for each in hub.sessions() if is_within(each.cwd, worktree.path)]
        if any(_at_work(live.state) for live in users):
            raise Conflict("An agent is at work in this worktree. Stop it, or wait for it to finish.")
        with contextlib.ExitStack() as holds:
            for live in users:
                holds.enter_context(live.paused())
            for live in users:
                await live.stop()
                await live.release()
            yield worktree
            for live in users:
                if live.state.worktree:
                    live.journal.record(SessionUpdated(worktree=worktree.model_copy(update={"state": outcome})))
                for queued in [each for each in live.state.queue if not each.quiet]:
                    live.drop_message(queued.id)
                    text = f"A message was not sent, since the worktree was {outcome}. Send it in a new session."
                    live.journal.record(Notice(level="warning", text=text))
