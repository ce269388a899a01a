"""What a deleted session leaves outside the log, and clearing that away.

A record is written before the session leaves the log, and goes last. So a later sweep finishes what a crash cut short,
and takes what had to wait because another session still needed it.
"""

import asyncio
import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from bridge.hub.session.registry import SessionRegistry
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.upkeep import conversations, kept
from bridge.hub.upkeep.conversations import OwnConversation
from bridge.hub.upkeep.files import DAY_SECONDS, entries_of, remove, users_of
from bridge.model.errors import BridgeError, StorageError
from bridge.model.events import Notice
from bridge.model.records import Record
from bridge.model.sessions import Session
from bridge.model.textfiles import write_atomically
from bridge.model.worktrees import Worktree


class Remains(Record):
    session: str
    host: str
    created_at: float
    deleted_at: float
    conversations: tuple[OwnConversation, ...] = ()
    held: tuple[str, ...] = ()
    """The ids of all its conversations. Where the data folder has a copy, that goes even if the host's own stays."""
    set_aside: tuple[str, ...] = ()
    """The names of its folders of control files."""
    worktree: Worktree | None = None
    """Only this tells in which repository its commits were set aside."""

    def save(self, data: DataFolder) -> None:
        data.deleted.mkdir(mode=0o700, exist_ok=True)
        write_atomically(data.deleted / f"{self.session}.json", self.model_dump_json(), sync=True)


def remains_of(registry: SessionRegistry, session: Session, own: Sequence[OwnConversation]) -> Remains:
    notices = [each.text for each in registry.log.replay(session.id, ("notice",)) if isinstance(each, Notice)]
    folders = entries_of(registry.context.data.control / "set-aside")
    return Remains(
        session=session.id,
        host=session.host,
        created_at=session.created_at,
        deleted_at=time.time(),
        conversations=tuple(own),
        held=tuple(conversations.ids_of(registry.log, session.id)),
        set_aside=tuple(each.name for each in folders if any(f"set aside in {each}:" in text for text in notices)),
        worktree=session.worktree,
    )


def all_remains(registry: SessionRegistry) -> list[Remains]:
    """The newest first, since a host may refuse to delete a conversation before its forks."""
    found = []
    for file in registry.context.data.deleted.glob("*.json"):
        with contextlib.suppress(FileNotFoundError, ValidationError):
            found.append(Remains.model_validate_json(file.read_bytes()))
    gone = [each for each in found if registry.find(each.session) is None]
    return sorted(gone, key=lambda each: -each.created_at)


def all_held(registry: SessionRegistry) -> set[str]:
    """The conversations of all sessions, and of the deleted ones that a sweep has yet to finish."""
    return {*conversations.ids_of(registry.log, None), *(id for each in all_remains(registry) for id in each.held)}


def folders_of(data: DataFolder, session: str) -> tuple[Path, ...]:
    """All but its worktree, which only git's own checks may remove."""
    return data.scratch(session), data.attachments(session), data.temporary_workspace(session)


def _inherits_from(session: Session) -> tuple[str, ...]:
    return *session.earlier, *session.planned_in, *(session.worker.above if session.worker else ())


def _files_of(data: DataFolder, remains: Remains) -> Iterator[Path]:
    yield from (data.drafts(remains.session), data.root / "diffs-shown" / remains.session)
    yield data.style_proposals / remains.session
    yield from data.open_spans.glob(f"{remains.session}*")
    yield from (data.control / "set-aside" / name for name in remains.set_aside)
    for reply in entries_of(data.replies):
        with contextlib.suppress(FileNotFoundError):
            # The reply to the deletion itself has only ids, and must be there for a client that asks again.
            if any(f'"{name}":"{remains.session}"'.encode() in reply.read_bytes() for name in ("id", "session")):
                yield reply
    # What was merged can point into the installs folder.
    if remains.worktree and remains.worktree.state == "discarded" and not os.path.exists(remains.worktree.path):
        for mark in (data.root / "installs").glob("*.workspace"):
            if Path(os.fsdecode(mark.read_bytes())).is_relative_to(remains.worktree.path):
                yield from (mark.with_suffix(""), mark)


async def sweep(registry: SessionRegistry, only: Sequence[str] | None = None) -> list[str]:
    """Returns sentences on what stays. With `only`, they are about those sessions alone."""
    notes, all_of_them = list[str](), all_remains(registry)
    in_use = {host: conversations.conversations_in_use(registry, host) for host in {e.host for e in all_of_them}}
    for remains in all_of_them:
        try:
            said = await _sweep(registry, remains, in_use[remains.host])
        except (BridgeError, OSError) as error:
            said = [f"Not all of session {remains.session} is gone yet: {error} Pruning tries again."]
        notes += said if only is None or remains.session in only else ()
    return notes


async def _sweep(registry: SessionRegistry, remains: Remains, in_use: set[str]) -> list[str]:
    context, session, living, notes = registry.context, remains.session, registry.sessions(), []
    data, unfinished = context.data, False
    await asyncio.to_thread(lambda: remove(*_files_of(data, remains)))
    await asyncio.to_thread(context.checkpoints.drop, session)
    if data.memories.exists():
        from bridge.hub.memory.store import MemoryStore

        try:
            await asyncio.to_thread(MemoryStore(data.memories).drop_session, session)
        except StorageError as error:  # All else can still go.
            notes.append(f"{error} Pruning tries again.")
            unfinished = True
    for folder in folders_of(data, session):
        if users := users_of(folder, living) if folder.exists() else []:
            notes.append(f"{folder} stays while session {users[0].id} works in it.")
            unfinished = True
        else:
            await asyncio.to_thread(remove, folder)
    for conversation in reversed(remains.conversations):
        if conversation.id in in_use:
            notes.append(f"The host keeps conversation {conversation.id} while another session goes on from it.")
            continue
        try:
            notes += await conversations.delete_conversation(registry, remains.host, conversation)
        except (BridgeError, OSError) as error:
            # The host may be gone for good, or a fork in its terminal may need the conversation for ever.
            tries_again = time.time() - remains.deleted_at < context.config.keep_days * DAY_SECONDS
            again = " Pruning tries again." if tries_again else ""
            notes.append(f"The host still has conversation {conversation.id}: {str(error).rstrip('.')}.{again}")
            if tries_again:
                continue
        left = tuple(each for each in remains.conversations if each != conversation)
        (remains := remains.model_copy(update={"conversations": left})).save(data)
    pending = in_use | {each.id for each in remains.conversations}
    copies = [each for each in entries_of(data.conversations / remains.host) if each.name in remains.held]
    await asyncio.to_thread(remove, *(each for each in copies if each.name not in pending))
    unfinished = unfinished or any(each.name in pending for each in copies)
    if heirs := [each.id for each in living if session in _inherits_from(each)]:
        if context.rules.of_sessions([session]):
            notes.append(f"The rules of session {session} stay while they bind session {heirs[0]}.")
        return notes
    await asyncio.to_thread(remove, data.lending / f"{session}.json", *data.provenance.glob(f"{session}.*"))
    context.rules.forget_session(session)
    refs = await asyncio.to_thread(kept.refs_of, remains.worktree, context.env) if remains.worktree else []
    if not (unfinished or remains.conversations or refs):
        (data.deleted / f"{session}.json").unlink(missing_ok=True)
    return notes
