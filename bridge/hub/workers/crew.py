"""The life of every worker: queued, running, finished. Each run ends in `_finish`, which delivers its result once."""

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import Coroutine, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bridge.hub.link import Tools
from bridge.hub.session import LiveSession
from bridge.hub.tools.toolbox import Toolbox
from bridge.hub.workers import ceilings, folders, results
from bridge.hub.workers.limits import Meter
from bridge.hub.workers.results import worker_of
from bridge.model import events
from bridge.model.errors import Conflict
from bridge.model.modes import Ceiling, lowest
from bridge.model.sessions import Session
from bridge.model.workers import Result

if TYPE_CHECKING:
    from bridge.hub.hub import Hub

log = logging.getLogger(__name__)

_METER_SECONDS = 0.25
_HUB_ENDED = "The hub stopped while it was at work. Send it a message to carry on."


@dataclass(slots=True)
class _Run:
    live: LiveSession
    meter: Meter | None = None
    """None while it waits for a place."""
    reported: Result | None = None
    stopped_by: str | None = None
    quiet: bool = False
    """Its result must not wake its parent."""
    finishing: asyncio.Task[None] | None = None


class Crew:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._runs: dict[str, _Run] = {}
        """The unfinished ones, oldest first."""
        self._unasked: Counter[str] = Counter()
        self._arrival = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._metering: asyncio.Task[None] | None = None
        self.ready_hosts: Sequence[str] = ()

    def tools_for(self, live: LiveSession) -> Tools:
        return Toolbox(self._hub, live)

    def ceiling_of(self, session: Session) -> Ceiling | None:
        above = ceilings.under(self._hub.session(session.parent)) if session.parent else None
        return lowest(session.ceiling, above, self._hub.chat_ceilings.over(session))

    def mode_changed(self, live: LiveSession) -> None:
        """In the same step as the parent's change, so that no worker's call is decided in between."""
        for child in self._children(live):
            child.follow_ceiling()

    async def modes_settled(self, live: LiveSession) -> None:
        for each in (live, *self._descendants(live)):
            await each.mode_settled()

    def _children(self, live: LiveSession) -> Iterator[LiveSession]:
        for child in self._hub.log.children(live.state.id):
            with contextlib.suppress(Conflict):  # another process has it, and applies the ceiling at each turn
                yield self._hub.drive(child.id)

    def _descendants(self, live: LiveSession) -> list[LiveSession]:
        return [each for child in self._children(live) for each in (child, *self._descendants(child))]

    def _top_of(self, session: Session) -> str:
        return self._top_of(self._hub.session(session.parent)) if session.parent else session.id

    def heard_from_person(self, session: Session) -> None:
        self._unasked.pop(self._top_of(session), None)

    def count_unasked_runs(self, session: Session, count: int) -> None:
        """Results wake agents, and agents dispatch, so without this a tree could go on for ever."""
        top, most = self._top_of(session), self._hub.around.config.workers.in_a_row
        if self._unasked[top] + count > most:
            raise Conflict(f"Workers have run {most} times since the user last wrote. Report to the user first.")
        self._unasked[top] += count

    async def learn_readiness(self) -> None:
        if len(self.ready_hosts) < 2:
            self.ready_hosts = [status.name for status in await self._hub.host_statuses() if status.ready]

    async def reopen(self, live: LiveSession) -> None:
        """Call before sending a worker a message."""
        if (run := self._runs.get(live.state.id)) and run.finishing:
            await asyncio.wait([run.finishing])
        await folders.reopen(self._hub, live)

    def note_report(self, session: str, reported: Result) -> None:
        if run := self._runs.get(session):
            run.reported = reported

    async def next_result(self) -> None:
        await self._arrival.wait()

    def admit(self, live: LiveSession) -> bool:
        state = live.state
        if state.worker is None or state.parent is None:
            return True
        if (run := self._runs.get(state.id)) is None:
            run = self._runs[state.id] = _Run(live)
            if state.worker.state == "finished":
                self._hub.drive(state.parent).journal.record(events.Dispatched(worker=state.id))
                self._update(live, state="queued", run_began=self._hub.last_seq())
        if run.meter is None and self._has_room(state.worker.depth):
            run.meter = Meter(state.usage)
            self._update(live, state="running")
            if self._metering is None or self._metering.done():
                self._metering = self._spawn(self._keep_to_limits())
        run.reported = None  # a report holds only if its turn is the last
        return run.meter is not None

    def _has_room(self, depth: int) -> bool:
        peers = (run for run in self._runs.values() if run.meter and worker_of(run.live.state).depth == depth)
        return sum(1 for _ in peers) < self._hub.around.config.workers.concurrency

    def _update(self, live: LiveSession, **changes: object) -> None:
        live.journal.record(events.WorkerChanged(worker=worker_of(live.state).model_copy(update=changes)))

    def came_to_rest(self, live: LiveSession) -> None:
        run, state = self._runs.get(live.state.id), live.state
        if run and not run.finishing and not (state.awaited or state.background_agents):
            self._begin_finishing(run)

    def _begin_finishing(self, run: _Run) -> asyncio.Task[None]:
        run.finishing = run.finishing or self._spawn(self._finish(run, run.live.paused()))
        return run.finishing

    async def _finish(self, run: _Run, paused: contextlib.AbstractContextManager[None]) -> None:
        live = run.live
        with paused:
            try:
                result = await results.gather(self._hub, live.state, run.reported, run.stopped_by)
                await live.stop()  # a server that it left running
                await live.release()
                if result.status == "done" and not result.files_changed:
                    await folders.clear_away(self._hub, live)
                self._deliver(run, result)
            except Exception:
                log.exception("Could not finish worker %s", live.state.id)
            finally:
                del self._runs[live.state.id]
        self._arrival.set()
        self._arrival = asyncio.Event()
        for waiting in [each for each in self._runs.values() if each.meter is None]:
            waiting.live.next_turn()

    def _deliver(self, run: _Run, result: Result) -> None:
        """The parent first. After a crash between the two records, the message's id keeps it from coming twice."""
        state, worker = run.live.state, worker_of(run.live.state)
        parent, key = self._hub.drive(state.parent or ""), f"{state.id}-result-{worker.runs + 1}"
        worktree = parent.state.worktree
        closed = parent.state.archived or (worktree is not None and worktree.state != "open")
        message = events.Message(
            id=key,
            role="user",
            text=results.as_message(self._hub, state, result),
            from_worker=state.id,
            unattended=run.live.cards.unattended,
            untrusted=state.untrusted,
            quiet=run.quiet or closed or not worker.wakes_parent,
        )
        if not self._hub.log.has_message(parent.state.id, key):
            parent.journal.record(message)
        self._update(run.live, state="finished", runs=worker.runs + 1, result=result)
        if not message.quiet or parent.state.id in self._runs:
            parent.next_turn()

    async def stop(self, live: LiveSession, drop_queue: bool = False, cause: str | None = None) -> None:
        """Stops a session and all below it. Their results wait for its next message, and do not wake it."""
        below = [run for each in self._descendants(live) if (run := self._runs.get(each.state.id))]
        own = self._runs.get(live.state.id)
        if own and (drop_queue or own.meter is None or all(each.from_worker for each in live.state.queue)):
            own.stopped_by, drop_queue = own.stopped_by or cause or "The user stopped it.", True
        for run in below:
            run.stopped_by, run.quiet = run.stopped_by or "Its parent was stopped.", True
        with live.paused():
            await asyncio.gather(live.stop(drop_queue), *(run.live.stop(drop_queue=True) for run in below))
            for run in reversed(below):
                await asyncio.wait([self._begin_finishing(run)])
        if own and own.finishing:
            await asyncio.wait([own.finishing])

    async def _keep_to_limits(self) -> None:
        while self._runs:
            await asyncio.sleep(_METER_SECONDS)
            for run in list(self._runs.values()):
                over = run.meter and run.meter.exceeded(run.live.state, self._hub.around.config.workers)
                if over and not run.stopped_by:
                    run.stopped_by = over
                    self._spawn(self.stop(run.live, drop_queue=True))

    async def close_cut_runs(self, sessions: Sequence[str]) -> None:
        """For the workers of a hub that died. A task that never started stays in the worker's queue."""
        states = (self._hub.session(each) for each in sessions)
        cut = [each for each in states if each.worker and each.worker.state != "finished"]
        for state in sorted(cut, key=lambda each: -worker_of(each).depth):
            live = self._hub.drive(state.id)
            result = await results.gather(self._hub, live.state, None, _HUB_ENDED)
            self._deliver(_Run(live, quiet=True), result)

    async def close(self) -> None:
        runs = list(self._runs.values())
        for run in runs:
            run.stopped_by, run.quiet = run.stopped_by or _HUB_ENDED, True
        # Closing a session holds its queue for good, so no turn follows.
        await asyncio.gather(*(run.live.close() for run in runs), return_exceptions=True)
        for run in sorted(runs, key=lambda each: -worker_of(each.live.state).depth):
            await asyncio.wait([self._begin_finishing(run)])
        for task in self._tasks:
            task.cancel()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
