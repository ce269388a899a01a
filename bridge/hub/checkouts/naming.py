"""Naming a worktree's branch from a title that came after the worktree was made."""

import asyncio
import contextlib

from bridge.hub.checkouts.locks import CheckoutLocks
from bridge.hub.context import Context
from bridge.hub.git import worktrees
from bridge.hub.git.branches import PREFIX
from bridge.hub.journal.journal import Journal
from bridge.model.errors import BridgeError
from bridge.model.events import SessionUpdated
from bridge.model.places import is_within
from bridge.model.worktrees import Worktree


def without_keys(journal: Journal, text: str) -> str:
    """A branch's name is published with it."""
    return journal.masked(SessionUpdated(title=text)).title or ""


def _unnamed(journal: Journal) -> Worktree | None:
    """Once a message has come, an agent or a checkpoint may know the branch by its name."""
    state = journal.state
    if not (worktree := state.worktree) or worktree.state != "open" or worktree.branch != PREFIX + worktree.name:
        return None
    if any(journal.log.replay(state.id, ("message", "dispatched"))):
        return None
    is_shared = any(each.id != state.id and is_within(each.cwd, worktree.path) for each in journal.log.sessions())
    return None if is_shared else worktree


async def name_branch(context: Context, locks: CheckoutLocks, journal: Journal, first_message: str) -> None:
    """The name is a nicety, so the message neither waits for a merge nor fails for it."""
    if not (worktree := _unnamed(journal)) or locks.busy(worktree.path):
        return
    async with locks.held(worktree.path):
        with contextlib.suppress(BridgeError):
            if worktree := _unnamed(journal):
                title = without_keys(journal, journal.state.title or first_message)
                if (named := await asyncio.to_thread(worktrees.named, worktree, title, context.env)) != worktree:
                    journal.record(SessionUpdated(worktree=named))
