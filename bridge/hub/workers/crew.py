"""The life of every worker: queued, running, finished. Each run ends in `_finish`, which delivers its result once."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from bridge.hub.session.chat_ceilings import ChatCeilings
from bridge.hub.session.messages import Post
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.settings.runs import is_lasting
from bridge.hub.workers import ceilings, delivery, family, results
from bridge.hub.workers.delivery import result_key
from bridge.hub.workers.limits import Meter
from bridge.hub.workers.results import worker_of
from bridge.hub.workers.worker_run import HUB_ENDED, WorkerRun, outlasts_the_hub
from bridge.model import causes, events
from bridge.model.causes import Cause
from bridge.model.errors import Conflict, StorageError
from bridge.model.lazy import lazy_module
from bridge.model.modes import Ceiling, Mode, lowest
from bridge.model.sessions import Session
from bridge.model.tasks import Job, TaskScope
from bridge.model.workers import Result

if TYPE_CHECKING:
    from bridge.hub.session.link import Tools
    from bridge.hub.session.session import LiveSession
    from bridge.hub.workers import folders
else:
    folders = lazy_module("bridge.hub.workers.folders")

log = logging.getLogger(__name__)

_METER_SECONDS = 0.25
_RETRY_SECONDS = 1
_RUN_ENDED = Cause("The worker's run had ended.")


@contextlib.contextmanager
def _logged(failure: str) -> Iterator[None]:
    try:
        yield
    except Exception:
        log.exception(failure)


class Crew:
    def __init__(
        self,
        registry: SessionRegistry,
        chat_ceilings: ChatCeilings,
        toolbox_for: Callable[[LiveSession], Tools],
        post: Post,
    ) -> None:
        self._registry = registry
        self._chat_ceilings = chat_ceilings
        self._toolbox_for = toolbox_for
        self._post = post
        self._runs: dict[str, WorkerRun] = {}
        """These are the unfinished runs, oldest first."""
        self._unasked: Counter[str] = Counter()
        self._arrival = asyncio.Event()
        self._tasks = TaskScope()
        self._metering: Job | None = None
        self._closing = False

    def tools_for(self, live: LiveSession) -> Tools:
        return self._toolbox_for(live)

    def ceiling_of(self, session: Session) -> Ceiling | None:
        above = ceilings.under(self._registry.session(session.parent)) if session.parent else None
        return lowest(session.ceiling, above, self._chat_ceilings.over(session), self._registry.context.config.ceiling)

    def mode_changed(self, live: LiveSession) -> None:
        """This runs in the same step as the parent's change, so that no worker's call is decided in between."""
        for child in family.children(self._registry, live):
            child.follow_ceiling()
            if live.state.mode is Mode.READ_ONLY and worker_of(child.state).runs_tests:
                self._update(child, runs_tests=False)
                child.commands.mode_changed(Mode.PLAN, Mode.READ_ONLY)

    async def modes_settled(self, live: LiveSession) -> None:
        for each in (live, *family.descendants(self._registry, live)):
            await each.mode_settled()

    def take_back(self, live: LiveSession, results: Sequence[events.Message]) -> None:
        delivery.queue_again(live, results)

    def heard_from_person(self, session: Session) -> None:
        self._unasked.pop(family.top_of(self._registry, session), None)

    def count_unasked_runs(self, session: Session, count: int) -> None:
        """Results wake agents, and agents dispatch, so without this a tree could go on for ever."""
        top, most = family.top_of(self._registry, session), self._registry.context.config.workers.in_a_row
        if self._unasked[top] + count > most:
            raise Conflict(f"Workers have run {most} times since the user last wrote. Report to the user first.")
        self._unasked[top] += count

    async def reopen(self, live: LiveSession) -> None:
        """Call before sending a worker a message."""
        if (run := self._runs.get(live.state.id)) and (finishing := run.finishing):
            run.checker.call_off()  # The message is about to change the files, and must not wait for a long check.
            live.runs.cancel_check()
            await finishing.wait()
        # If it were cut in half, a worktree that no session knows of would be in the way for good.
        await self._registry.run_to_end(folders.reopen(self._registry, live))

    def note_report(self, session: str, reported: Result) -> None:
        if run := self._runs.get(session):
            run.live.journal.record(events.WorkerReported(report=reported))
            run.reported = reported

    async def next_result(self) -> None:
        await self._arrival.wait()

    def admit(self, live: LiveSession) -> bool:
        state = live.state
        if not self._registry.run.lasting:  # No hub serves, and it would wait for ever for what the last one left.
            for child in family.children(self._registry, live) if set(state.awaited) - set(self._runs) else ():
                if child.state.id in state.awaited and child.state.id not in self._runs:
                    self.take_up(child)
        if state.worker is None or state.parent is None:
            return True
        if state.worker.state == "finished" and state.id not in self._runs:
            # The worker goes first, so that after a crash in between no parent awaits a run that nobody knows of.
            self._update(live, state="queued", run_began=self._registry.log.last_seq())
        run = self._run_of(live)
        if state.pause and run.has_place:  # A worker on another host can use its place meanwhile.
            run.has_place = False
            self._fill_places()
        elif not (state.pause or run.has_place) and self._has_room(state.worker.depth):
            self._give_place(run)
            self._update(live, state="running")
        if not any(queued.resumes for queued in state.queue):
            run.reported = None  # A report holds only if its turn is the last.
        return run.has_place

    def _give_place(self, run: WorkerRun) -> None:
        run.meter, run.has_place = run.meter or Meter(run.live.state.usage), True
        if self._metering is None or self._metering.done:
            self._metering = self._tasks.spawn(self._keep_to_limits())

    def _run_of(self, live: LiveSession) -> WorkerRun:
        """That of an unfinished worker, which an earlier hub may have begun."""
        state, event_log = live.state, self._registry.log
        if state.id not in self._runs:
            parent = self._registry.drive(state.parent or "")
            if not (state.id in parent.state.awaited or event_log.has_message(parent.state.id, result_key(state))):
                parent.journal.record(events.Dispatched(worker=state.id))
            self._runs[state.id] = WorkerRun.of(live)
        return self._runs[state.id]

    def take_up(self, live: LiveSession) -> None:
        """Goes on with a session that an earlier hub left unfinished."""
        state = live.state
        if state.worker and state.worker.state != "finished" and state.id not in self._runs:
            (run := self._run_of(live)).recall_stop()
            if run.stopped_by:
                self._tasks.spawn(self.stop(live, drop_queue=True, cause=run.stopped_by))
                return
            if state.worker.state == "running" and not state.pause and self._has_room(state.worker.depth):
                self._give_place(run)  # It may only be waiting for its own workers.
        live.next_turn()

    def can_hand_over(self, worker: str) -> bool:
        return (run := self._runs.get(worker)) is not None and not (run.stopped_by or run.finishing or run.is_left)

    def hand_over(self, old: LiveSession, new: LiveSession) -> None:
        """A paused worker has moved. Its run goes on in the new session, with what it has used of its limits."""
        run = self._runs[new.state.id] = self._runs.pop(old.state.id)
        run.live, run.has_place = new, False
        if run.meter:
            run.meter.carry_over(old.state.usage)

    def _fill_places(self) -> None:
        for waiting in [each for each in self._runs.values() if not each.has_place]:
            waiting.live.next_turn()

    def _has_room(self, depth: int) -> bool:
        peers = (run for run in self._runs.values() if run.has_place and worker_of(run.live.state).depth == depth)
        return sum(1 for _ in peers) < self._registry.context.config.workers.concurrency

    def _update(self, live: LiveSession, **changes: object) -> None:
        live.journal.record(events.WorkerChanged(worker=worker_of(live.state).model_copy(update=changes)))

    def became_idle(self, live: LiveSession) -> None:
        run, state = self._runs.get(live.state.id), live.state
        if run and not (run.finishing or run.is_left) and not (state.awaited or state.background_agents):
            self._begin_finishing(run)

    def _begin_finishing(self, run: WorkerRun) -> Job:
        run.finishing = run.finishing or self._tasks.spawn(self._finish(run, run.live.paused()))
        return run.finishing

    async def _finish(self, run: WorkerRun, paused: contextlib.AbstractContextManager[None]) -> None:
        live, wakes = run.live, False
        with paused:
            try:
                if (result := await self._wind_up(run)) is None or self._send_back(run, result):
                    return
                with _logged(f"Could not keep a memory of worker {live.state.id}"):
                    if live.state.mode.can_write:
                        await live.recalls.memory.keep_result(result)
                wakes = await self._deliver(run, result)
            except Exception:
                log.exception("Could not finish worker %s", live.state.id)
            finally:
                if run.finishing:
                    del self._runs[live.state.id]
                    self._arrival.set()
                    self._arrival = asyncio.Event()
            # This is within the pause, so that its own next run takes its place behind those that waited.
            self._fill_places()
        if (wakes or live.state.parent in self._runs) and not self._closing:
            self._registry.drive(live.state.parent or "").next_turn()

    def _send_back(self, run: WorkerRun, result: Result) -> bool:
        """The run then goes on, in its place and within its limits."""
        if not run.stopped_by and (message := run.checker.message_back(run.live, result)):
            with _logged(f"Could not send worker {run.live.state.id} the failure of its check"):
                self._post(run.live.state.id, message)
                run.finishing = None
        return run.finishing is None

    async def _wind_up(self, run: WorkerRun) -> Result | None:
        """No failure in tidying up may cost the parent the result. It is None if that is left to the next hub."""
        live, stopped_by = run.live, run.stopped_by
        with _logged(f"Could not free the host of worker {live.state.id}"):
            await live.stop(cause=_RUN_ENDED)  # It may have left a server running.
            await live.release()
            if worker_of(live.state).runs_tests:  # Its layer would hide what the author changes next.
                live.commands.mode_changed(Mode.PLAN, Mode.READ_ONLY)
                await live.commands.settled()
        result = await results.gather(self._registry, live.state, run.reported, stopped_by)
        with _logged(f"Could not check the result of worker {live.state.id}"):
            result = await run.checker.checked(
                self._registry, live, result, lambda: bool(run.stopped_by or run.is_left)
            )
        if run.is_left:
            return None
        with _logged(f"Could not clear away the folder of worker {live.state.id}"):
            if folders.is_spent(self._registry, live.state, result):
                await folders.clear_away(self._registry, live)
        return result

    async def _deliver(self, run: WorkerRun, result: Result) -> bool:
        """Waits out a full disk. If the hub ends first, the next one closes the run."""
        while True:
            try:
                return delivery.deliver(self._registry, self._post, run.live, result, run.quiet)
            except StorageError as error:
                if self._closing:
                    raise
                log.warning("Could not store the result of worker %s yet: %s", run.live.state.id, error)
                await asyncio.sleep(_RETRY_SECONDS)

    async def stop(self, live: LiveSession, drop_queue: bool = False, cause: Cause = causes.USER) -> None:
        """Stops a session and all below it. Their results wait for its next message, and do not wake it."""
        below = [self._run_of(each) for each in family.descendants(self._registry, live) if self._is_unfinished(each)]
        own = self._run_of(live) if self._is_unfinished(live) else None
        nothing_follows = all(each.from_worker or each.resumes for each in live.state.queue)
        if own and (drop_queue or not own.has_place or nothing_follows):
            own.stopped_by, drop_queue = own.stopped_by or cause, True
        passed_down = Cause(f"Its parent was stopped. {cause.text or ''}".strip())
        for run in below:
            run.stopped_by, run.quiet = run.stopped_by or passed_down, True
        for run in (*below, *([own] if own else [])):
            run.record_stop(cause)
        if live.state.schedule and not own and live.state.is_busy:
            live.journal.record(events.StopAsked(cause=cause.text))
        holds = contextlib.ExitStack()
        for each in (live, *(run.live for run in below)):
            # This is done at once, so that no dispatch that is under way gets past the list above.
            each.halt(cause if each is live else passed_down)
            holds.enter_context(each.paused())
        ending = [*reversed(below), *([own] if own and own.stopped_by else [])]
        # A stop goes on to its end, even if the call that asked for it is cancelled.
        await self._tasks.spawn(self._stop(live, drop_queue, cause, ending, holds)).join()
        if own and own.finishing:
            await own.finishing.wait()

    def _is_unfinished(self, live: LiveSession) -> bool:
        worker = live.state.worker
        return live.state.id in self._runs or (worker is not None and worker.state != "finished")

    async def _stop(
        self, live: LiveSession, drop_queue: bool, cause: Cause, ending: list[WorkerRun], holds: contextlib.ExitStack
    ) -> None:
        """A message that comes meanwhile is held, and so begins a run of its own, with its own limits."""
        with holds:
            below = (run.live.stop(True, run.stopped_by or cause) for run in ending if run.live is not live)
            await asyncio.gather(live.stop(drop_queue, cause), *below)
            for run in ending:
                await self._begin_finishing(run).wait()

    async def _keep_to_limits(self) -> None:
        while self._runs:
            await asyncio.sleep(_METER_SECONDS)
            for run in list(self._runs.values()):
                over = run.meter and run.meter.exceeded(run.live.state, self._registry.context.config)
                if over and not run.stopped_by:
                    run.stopped_by = Cause(over)
                    self._tasks.spawn(self.stop(run.live, drop_queue=True, cause=run.stopped_by))

    async def close_cut_runs(self, owners: Mapping[str, str]) -> None:
        """Ends those of a dead process's runs that do not resume. A task that never started stays in its queue."""
        states = (self._registry.session(each) for each in owners)
        unfinished = (each for each in states if each.worker and each.worker.state != "finished")
        cut = [each for each in unfinished if not (is_lasting(owners[each.id]) and outlasts_the_hub(each))]
        for state in sorted(cut, key=lambda each: -worker_of(each).depth):
            with _logged(f"Could not close the run of worker {state.id}"):
                live = self._registry.drive(state.id)
                result = await results.gather(self._registry, live.state, None, HUB_ENDED)
                delivery.deliver(self._registry, self._post, live, result, quiet=True)

    async def close(self) -> None:
        self._closing = True
        for run in self._runs.values():
            run.is_left = self._registry.run.lasting and not run.stopped_by and outlasts_the_hub(run.live.state)
        runs = [run for run in self._runs.values() if not run.is_left]
        for run in runs:
            run.stopped_by, run.quiet = run.stopped_by or HUB_ENDED, True
        # Closing a session holds its queue for good, so no turn follows.
        await asyncio.gather(*(run.live.close() for run in list(self._runs.values())), return_exceptions=True)
        for run in sorted(runs, key=lambda each: -worker_of(each.live.state).depth):
            run.live.pauses.call_off()
            await self._begin_finishing(run).wait()
        for finishing in [run.finishing for run in self._runs.values() if run.finishing]:
            await finishing.wait()
        await self._tasks.close()
