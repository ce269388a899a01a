"""The folder in which a fork works: its source's, or a new worktree with the files as they were at a message."""

import asyncio
import math
import os
from collections.abc import Iterator

from bridge.hub.checkouts.locks import checkout_of
from bridge.hub.checkouts.placing import beginning_again, control_names, placed, trusted_commit_at
from bridge.hub.context import Context
from bridge.hub.git.setting_back import has_start, set_back
from bridge.hub.journal.history import history
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.timeline.history import spans_of
from bridge.model import events
from bridge.model.decisions import Effect, Ruling
from bridge.model.errors import Conflict
from bridge.model.places import is_within
from bridge.model.sessions import Session
from bridge.model.worktrees import Worktree
from bridge.store.log import EventLog

_NOT_SAVED = "No checkpoint holds the files as they were then. Fork at a later point, or without a new worktree."


def folder_of(old: Session) -> str:
    """A worktree that was merged or discarded is gone, so its project takes its place."""
    return old.project if old.worktree and old.worktree.state != "open" else old.cwd


async def in_new_worktree(
    registry: SessionRegistry, old: Session, created: events.SessionCreated, message: events.Message | None
) -> events.SessionCreated:
    """`message` is the first that the fork lacks."""
    context, store = registry.context, registry.context.checkpoints
    # A merge must not remove the source's worktree halfway.
    async with registry.checkouts.held(checkout_of(old)):
        old = registry.session(old.id)
        like = old.worktree if old.worktree and old.worktree.state != "merged" else None
        checkpoint = _checkpoint_at(registry.log, old, message) if message else None
        if like and like.state == "discarded" and not checkpoint:
            checkpoint = None if like.pruned else _checkpoint_of_discard(registry.log, old)
            like = like if checkpoint else None
        if checkpoint and not await asyncio.to_thread(store.has, checkpoint):
            raise Conflict(_NOT_SAVED)
        source = old.project if like and like.is_private else folder_of(old)
        if source != folder_of(old) and not checkpoint:
            checkpoint = await asyncio.to_thread(store.take, old.cwd, created.session)
        # One that was discarded begins from its base again, and not from the project's files.
        gone = old.worktree if old.worktree and old.worktree.state == "discarded" else None
        base, trusted = (
            (gone.based_on, gone.trusted_commit) if gone else (None, trusted_commit_at(registry.log, source))
        )
        if old.worktree and old.worktree.state == "merged" and old.worktree.is_strangers:
            # The merge has not made that code the person's, so it goes on from the branch where it landed.
            again = await asyncio.to_thread(beginning_again, context, source, old.worktree)
            base, trusted = again.base, again.trusted_commit
        created = await placed(context, created.model_copy(update={"cwd": source}), True, base=base, trusted=trusted)
        if like and gone and (made := created.worktree) and made.project_repository:
            # The repository of a stranger's code may have gone with it. The new one begins from the same commit.
            began = {"base": made.base} if made.start == like.start and like.based_on else {}
            like = like.model_copy(update={"repository": made.repository, **began})
        if like and not await asyncio.to_thread(has_start, like, context.env):
            # Its first checkpoint then stands for the files with which it began.
            first = min(_checkpoints(registry.log, old, 0), default=(0, checkpoint))[1]
            created = await asyncio.to_thread(_set_back, context, created, first, checkout_of(old), None)
            like = created.worktree
        if checkpoint or like:
            created = await asyncio.to_thread(_set_back, context, created, checkpoint, checkout_of(old), like)
    return created


def _set_back(
    context: Context, created: events.SessionCreated, checkpoint: str | None, top: str, like: Worktree | None
) -> events.SessionCreated:
    """`top` is that of the source's checkout. Blocks."""
    store, made = context.checkpoints, created.worktree
    assert made

    def write_files() -> None:
        if checkpoint:
            # That of a discard holds the whole worktree, where the others hold the session's folder in it.
            store.write_into(checkpoint, made.path if store.root_of(checkpoint) == top else created.cwd, git=False)

    names = control_names(context, made.origin) if made.is_strangers else ()
    worktree = set_back(made, context.env, write_files, store.head_of(checkpoint) if checkpoint else None, like, names)
    os.makedirs(created.cwd, exist_ok=True)  # Git keeps no empty folder.
    return created.model_copy(update={"worktree": worktree, "base": worktree.base})


def _checkpoint_of_discard(log: EventLog, old: Session) -> str | None:
    """Another session that shared the worktree may have discarded it. None if it was freed unused."""
    for session in (each for each in log.sessions() if checkout_of(each) == checkout_of(old)):
        for event in log.replay(session.id, ("checkpoint",)):
            if isinstance(event, events.Checkpointed) and event.reason == "discard":
                return event.checkpoint
    if _unsaved_write(log, old, 0, math.inf):
        raise Conflict(_NOT_SAVED)
    return None


def _checkpoint_at(log: EventLog, old: Session, message: events.Message) -> str | None:
    """The first one since the agent got the message. None if it has written nothing since."""
    # The message can be one of a session that this was moved or forked from.
    got = history(log, message.session, ("turn.started", "message.steered"))
    heard = (e for e in got if isinstance(e, events.TurnStarted | events.MessageSteered) and e.message == message.id)
    if (since := next((each.seq for each in heard), None)) is None:
        raise Conflict(_NOT_SAVED)
    sessions = [each for each in map(log.session, dict.fromkeys((message.session, old.id))) if each]
    found = (each for session in sessions for each in _checkpoints(log, session, since))
    taken, checkpoint = min(found, default=(math.inf, None))
    if any(_unsaved_write(log, session, since, taken) for session in sessions):
        raise Conflict(_NOT_SAVED)
    return checkpoint


def _checkpoints(log: EventLog, session: Session, since: int) -> Iterator[tuple[int, str]]:
    """Those of its folder, each with its place in the log. A worker's merge and a revert begin with one too."""
    steps = [step for step in spans_of(log, session.id, since) if step.span.folder == session.cwd]
    yield from ((step.began, step.span.before) for step in steps if step.by != "agent")
    for writer in {session.id, *(step.session for step in steps)}:
        for event in log.replay(writer, ("checkpoint",), since):
            if isinstance(event, events.Checkpointed) and event.folder == session.cwd:
                yield event.seq or 0, event.checkpoint


def _unsaved_write(log: EventLog, session: Session, since: int, until: float) -> bool:
    """Whether a call wrote before any checkpoint, as those of 0.1.0 did, and those in a folder that is too large."""
    writing: dict[str, bool] = {}
    for event in log.replay(session.id, ("decision", "card.closed", "tool.finished"), since):
        match event:
            case _ if (event.seq or 0) > until:
                break
            case events.Decided() if event.mode.can_write and _may_write(event, session.cwd):
                writing[event.call] = event.decision is Ruling.ALLOW
            case events.CardClosed(outcome="allow") if event.call in writing:
                writing[event.call] = True
            case events.ToolFinished() if writing.pop(event.call, False):
                return True
    return False


def _may_write(call: events.Decided, folder: str) -> bool:
    if call.effect is Effect.WRITE:
        return any(is_within(path, folder) for path in call.paths)
    return call.effect is Effect.EXECUTE
