"""Giving sessions back the worktree that pruning took. It held no work, so a new copy of the project does as well."""

import asyncio
import os
from pathlib import Path

from bridge.hub.git import pending
from bridge.hub.session.registry import SessionRegistry
from bridge.model.errors import Conflict
from bridge.model.events import NoteForModel, Notice, SessionUpdated
from bridge.model.places import is_within
from bridge.model.sessions import Session
from bridge.model.worktrees import Worktree

_NOTE = (
    "Your folder was idle for long and held no work, so it was made anew from the project's present files. "
    "Files may have changed, and the dependencies are a new copy of the project's."
)


async def restore_worktree(registry: SessionRegistry, session: str) -> None:
    """Does nothing unless its worktree was pruned. The caller must hold no lock on a checkout."""
    state = registry.session(session)
    if state.moved_to or (state.worktree is None and os.path.isdir(state.cwd)):
        return
    # One with no worktree of its own, such as a reviewer, can work in another's.
    for owner in [state] if state.worktree else registry.sessions():
        if owner.worktree and owner.worktree.pruned and is_within(state.cwd, owner.worktree.path):
            # If it were cut in half, a worktree that no session knows of would be in the way.
            await registry.run_to_end(_restore(registry, owner.id, owner.worktree))


async def _restore(registry: SessionRegistry, session: str, old: Worktree) -> None:
    for outer in _sessions_in(registry, old.origin):
        await restore_worktree(registry, outer.id)
    async with registry.checkouts.held(old.path, old.origin):
        if registry.session(session).worktree != old:
            return
        ids = dict.fromkeys((session, *(each.id for each in _sessions_in(registry, old.path) if each.worktree == old)))
        journals = [registry.drive(each).journal for each in ids]
        with pending.recorded(registry.context.data.pending, action="creation", session=session, again=True):
            new = await asyncio.to_thread(_make, registry, old, [each.state.cwd for each in journals])
            source = new.based_on.name if new.based_on else f"the present files of {new.origin}"
            told = Notice(text=f"Its worktree was made anew, from {source}.")
            news = (SessionUpdated(worktree=new, base=new.base), told, NoteForModel(text=_NOTE))
            journals[0].record_together(
                [event.model_copy(update={"session": id}) for id in ids for event in news], journals[1:]
            )
        for id in ids:
            registry.drive(id).gate.invalidate()


def _sessions_in(registry: SessionRegistry, path: str) -> list[Session]:
    return [each for each in registry.sessions() if each.worktree and each.worktree.path == path]


def _make(registry: SessionRegistry, old: Worktree, folders: list[str]) -> Worktree:
    """At the same path, since a host resumes a conversation only there. Blocks."""
    from bridge.hub.checkouts.placing import beginning_again
    from bridge.hub.git import worktrees

    env, place = registry.context.env, Path(old.path).parent
    refusal = "Its worktree was pruned, and cannot be made again"
    if not os.path.isdir(old.origin):
        raise Conflict(f"{refusal}, since {old.origin} is gone. Put that back, or start a new session.")
    if place != registry.context.data.worktree(old.name).resolve():
        raise Conflict(f"{refusal} outside this data folder. Start a new session in {old.origin}.")
    new, _ = worktrees.create(old.origin, place, old.name, env, beginning_again(registry.context, old.origin, old))
    if new.path != old.path:
        worktrees.undo_creation(new, env)
        raise Conflict(f"{refusal}, since {old.origin} is now part of {new.origin}. Start a new session.")
    for folder in folders:
        os.makedirs(folder, exist_ok=True)
    return new
