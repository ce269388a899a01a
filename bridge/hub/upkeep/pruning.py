"""One pass of the rule by which old data is freed."""

import asyncio
import contextlib
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.hub.session.git_outcomes import PRUNING, closing_record, record_closed
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.settings.locks import is_locked
from bridge.hub.upkeep import kept, remains, stale
from bridge.hub.upkeep.deleting import is_ours
from bridge.hub.upkeep.files import DAY_SECONDS, entries_of, extent_of, remove, users_of
from bridge.hub.upkeep.stale import Stale
from bridge.model.errors import BridgeError
from bridge.model.lazy import lazy_module
from bridge.model.sessions import Session
from bridge.model.upkeep import Freed, Prune, Pruned
from bridge.model.worktrees import Worktree
from bridge.store import space

if TYPE_CHECKING:
    from bridge.hub.git import worktrees
else:
    worktrees = lazy_module("bridge.hub.git.worktrees")


def rule(days: int) -> str:
    return (
        f"A checkpoint is freed after {days} days. Once a session has been idle for that long, so are its scratch "
        "folder, its overlays, and its worktree if that holds no work. What ended processes left in run/ goes at once. "
        "Conversations, unmerged work and work that was set aside stay until you delete them, and so does all that "
        "bridge did not create."
    )


def _is_at_rest(session: Session) -> bool:
    """One that has a message waiting would start a turn as soon as it was touched."""
    waits = session.awaited or session.waiting_plan or any(not each.quiet for each in session.queue)
    return not (waits or session.is_at_work)


async def _listed(found: Iterator[Stale]) -> list[Stale]:
    """The looking is done as the iterator is read, and so in the thread."""
    return await asyncio.to_thread(lambda: list(found))


class Pruning:
    def __init__(self, registry: SessionRegistry, request: Prune) -> None:
        self._registry, self._context, self._request = registry, registry.context, request
        days = self._days = self._context.config.keep_days if request.days is None else request.days
        self._since = time.time() - days * DAY_SECONDS
        self._idle = f"Its session has been idle for {days} days."
        self._began = registry.log.last_seq()
        self._freed: list[Freed] = []
        self._notes: list[str] = []

    async def run(self) -> Pruned:
        registry, data, dry_run = self._registry, self._context.data, self._request.dry_run
        await self._free_dead_runs()
        if not dry_run:
            self._notes += await remains.sweep(registry)
        # Removing a worktree is an event, so it is settled first which sessions are idle.
        last_times, sessions = space.last_event_times(registry.log), registry.sessions()
        elsewhere = {id for id, run in registry.log.owners().items() if run != registry.run.id}
        resting = (each for each in sessions if each.id not in elsewhere and _is_at_rest(each))
        idle = {each.id: each for each in resting if max(each.updated_at, last_times.get(each.id, 0)) < self._since}
        guests = [each for each in sessions if users_of(data.root, [each])]
        for session in idle.values():
            with self._noting_failure(f"the files of session {session.id}"):
                await self._free_folders(session, idle, guests)
        with self._noting_failure("the old checkpoints"):
            await self._free_checkpoints()
        for session in reversed(idle.values()):  # A worker's worktree merges into its parent's, which is older.
            with self._noting_failure(f"the worktree of session {session.id}"):
                await self._free_worktree(session, idle)
        with self._noting_failure("the files that no session needs"):
            waiting = [each.session for each in remains.all_remains(registry)]
            found = await _listed(stale.ownerless(data, registry.sessions(), waiting, self._since))
            # A fork that was made meanwhile has copies with their old dates.
            await self._free(each for each in found if not registry.find(each.freed.session or ""))
            await self._free(await _listed(stale.lost_conversations(data, remains.all_held(registry), self._since)))
        await self._free_kept(last_times)
        self._note_lost_worktrees()
        with self._noting_failure("the log's free pages"):
            if spare := free_pages(registry, dry_run):
                reason = "Deleted sessions left free pages in it."
                self._freed.append(Freed(kind="log", what=str(data.database), reason=reason, bytes=spare))
        total = sum(each.bytes for each in self._freed)
        return Pruned(dry_run=dry_run, bytes=total, freed=tuple(self._freed), notes=tuple(self._notes))

    def _is_untouched(self, session: Session) -> bool:
        """Nothing has come since the pass began, but for its own records."""
        now = self._registry.session(session.id)
        turns = self._registry.log.page(self._began, session.id, ("message", "turn.started"), limit=1)
        return not (turns or now.is_at_work)

    @contextlib.contextmanager
    def _noting_failure(self, what: str) -> Iterator[None]:
        try:
            yield
        except (BridgeError, OSError) as error:
            self._notes.append(f"Could not free {what}: {error}")

    async def _free(self, found: Iterable[Stale]) -> None:
        for paths, freed in found:
            with self._noting_failure(freed.what):
                if not self._request.dry_run:
                    await asyncio.to_thread(remove, *paths)
                self._freed.append(freed)

    async def _quieted(self, sessions: Iterable[Session], holds: contextlib.ExitStack) -> bool:
        """Holds their turns back and ends their hosts. False if one is in use after all, as by a dev server."""
        for session in sessions:
            if self._is_driven(session.id) and await self._registry.drive(session.id).commands.any_running():
                return False
            if not self._is_untouched(session):
                return False
            if not self._request.dry_run:
                holds.enter_context((live := self._registry.drive(session.id)).paused())
                await live.release()
                await live.commands.end_all()
        return True

    async def _free_folders(self, session: Session, idle: dict[str, Session], guests: list[Session]) -> None:
        """`guests` are the sessions that work within the data folder."""
        from bridge.hub.checkouts.placing import new_id

        data, id = self._context.data, session.id
        scratch, workspace = data.scratch(id), data.temporary_workspace(id)
        sandbox = self._registry.run.folder / "sandboxes" / id

        def find() -> Iterator[Stale]:
            if scratch.exists() and not users_of(scratch, guests):
                yield from stale.if_unchanged(self._since, "scratch", self._idle, scratch, session=id)
            # The folder itself stays, since its worker can be woken again.
            if (inside := entries_of(workspace)) and all(each.id in idle for each in users_of(workspace, guests)):
                for _, freed in stale.if_unchanged(self._since, "workspaces", self._idle, workspace, session=id):
                    yield Stale(tuple(inside), freed)
            for name in ("layers", "shared"):
                yield from stale.if_unchanged(self._since, "run", self._idle, sandbox / name, session=id)

        if not (found := await _listed(find())):
            return
        with contextlib.ExitStack() as holds:
            # Taking over every old session would cost memory for as long as the hub runs.
            if not (await self._quieted([session], holds) if self._is_driven(id) else self._is_untouched(session)):
                return
            if found[0].paths == (scratch,) and not self._request.dry_run:
                # It goes in one step, so a turn that begins now makes a new one. After a crash it has no session.
                found[0] = Stale((scratch.rename(data.scratch(new_id())),), found[0].freed)
            await self._free(found)

    def _is_driven(self, session: str) -> bool:
        return any(each.state.id == session for each in self._registry.driven())

    async def _free_dead_runs(self) -> None:
        runs = entries_of(self._context.data.runs)
        for folder in (each for each in runs if each.is_dir() and each.name[0] != "." and not is_locked(each)):
            size = (await asyncio.to_thread(extent_of, folder)).bytes
            self._freed.append(Freed(kind="run", what=str(folder), reason="Its process has ended.", bytes=size))
        if not self._request.dry_run:
            await asyncio.to_thread(self._registry.run.clear_dead)

    async def _free_checkpoints(self) -> None:
        """By their own age, since a chat's session can be in use for months."""
        store = self._context.checkpoints
        busy = {each.id for each in self._registry.sessions() if each.is_at_work}
        holders = [each for each in await asyncio.to_thread(store.holders) if each not in busy]
        count, size = await asyncio.to_thread(store.reclaimable, holders, self._since)
        if not self._request.dry_run:
            for holder in holders:
                await asyncio.to_thread(store.drop, holder, self._since)
            size = await asyncio.to_thread(store.collect)
        if count:
            what, reason = f"{count:,} checkpoint{'s' * (count > 1)}", f"Older than {self._days} days."
            self._freed.append(Freed(kind="checkpoints", what=what, reason=reason, bytes=size))

    async def _free_worktree(self, session: Session, idle: dict[str, Session]) -> None:
        registry, env = self._registry, self._context.env
        worktree = session.worktree
        if not worktree or worktree.state != "open" or not is_ours(registry, worktree):
            return
        folder = Path(worktree.path).parent
        if any(each.what == str(folder) for each in self._freed):
            return  # A dry run has come to it through another of its sessions.
        async with registry.checkouts.held(worktree.path, worktree.origin):
            freed = {each.what for each in self._freed}
            users = users_of(worktree.path, registry.sessions())
            copies = [each.worktree for each in users if each.worktree and each.worktree.path != worktree.path]
            if any(each.state == "open" and str(Path(each.path).parent) not in freed for each in copies):
                return
            if registry.session(session.id).worktree != worktree or any(each.id not in idle for each in users):
                return
            if await asyncio.to_thread(worktrees.work_in, worktree, env):
                self._notes.append(f"The worktree of session {session.id} stays, since it holds unmerged work.")
                return
            size, changed = await asyncio.to_thread(extent_of, folder)
            with contextlib.ExitStack() as holds:
                if changed >= self._since or not await self._quieted(users, holds):
                    return
                if not self._request.dry_run:
                    await self._remove_worktree(session, worktree)
        reason = f"{self._idle} It holds no work."
        self._freed.append(Freed(kind="worktrees", what=str(folder), reason=reason, bytes=size, session=session.id))

    async def _remove_worktree(self, session: Session, worktree: Worktree) -> None:
        # A worker gets a new worktree for any further run, however its last one was closed.
        returns = not session.worker
        with closing_record(self._registry, session.id, worktree, PRUNING if returns else "removal", "discarded"):
            closed = await asyncio.to_thread(worktrees.remove, worktree, False, self._context.env)
            outcome = "The worktree held no work and had long been idle, so it was removed."
            outcome = " ".join([outcome, *["The next message makes it anew."] * returns, *closed.notes])
            record_closed(self._registry, session.id, worktree, "discarded", outcome, pruned=returns)

    async def _free_kept(self, last_times: dict[str, float]) -> None:
        """It is unmerged work, so it goes only on request, or once a branch has it."""
        reason, sessions, is_left = "It was set aside long ago.", self._registry.sessions(), False
        for worktree in self._long_closed(last_times):
            with self._noting_failure(f"the commits that were set aside in {worktree.repository}"):
                for ref in await asyncio.to_thread(kept.refs_of, worktree, self._context.env):
                    if not ((is_spare := await asyncio.to_thread(ref.is_on_a_branch)) or self._request.kept):
                        is_left = True
                        continue
                    if not self._request.dry_run:
                        await asyncio.to_thread(ref.delete)
                    why, what = "A branch has its commits." if is_spare else reason, f"{ref.name} in {worktree.origin}"
                    self._freed.append(Freed(kind="kept", what=what, reason=why, bytes=0))
        for folder in (each for each in kept.folders_in(self._context.data) if not users_of(each, sessions)):
            found = await _listed(stale.if_unchanged(self._since, "kept", reason, folder))
            if self._request.kept:
                await self._free(found)
            elif found:
                is_left = True
        if is_left:
            self._notes.append("Old work that was set aside from worktrees stays. `bridge prune --kept` frees it.")

    def _long_closed(self, last_times: dict[str, float]) -> list[Worktree]:
        """Those from which commits were set aside. Of the sessions that shared one, the last to be active counts."""
        closed = [(each.worktree, each.deleted_at) for each in remains.all_remains(self._registry)]
        closed += ((each.worktree, last_times.get(each.id, time.time())) for each in self._registry.sessions())
        recent = {tree.name for tree, when in closed if tree and when >= self._since}
        old = {tree for tree, _ in closed if tree and tree.name not in recent and is_ours(self._registry, tree)}
        return [each for each in old if kept.REFS in (each.outcome or "")]

    def _note_lost_worktrees(self) -> None:
        known = {Path(each.worktree.path).parent.name for each in self._registry.sessions() if each.worktree}
        for folder in entries_of(self._context.data.root / "worktrees"):
            if (
                stale.SESSION_ID.fullmatch(folder.name)
                and folder.name not in known
                and folder.lstat().st_mtime < self._since
            ):
                self._notes.append(f"{folder} belongs to no session, and may hold work. It is yours to remove.")


def free_pages(registry: SessionRegistry, dry_run: bool = False) -> int:
    """Shrinks the log's file if that is worth it, and if no turn would be held up. Returns the bytes."""
    if not (spare := space.spare_bytes(registry.log)) or any(each.is_at_work for each in registry.sessions()):
        return 0
    if not dry_run:
        space.compact(registry.log)
    return spare
