"""A live session's checkpoints: taken before each call that writes, and compared after it."""

import asyncio
import contextlib
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from typing import Protocol, TypeVar

import psutil

from bridge.hub.context import Context
from bridge.hub.journal.journal import Journal
from bridge.hub.timeline.intervals import SavedFolders
from bridge.hub.timeline.outside import OutsideFiles
from bridge.hub.timeline.rescue import Rescue
from bridge.hub.timeline.saving import Gap
from bridge.hub.timeline.steps import Step, Writer
from bridge.hub.timeline.summary import last_turn, spans_in, summary_of
from bridge.hub.timeline.tracker import Cut, Tracker, files_in
from bridge.model import events
from bridge.model.checkpoints import Span
from bridge.model.errors import BridgeError, Conflict, NotFound, StorageError
from bridge.model.places import Places
from bridge.model.tasks import Job, TaskScope
from bridge.policy.undoing import Writing
from bridge.sandbox.control.guard import Saved

log = logging.getLogger(__name__)

T = TypeVar("T")

_WARM_UP_SECONDS = 2
"""After the prompt has gone out. The host has the machine to itself until then, and a short answer costs nothing."""


class RunningCommands(Protocol):
    @property
    def may_be_writing(self) -> bool: ...

    def writers(self) -> list[psutil.Process]:
        """Blocks."""


class Timeline:
    def __init__(self, journal: Journal, context: Context, places: Callable[[], Places], commands: RunningCommands):
        self._journal, self._context, self._places, self._commands = journal, context, places, commands
        self._tracker = Tracker(context, journal.state.id)
        self._outside = OutsideFiles(context, journal.state.id)
        self._rescue = Rescue(context.checkpoints)
        self._calls: dict[str, tuple[Writing, str | None]] = {}
        self._saved_in_turn: set[str] = set()
        self._unconfined_in_turn = False
        self._turn: events.TurnStarted | None = None
        self._lock = asyncio.Lock()
        self._tasks = TaskScope()
        self._warming: Job | None = None
        self._warmed = False
        self._summarised: list[Span] = []

    def touched_list(self) -> str:
        """Returns the file in which the sandbox is to list what commands change."""
        self._context.data.open_spans.mkdir(mode=0o700, exist_ok=True)
        return str(self._tracker.touched.file)

    def _folders(self, starting: Writing | None = None) -> SavedFolders:
        calls = (starting, *(writing for writing, _ in self._calls.values()))
        return SavedFolders.of(self._places(), self._context.env, any(each and each.checks_out for each in calls))

    async def _in_order(self, work: Callable[[], Awaitable[T]]) -> T:
        """A thread cannot be cancelled, so the work runs to its end even if its caller is."""
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()

        async def run() -> None:
            async with self._lock:
                try:
                    outcome.set_result(await work())
                except StorageError as error:
                    outcome.set_exception(error)

        await self._tasks.spawn(run()).join()
        if not outcome.done():
            raise Conflict("The session is closed.")
        return outcome.result()

    def warm_up(self) -> None:
        """Stores a new folder while the model thinks, so that the first write finds little left to do."""

        async def warm() -> None:
            await asyncio.sleep(_WARM_UP_SECONDS)
            self._warming = None
            self._warmed = True
            workspace = self._places().workspace
            await self._in_order(lambda: asyncio.to_thread(self._tracker.warm_up, workspace))

        if self._journal.state.mode.can_write and not (self._warming or self._warmed):
            self._warming = self._tasks.spawn(warm())

    async def foresee(self, writing: Writing) -> list[Gap]:
        """Returns what no checkpoint would hold if the call began now."""
        gaps = await self._in_order(lambda: asyncio.to_thread(self._tracker.foresee, writing, self._folders(writing)))
        return [*gaps, *(self._rescue.take_refused() if writing.watched else ())]

    @property
    def given_up(self) -> list[str]:
        """The folders in which, by the person's leave, commands run with no checkpoint."""
        return [folder for folder in self._folders().all if self._tracker.saver(folder).given_up]

    def covers(self, call: str, writing: Writing) -> bool:
        return call in self._calls and self._calls[call][0] == writing

    async def begin(self, call: str, agent: str | None, writing: Writing, accepted: Collection[Gap] = ()) -> list[Gap]:
        """Takes the checkpoint before a call. If that has gaps beyond the accepted, the call must not run."""

        async def work() -> list[Gap]:
            refused = self._rescue.take_refused() if writing.watched else []
            if not (gaps := [*await self._cut(writing, accepted), *refused]):
                self._rescue.waive(accepted)
                self._calls[call] = writing, agent
                self._unconfined_in_turn |= writing.command and not writing.watched
            return gaps

        return await self._in_order(work)

    async def save_outside(self, call: str, paths: Sequence[str]) -> list[Gap]:
        """Follows `begin`, for the paths beyond the session's folders that a rewind is to restore too."""
        seq = self._journal.log.last_seq()
        return await self._in_order(lambda: asyncio.to_thread(self._outside.begin, call, paths, seq))

    async def save(self, how: str, path: str) -> Saved:
        """For a confined command that is held back just before it changes this path."""
        tracker, rescue, why = self._tracker, self._rescue, ""

        async def work() -> None:
            nonlocal why
            folders = self._folders()
            if not ((old := tracker.intervals.get(folders.owner(path) or "")) and old.whole):
                return
            await asyncio.to_thread(tracker.catch_up, folders)
            with contextlib.suppress(OSError, NotFound):  # The file has gone, or the checkpoints were freed.
                if targets := await asyncio.to_thread(rescue.wanted, old, how, path):
                    gaps = await self._cut(Writing(watched=True, targets=tuple(targets), command=True))
                    now = tracker.intervals[old.folder]
                    why = await asyncio.to_thread(rescue.refusal, now, how, path, old, gaps)

        with contextlib.suppress(BridgeError, OSError):  # On a full disk, a command must still be able to remove files.
            if self._journal.state.mode.can_write:
                await self._in_order(work)
                whole = [each for each in tracker.intervals.values() if each.whole]
                return why, *await asyncio.to_thread(rescue.watch, whole)
        return why, *rescue.watch(())

    def finished(self, call: str) -> None:
        async def work() -> None:
            async with self._lock:
                if self._calls.pop(call, None):
                    await self._cut()

        # Its checkpoint may still be under way, if the call was given up.
        if call in self._calls or self._lock.locked():
            self._tasks.spawn(work())

    async def settle(self) -> None:
        """Records all that the session has changed so far, by commands in the background too."""
        if self._tracker.intervals or self._outside.open:
            await self._in_order(self._cut)

    async def _cut(self, starting: Writing | None = None, accepted: Collection[Gap] = ()) -> list[Gap]:
        tracker, folders, journal = self._tracker, self._folders(starting), self._journal
        cut = Cut(
            folders,
            journal.log.last_seq(),
            [writing for writing, _ in self._calls.values()],
            starting,
            accepted,
            unsaved_in_turn=set(folders.all) - self._saved_in_turn,
            processes=self._commands.writers if (busy := self._commands.may_be_writing) else None,
            blame_jobs=busy and self._unconfined_in_turn,  # Otherwise a stop or a new mode has ended them.
            others=self._recorded_by_others(),
        )
        result = await asyncio.to_thread(tracker.cut, cut)
        if self._outside.open:
            outside = await asyncio.to_thread(self._outside.cut, cut.seq, set(self._calls), busy)
            result.changed += outside.changed
            result.missed += outside.missed
        for changed in result.changed:
            journal.record(changed)
        for gap in result.missed:
            journal.record(events.Notice(level="warning", text=f"No checkpoint holds {gap}."))
        for folder, checkpoint in result.checkpoints.items() if starting and not result.gaps else ():
            if folder not in self._saved_in_turn:
                self._saved_in_turn.add(folder)
                journal.record(events.Checkpointed(checkpoint=checkpoint, folder=folder))
        tracker.save(folders)
        return result.gaps

    def _recorded_by_others(self) -> list[Span]:
        """Other sessions' work and the person's reverts, which a comparison of everything would take for ours."""
        since = min((each.began for each in self._tracker.intervals.values() if each.opaque), default=None)
        found = () if since is None else self._journal.log.replay(None, ("files.changed",), since)
        own = self._journal.state.id, "agent"
        return [e.span for e in found if isinstance(e, events.FilesChanged) and (e.session, e.by) != own]

    @property
    def has_news(self) -> bool:
        """Whether the turn may have changed something, so that `end_turn` has to come before its end."""
        with contextlib.suppress(StorageError):
            is_open = self._tracker.intervals or self._outside.open
            return bool(is_open or (self._journal.state.in_turn and self._spans_of_turn()))
        return False

    def _spans_of_turn(self) -> list[Span]:
        known = (self._turn.seq or 1) - 1 if self._turn else 0
        self._turn = last_turn(self._journal.log, self._journal.state.id, known)
        return spans_in(self._journal.log, self._journal.state, self._turn) if self._turn else []

    def begin_turn(self) -> None:
        self._saved_in_turn, self._unconfined_in_turn, self._summarised = set(), False, []
        self._rescue.begin_turn()

    async def end_turn(self, cut_short: bool) -> None:
        """Records what the turn changed. After a completed turn, subagents may still be at work. Never raises."""

        async def work() -> None:
            await self._cut()
            self._unconfined_in_turn = False
            if not (self._calls or self._tracker.saw_processes):
                self._tracker.rest()
                self._tracker.save(self._folders())
            state, spans = self._journal.state, self._spans_of_turn()
            if state.in_turn and self._turn and spans not in ([], self._summarised):
                self._summarised = spans  # A stop can come while a completed turn's changes are counted.
                summary = await asyncio.to_thread(summary_of, self._context.checkpoints, spans, self._turn, state.cwd)
                if summary:
                    self._journal.record(summary)

        self._calls = {call: each for call, each in self._calls.items() if each[1] and not cut_short}
        try:
            if self.has_news:
                await self._in_order(work)
        except Exception as error:
            log.warning("Could not record the changes of session %s: %s", self._journal.state.id, error)

    def turn_ended(self) -> None:
        if self._warming:
            self._warming.cancel()
            self._warming = None

    @contextlib.asynccontextmanager
    async def step(self, folder: str, by: Writer, paths: Collection[str] | None = None) -> AsyncIterator[None]:
        """Records what the hub writes meanwhile. `paths` are the files, relative to the folder, if they are known."""
        await self.settle()
        saver = self._tracker.saver(os.path.realpath(folder))
        await (step := Step(self._journal, self._context.checkpoints, saver, by, paths)).begin()
        try:
            yield
        finally:
            await step.end()

    async def before_placing(self, files: Collection[str]) -> Callable[[], Awaitable[None]]:
        """For files that a card may put in place. Returns what records that, if it happens."""
        folders, steps = self._folders(), list[Step]()
        for folder in folders.all:
            if paths := files_in(folder, files, folders):
                steps.append(
                    Step(self._journal, self._context.checkpoints, self._tracker.saver(folder), "agent", paths)
                )
                with contextlib.suppress(OSError, BridgeError):  # The card itself shows what the files held.
                    await steps[-1].begin()

        async def record() -> None:
            for step in steps:
                await step.end()

        return record

    async def keep(self, folder: str) -> None:
        """Takes a checkpoint of a worktree that is about to be discarded."""
        saver = self._tracker.saver(folder := os.path.realpath(folder))
        if checkpoint := (await asyncio.to_thread(saver.whole))[0]:
            self._journal.record(events.Checkpointed(checkpoint=checkpoint, folder=folder, reason="discard"))

    async def close(self) -> None:
        """For when the session's commands have ended."""
        self.turn_ended()
        await self.end_turn(cut_short=True)
        await self._tasks.wait()  # A thread that went on could take a checkpoint for a session that is gone.
        await self._tasks.close()
        if not self._tracker.intervals:
            self._tracker.clear()
