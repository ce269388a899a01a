"""Committing, merging or discarding a session's changes."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from typing import Literal

from bridge.hub.changes.showing import share_of
from bridge.hub.checkouts.hooks import hooks_for, report_of
from bridge.hub.checkouts.locks import checkout_of
from bridge.hub.checkouts.placing import with_shared_start
from bridge.hub.git import changes, pending, worktrees
from bridge.hub.git.differences import listed
from bridge.hub.session.git_outcomes import closing_record, finish_cut_work, record_closed
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.hub.workers.folders import copies_of
from bridge.hub.workers.results import list_merged_work
from bridge.model.changes import ChangesQuery, Committed, NewCommit, Unmerged
from bridge.model.errors import BridgeError, Conflict, NotFound
from bridge.model.events import Notice
from bridge.model.places import is_within
from bridge.model.sessions import Session
from bridge.model.worktrees import Discard, Merge, MergePreview, Worktree


async def unmerged_in(registry: SessionRegistry, session: str) -> Unmerged:
    worktree = registry.session(session).worktree
    if worktree is None or worktree.state != "open":
        return Unmerged(files=0)
    return Unmerged(files=await asyncio.to_thread(changes.count_unmerged, worktree, registry.context.env))


async def commit(registry: SessionRegistry, session: str, request: NewCommit) -> Committed:
    live = registry.drive(session)
    async with registry.checkouts.held(checkout_of(live.state)):
        state = with_shared_start(live.state, registry.log)
        if (worktree := state.worktree) and worktree.state != "open":
            raise Conflict(f"Its worktree is already {worktree.state}.")
        hooks = hooks_for(registry.context, registry.run, state, request.hooks)
        share, env = await share_of(registry, session, ChangesQuery(scope=request.scope)), registry.context.env
        with pending.recorded(registry.context.data.pending, action="commit", session=session):
            made = await asyncio.to_thread(changes.commit, state.cwd, request, env, hooks, worktree, share)
    keys = f"\nLeft out, since they may hold keys: {listed(made.left_out)}" if made.left_out else ""
    live.journal.record(Notice(text=f"You committed {made.id[:8]}: {made.subject}{keys}{report_of(hooks)}"))
    return made


async def preview(registry: SessionRegistry, session: str, request: Merge) -> MergePreview:
    async with _held_with_origin(registry, session):
        worktree = _open_worktree(registry, session)
        found = await asyncio.to_thread(worktrees.preview, worktree, request, registry.context.env)
        return found.model_copy(update={"blocker": _in_use(registry, worktree) or found.blocker})


async def merge(registry: SessionRegistry, session: str, request: Merge) -> Session:
    async with closing_worktree(registry, session, "merged") as worktree:
        hooks = hooks_for(registry.context, registry.run, registry.session(session), request.hooks)
        async with _receiver(registry, session).timeline.step(worktree.origin, "merge"):
            closed = await asyncio.to_thread(worktrees.merge, worktree, request, registry.context.env, hooks)
        record_closed(registry, session, worktree, "merged", " ".join(closed.notes) + report_of(hooks))
        await list_merged_work(registry, worktree.origin)
    return registry.session(session)


async def discard(registry: SessionRegistry, session: str, request: Discard) -> Session:
    async with closing_worktree(registry, session, "discarded") as worktree:
        # A forced discard is how one frees a full disk, and it sets the work aside by itself.
        with contextlib.suppress(*((OSError, BridgeError) if request.force else ())):
            if os.path.isdir(worktree.path):
                await registry.drive(session).timeline.keep(worktree.path)
        closed = await asyncio.to_thread(worktrees.remove, worktree, request.force, registry.context.env)
        way_back = [] if registry.session(session).worker else [f"`bridge fork {session} --worktree` brings it back."]
        outcome = " ".join([f"Discarded the worktree of {worktree.origin}.", *way_back, *closed.notes])
        record_closed(registry, session, worktree, "discarded", outcome)
    return registry.session(session)


def _receiver(registry: SessionRegistry, session: str) -> LiveSession:
    """A worker's merge is its parent's work, so that rewinding the parent takes it back."""
    if parent := registry.session(session).parent:
        with contextlib.suppress(Conflict, NotFound):
            return registry.drive(parent)
    return registry.drive(session)


def works_or_awaits(session: Session) -> bool:
    return session.is_at_work or bool(session.awaited)


def _open_worktree(registry: SessionRegistry, session: str) -> Worktree:
    worktree = registry.session(session).worktree
    if worktree is None or worktree.state != "open":
        raise Conflict(f"Its worktree is already {worktree.state}." if worktree else "It has no worktree.")
    return worktree


def _held_with_origin(registry: SessionRegistry, session: str) -> contextlib.AbstractAsyncContextManager[None]:
    worktree = _open_worktree(registry, session)
    return registry.checkouts.held(worktree.path, worktree.origin)


def _in_use(registry: SessionRegistry, worktree: Worktree) -> str | None:
    if copies := copies_of(registry, worktree.path):
        return f"The worktree of {copies[0].id} merges into this one. Merge or discard that first."
    if any(
        works_or_awaits(registry.session(each.id)) for each in registry.sessions() if is_within(each.cwd, worktree.path)
    ):
        return "An agent is at work in this worktree. Stop it, or wait for it to finish."
    return None


@contextlib.asynccontextmanager
async def at_rest(registry: SessionRegistry, session: str) -> AsyncIterator[tuple[Worktree, list[LiveSession]]]:
    """The open worktree and the sessions in it, none of which begins a turn meanwhile. Their servers go on."""
    await finish_cut_work(registry)
    async with _held_with_origin(registry, session):
        worktree = _open_worktree(registry, session)
        users = [registry.drive(each.id) for each in registry.sessions() if is_within(each.cwd, worktree.path)]
        if reason := _in_use(registry, worktree):
            raise Conflict(reason)
        with contextlib.ExitStack() as holds:
            for live in users:
                holds.enter_context(live.paused())
            yield worktree, users


@contextlib.asynccontextmanager
async def closing_worktree(
    registry: SessionRegistry, session: str, state: Literal["merged", "discarded"]
) -> AsyncIterator[Worktree]:
    """No agent may write to a worktree between the look at its files and its removal."""
    async with at_rest(registry, session) as (worktree, users):
        for live in users:
            await live.stop()
            await live.release()
        with closing_record(registry, session, worktree, "merge" if state == "merged" else "discard", state):
            yield worktree
