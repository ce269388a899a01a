"""Deleting a session with its workers. Work that they hold is refused, or with force set aside, and never deleted."""

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.hub.caps.deleted import keeping_spending
from bridge.hub.checkouts.locks import checkout_of
from bridge.hub.session.git_outcomes import closing_record, finish_cut_work, record_closed
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.timeline.history import irreversible_of
from bridge.hub.timeline.turns import as_earlier
from bridge.hub.upkeep import kept, remains
from bridge.hub.upkeep.conversations import own_conversations
from bridge.hub.upkeep.files import extent_of, remove, users_of
from bridge.hub.workers.crew import Crew
from bridge.model.causes import Cause
from bridge.model.errors import BridgeError, Conflict, StorageError, WouldLoseWork
from bridge.model.events import Event, FilesChanged, LastingEffects
from bridge.model.lazy import lazy_module
from bridge.model.places import is_within
from bridge.model.sessions import Session
from bridge.model.upkeep import Deleted, DeletePreview
from bridge.model.worktrees import Worktree
from bridge.store import space

if TYPE_CHECKING:
    from bridge.hub.git import worktrees
else:
    worktrees = lazy_module("bridge.hub.git.worktrees")

_DELETED = Cause("The session was deleted.")


def is_ours(registry: SessionRegistry, worktree: Worktree) -> bool:
    """A backup that was unpacked elsewhere still names the worktrees of the folder that it was made from."""
    return Path(worktree.path).is_relative_to((registry.context.data.root / "worktrees").resolve())


def _family(registry: SessionRegistry, session: str) -> list[Session]:
    """Each worker comes before its parent."""
    below = [each for child in registry.log.children(session) for each in _family(registry, child.id)]
    return [*below, registry.session(session)]


def _others(registry: SessionRegistry, family: Sequence[Session]) -> list[Session]:
    """The sessions that stay and can go on."""
    ids = {each.id for each in family}
    return [each for each in registry.sessions() if each.id not in ids and not each.moved_to]


def _worktrees(registry: SessionRegistry, family: Sequence[Session]) -> dict[Worktree, str]:
    """Those that go, each with its session. One that a fork or a move shares stays with that."""
    shared = {each.worktree.path for each in _others(registry, family) if each.worktree}
    own = ((each.worktree, each.id) for each in family if each.worktree and each.worktree.state == "open")
    found = {tree: id for tree, id in own if tree.path not in shared and is_ours(registry, tree)}
    # A worker can start from another's files, and its worktree then merges into that one.
    made = {each.id: each.created_at for each in family}
    return dict(sorted(found.items(), key=lambda pair: -made[pair[1]]))


def _blocker(registry: SessionRegistry, family: Sequence[Session]) -> str | None:
    owners = registry.log.owners()
    for each in family:
        if (owner := owners.get(each.id, registry.run.id)) != registry.run.id and registry.run.is_alive(owner):
            return f"Session {each.id} is being driven by another bridge process. Wait for that to end."
    for worktree, session in _worktrees(registry, family).items():
        for user in users_of(worktree.path, _others(registry, family)):
            if user.worktree and user.worktree.state == "open" and Path(user.worktree.origin) == Path(worktree.path):
                return f"The worktree of {user.id} merges into that of {session}. Merge or discard it first."
            if user.is_at_work or not user.worker:
                return f"Session {user.id} works in the worktree of {session}. Delete it, or close the worktree, first."
    return None


async def _unmerged(registry: SessionRegistry, family: Sequence[Session]) -> list[str]:
    def name(session: str) -> str:
        return "It" if session == family[-1].id else f"Its worker {session}"

    found = [f"{name(each.id)} is at work." for each in family if each.is_at_work]
    for worktree, session in _worktrees(registry, family).items():
        if held := await asyncio.to_thread(worktrees.work_in, worktree, registry.context.env):
            found.append(f"{name(session)} has unmerged work. {' '.join(held)}")
    return found


async def preview(registry: SessionRegistry, session: str) -> DeletePreview:
    family, data = _family(registry, session), registry.context.data
    folders = [folder for each in family for folder in remains.folders_of(data, each.id)]
    folders += (Path(each.path).parent for each in _worktrees(registry, family))
    in_log = sum(space.bytes_of(registry.log, each.id) for each in family)
    return DeletePreview(
        sessions=tuple(each.id for each in reversed(family)),
        bytes=in_log + (await asyncio.to_thread(extent_of, *folders)).bytes,
        unmerged=tuple(await _unmerged(registry, family)),
        blocker=_blocker(registry, family),
    )


async def delete(registry: SessionRegistry, crew: Crew, session: str, force: bool) -> Deleted:
    """Takes the sessions out of the log. A sweep then clears away what they left."""
    await finish_cut_work(registry)
    family = _family(registry, session)
    if blocker := _blocker(registry, family):
        raise Conflict(blocker)
    if not force and (unmerged := await _unmerged(registry, family)):
        raise WouldLoseWork(f"{' '.join(unmerged)} Delete with force to stop it and set any work aside.")
    with contextlib.ExitStack() as holds:
        for each in family:
            holds.enter_context(registry.drive(each.id).paused())
        if not force and any(registry.session(each.id).is_at_work for each in family):
            raise WouldLoseWork("It has just begun a turn. Delete with force to stop it.")
        # A worker that ends takes the lock on its folder, so this comes before the lock.
        await crew.stop(registry.drive(session), drop_queue=True, cause=_DELETED)
        origins = [each.origin for each in _worktrees(registry, family)]
        async with registry.checkouts.held(*map(checkout_of, family), *origins):
            if {each.id for each in _family(registry, session)} != {each.id for each in family}:
                raise Conflict("Its workers have just changed. Delete it again.")
            notes = await _close_worktrees(registry, _family(registry, session), force)
            notes += await _record_remains(registry, _family(registry, session))
            with keeping_spending(registry, family):
                await registry.delete([each.id for each in family], await _hand_on(registry, family))
    return Deleted(sessions=tuple(each.id for each in reversed(family)), notes=tuple(notes))


async def _close_worktrees(registry: SessionRegistry, family: Sequence[Session], force: bool) -> list[str]:
    if blocker := _blocker(registry, family):
        raise Conflict(blocker)
    for each in family:
        await (live := registry.drive(each.id)).stop(cause=_DELETED)
        await live.release()
    notes = []
    for worktree in {each.worktree for each in family if each.worktree and each.worktree.state != "open"}:
        notes += await asyncio.to_thread(_set_aside_earlier, registry, worktree)
    for worktree, session in _worktrees(registry, family).items():
        with closing_record(registry, session, worktree, "deletion", "discarded"):
            closed = await asyncio.to_thread(worktrees.remove, worktree, force, registry.context.env)
            outcome = " ".join([f"The worktree went with session {session}.", *closed.notes])
            record_closed(registry, session, worktree, "discarded", outcome)
        notes += closed.notes
    for each in family:
        if (open := registry.session(each.id).worktree) and open.state == "open":
            whose = "another session has it" if is_ours(registry, open) else "it lies outside this data folder"
            notes.append(f"The worktree {open.path} stays, since {whose}.")
    return notes


def _set_aside_earlier(registry: SessionRegistry, worktree: Worktree) -> list[str]:
    places = list(map(str, kept.folders_in(registry.context.data, worktree)))
    with contextlib.suppress(BridgeError, OSError):  # A broken project must not keep its sessions.
        places += (each.name for each in kept.refs_of(worktree, registry.context.env))
    return [f"What was set aside from its worktree stays: {', '.join(places)}."] if places else []


async def _hand_on(registry: SessionRegistry, family: Sequence[Session]) -> list[Event]:
    """A parent, or the session that one was moved to, can rewind what these changed in its folders, and must still.

    It must also still be told of what they did that no rewind takes back, such as a push.
    """
    top = family[-1]
    later = (each for each in registry.sessions() if top.id in each.earlier)
    if (heir := registry.find(top.parent) if top.parent else next(later, None)) is None:
        return []

    def is_heirs(session: Session, folder: str) -> bool:
        copy = session.worktree.path if session.worktree else None
        if copy and is_within(folder, copy) and not is_within(heir.cwd, copy):
            return False
        return any(is_within(folder, each) or is_within(each, folder) for each in (heir.cwd, *heir.folders))

    steps = [
        step
        for session in family
        for step in registry.log.replay(session.id, ("files.changed",))
        if isinstance(step, FilesChanged) and is_heirs(session, step.span.folder)
    ]
    if steps:
        held = {each for step in steps for each in (step.span.before, step.span.after)}
        await asyncio.to_thread(registry.context.checkpoints.hold, heir.id, held)
    handed: dict[int | None, Event] = {
        event.seq: LastingEffects(seq=event.seq, time=event.time, irreversible=lasting)
        for session in family
        for event, lasting in irreversible_of(registry.log, session.id)
        if lasting
    }
    handed |= {each.seq: each for each in (*steps, *(() if top.parent else as_earlier(registry.log, top.id)))}
    return [each.model_copy(update={"session": heir.id}) for each in handed.values()]


async def _record_remains(registry: SessionRegistry, family: Sequence[Session]) -> list[str]:
    data, notes = registry.context.data, []
    for each in family:
        own, staying = await own_conversations(registry, each)
        notes += staying
        # On a full disk, this makes room for the record and for the log's transaction.
        if not users_of(data.scratch(each.id), registry.sessions()):
            with contextlib.suppress(OSError):  # The sweep tries again, and says so.
                await asyncio.to_thread(remove, data.scratch(each.id))
        try:
            remains.remains_of(registry, each, own).save(data)
        except OSError as error:
            raise StorageError(f"The session stays. Cannot write in {data.deleted}: {error.strerror}.") from error
    return notes
