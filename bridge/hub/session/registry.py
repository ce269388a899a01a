"""The sessions of one data folder, and which of them this process drives.

The hub's parts reach sessions through this registry, so none of them needs the `Hub`.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from bridge.hub.checkouts.locks import CheckoutLocks
from bridge.hub.context import Context
from bridge.hub.hosts.pool import Hosts
from bridge.hub.journal.cut_calls import calls_under_way
from bridge.hub.journal.draft_file import DraftFile
from bridge.hub.journal.feed import Feed
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.recovery import close_loose_ends
from bridge.hub.session import cuts
from bridge.hub.session.server_prompts import stop_listing
from bridge.hub.settings.runs import Run, is_lasting
from bridge.model import events
from bridge.model.errors import Conflict, NotFound, StorageError
from bridge.model.sessions import Session
from bridge.model.tasks import TaskScope
from bridge.sandbox.trees import remove_tree
from bridge.store.log import EventLog

if TYPE_CHECKING:
    from bridge.hub.session.session import LiveSession

T = TypeVar("T")


class SessionRegistry:
    def __init__(self, context: Context, log: EventLog, run: Run, make_live: Callable[[Journal], LiveSession]) -> None:
        self.context = context
        self.log = log
        self.run = run
        self.feed = Feed(log, self._drafts)
        self.hosts = Hosts(context, run)
        self.checkouts = CheckoutLocks()
        self._make_live = make_live
        self._live: dict[str, LiveSession] = {}
        self._tasks = TaskScope()

    def sessions(self) -> list[Session]:
        return self.log.sessions()

    def find(self, session: str) -> Session | None:
        return self._live[session].state if session in self._live else self.log.session(session)

    def session(self, session: str) -> Session:
        if (state := self.find(session)) is None:
            raise NotFound(f"There is no session {session}.")
        return state

    def latest(self, session: Session) -> Session:
        """The session in which its conversation goes on, after any moves. It passes over those that were deleted."""
        if not session.moved_to:
            return session
        later = self.find(session.moved_to) or next((e for e in self.sessions() if session.id in e.earlier), None)
        return self.latest(later) if later else session

    def check_can_go_on(self, session: Session) -> None:
        if session.moved_to:
            if (later := self.latest(session)).moved_to:
                raise Conflict("This conversation was moved to a session that was then deleted. Fork it to carry on.")
            raise Conflict(f"This conversation was moved. Carry on in session {later.id}.")
        if session.worktree and session.worktree.pruned:
            raise Conflict("Its worktree was pruned. Send the session a message, which makes that anew.")
        if session.worktree and session.worktree.state != "open":
            raise Conflict(f"Its worktree was {session.worktree.state}. Start a new session in {session.project}.")

    def add(self, created: events.SessionCreated) -> Journal:
        """Stores a new session, and gives its journal, in which its past can be filled in before anything drives it."""
        if created.parent:
            self.session(created.parent)  # It may have been deleted while the worker's folder was made.
        stamps = {"time": time.time(), "sandboxed": self.context.sandbox.available}
        stored, state = self.log.create(created.model_copy(update=stamps), self.run.id)
        self.feed.publish(state.id, stored)
        return Journal(state, self.log, self.feed)

    def driven(self) -> list[LiveSession]:
        return list(self._live.values())

    def _drafts(self) -> Iterator[events.Delta | events.ToolOutput]:
        for live in self._live.values():
            yield from live.transcript.drafts()
            yield from live.transcript.outputs.tails()

    def drive(self, session: str) -> LiveSession:
        """Takes the session over, unless another running process has it."""
        if session not in self._live:
            self.session(session)
            owner = self.log.owners().get(session)
            if owner not in (None, self.run.id):
                self.run.clear_dead()
            journal = self._take(session, owner)
            if journal is None:
                raise Conflict(f"Session {session} is being driven by another bridge process. Wait for that to end.")
            if journal.state.sandboxed != self.context.sandbox.available:
                journal.record(events.SessionUpdated(sandboxed=self.context.sandbox.available))
            self._live[session] = self._make_live(journal)
            self._live[session].follow_ceiling()
        return self._live[session]

    def _take(self, session: str, owner: str | None) -> Journal | None:
        from bridge.hub.timeline.recovery import close_open_spans

        taken = owner not in (None, self.run.id) and self.run.is_alive(str(owner))
        if taken or not self.log.hand_over(session, owner, self.run.id):
            return None
        journal = Journal(self.session(session), self.log, self.feed)
        state, may_resume = journal.state, owner in (None, self.run.id) or is_lasting(str(owner))
        if not may_resume:
            cuts.call_off_resuming(journal)
        calls = calls_under_way(journal) if state.is_busy else ()
        # A check that takes the hub down with it must not be run at every start.
        is_checked = state.worker and state.is_at_work and state.check and state.check.state == "running"
        resumes = bool(state.is_busy or is_checked) and cuts.record_cut(journal, "crash", calls, may_resume)
        close_open_spans(journal, self.context)
        close_loose_ends(journal, DraftFile(self.context.data.drafts(session)), calls, resumes)
        return journal

    async def delete(self, sessions: Sequence[str], handed_on: Sequence[events.Event]) -> None:
        """Ends their hosts and commands, and takes them out of the log, all or none. Workers come before parents."""
        leaving = [self.drive(each) for each in sessions]
        try:
            for live in leaving:
                await live.close()
                for folder in (self.run.folder / "sandboxes" / live.state.id, live.commands.folder):
                    await asyncio.to_thread(remove_tree, folder)
            if any(child.id not in sessions for each in sessions for child in self.log.children(each)):
                raise Conflict("It has just been given a new worker. Delete it again.")
            for session, stored in zip(sessions, self.log.delete(sessions, handed_on), strict=True):
                self.feed.publish(session, stored)
        finally:
            # A closed session takes no more turns, so one that stays must be driven anew.
            for live in leaving:
                live.journal.close()
                del self._live[live.state.id]

    def take_abandoned(self) -> dict[str, str]:
        """Takes over the sessions of processes that have died, and closes their turns and cards. Gives their owners."""
        others = ((each, owner) for each, owner in self.log.owners().items() if owner != self.run.id)
        return {each: owner for each, owner in others if self._take(each, owner)}

    def give_up_undriven(self, sessions: list[str]) -> None:
        for session in sessions:
            if session not in self._live:
                self.log.hand_over(session, self.run.id, None)

    async def run_to_end(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs work that must not be cut in half. It goes on if the caller is cancelled, and the hub's end waits."""
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()

        async def run() -> None:
            try:
                outcome.set_result(await work)
            except Exception as error:
                outcome.set_exception(error)
            finally:
                outcome.cancel()  # This has an effect only if the work itself was cancelled.

        await self._tasks.spawn(run()).wait()
        return outcome.result()

    async def finish_work(self) -> None:
        """Waits for all that `run_to_end` has started."""
        await self._tasks.wait()
        await stop_listing(self.context)

    def close(self) -> None:
        """Closes the journals and gives the sessions up, once they have all been stopped."""
        for live in self._live.values():
            live.journal.close()
        # A session that keeps its owner is brought to an end by the next start.
        unsaved = {session for session, live in self._live.items() if live.journal.behind}
        with contextlib.suppress(StorageError):
            for session, owner in self.log.owners().items():
                if owner == self.run.id and session not in unsaved and not self.session(session).in_turn:
                    self.log.hand_over(session, owner, None)
