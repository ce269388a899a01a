"""Bringing sessions' records in line with git work, both when it ends and after a crash has cut it short."""

import asyncio
import contextlib
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from bridge.hub.checkouts.locks import checkout_of
from bridge.hub.git import pending
from bridge.hub.git.differences import listed
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.settings.reserve import use_reserve
from bridge.model.errors import BridgeError, Conflict, NotFound
from bridge.model.events import Notice, SessionUpdated
from bridge.model.places import is_within
from bridge.model.worktrees import Worktree

log = logging.getLogger(__name__)

PRUNING = "pruning"
"""The action that removes a worktree which its sessions can have again."""


def closing_record(
    registry: SessionRegistry, session: str, worktree: Worktree, action: str, state: Literal["merged", "discarded"]
) -> contextlib.AbstractContextManager[pending.Pending]:
    """To be held until `record_closed` is done."""
    use_reserve(registry.context.data)  # Closing a worktree is a way to free a full disk.
    notes = {"action": action, "session": session, "worktree": worktree.model_dump(), "state": state}
    return pending.recorded(registry.context.data.pending, **notes)


def record_closed(
    registry: SessionRegistry,
    session: str,
    worktree: Worktree,
    state: Literal["merged", "discarded"],
    outcome: str,
    pruned: bool = False,
    spared: str | None = None,
) -> None:
    """The session that is `spared` keeps its queue, for which the caller makes the worktree anew."""
    closed = worktree.model_copy(update={"state": state, "outcome": outcome, "pruned": pruned})
    users = [registry.drive(each.id) for each in registry.sessions() if is_within(each.cwd, worktree.path)]
    for live in users:
        if live.state.worktree:
            live.journal.record(SessionUpdated(worktree=closed))
        for queued in [each for each in live.state.queue if not each.quiet and live.state.id != spared]:
            live.drop_message(queued.id)
            text = f"A message was not sent, since the worktree was {state}. Send it in a new session."
            live.journal.record(Notice(level="warning", text=text))
    registry.drive(session).journal.record(Notice(text=outcome))


async def finish_cut_work(registry: SessionRegistry) -> None:
    for record in pending.abandoned(registry.context.data.pending):
        action, session = record.notes["action"], record.notes["session"]
        # Every creation leaves a record, and one that was cut short is of a folder that nobody uses.
        state = None if action == "creation" else registry.log.session(session)
        folders = (checkout_of(state), *([state.worktree.origin] if state.worktree else [])) if state else ()
        try:
            async with registry.checkouts.held(*folders):
                with record.active():
                    await _finish(registry, record.notes)
        except (BridgeError, OSError) as error:
            # The record stays locked, so that only the next start tries again.
            text = f"The hub stopped during a {action}, which can be neither finished nor undone: {error}"
            _warn(registry, session, f"{text} The next start tries again.")
        else:
            record.end()


async def _finish(registry: SessionRegistry, notes: Mapping[str, Any]) -> None:
    from bridge.hub.git import committing, hooks, worktrees

    action, session, env = notes["action"], notes["session"], registry.context.env
    stopped, state = f"The hub stopped during a {action}", registry.log.session(session)
    is_open = bool(state and state.worktree and state.worktree.state == "open")
    if restored := await asyncio.to_thread(hooks.recover, notes, env):
        _warn(
            registry, session, f"{stopped}, while a hook had taken the edits out of {listed(restored)}. They are back."
        )
    if action == "commit":
        commit = await asyncio.to_thread(committing.recover, notes, env)
        made = f"has finished it. You committed {commit.id[:8]}: {commit.subject}" if commit else None
        _warn(registry, session, f"{stopped}, and {made or 'nothing was committed. Commit again.'}")
    elif "creating" in notes:
        worktree = Worktree(**notes["creating"])
        if not (is_open if notes.get("again") else state) and Path(worktree.path).parent.exists():
            await asyncio.to_thread(worktrees.undo_creation, worktree, env)
            text = f"The hub stopped while it made a worktree of {worktree.origin}, and has removed what it had made."
            _warn(registry, session if state else notes.get("parent"), text)
    elif any(each.worktree == Worktree(**notes["worktree"]) for each in registry.sessions()):
        worktree = Worktree(**notes["worktree"])
        is_closed, said = await asyncio.to_thread(worktrees.recover, worktree, notes, env)
        if is_closed:
            outcome = " ".join([f"{stopped}, and has finished it.", *said])
            record_closed(registry, session, worktree, notes["state"], outcome, pruned=action == PRUNING)
        else:
            _warn(registry, session, " ".join([f"{stopped}, and has undone it. The worktree is still open.", *said]))


def _warn(registry: SessionRegistry, session: str | None, text: str) -> None:
    """The hub's output gets it too, since there may be no session to tell."""
    log.warning("%s", text)
    with contextlib.suppress(NotFound, Conflict):
        if session:
            registry.drive(session).journal.record(Notice(level="warning", text=text))
