"""Carries out what a session's `TurnState` says: it prompts, steers and interrupts the host, and records each end."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from bridge.hub.cards.cards import Cards
from bridge.hub.cards.planning import Planning
from bridge.hub.checks.runs import ProjectRuns
from bridge.hub.gate.commands import Commands
from bridge.hub.gate.started import StartedCommand
from bridge.hub.hosts.pool import with_remedy
from bridge.hub.journal.cut_calls import calls_under_way
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.transcript import Transcript
from bridge.hub.prompts.prompts import opening_note, prompt_of
from bridge.hub.session import cuts
from bridge.hub.session.connection import Connection
from bridge.hub.session.expander import MessageExpander
from bridge.hub.session.mode_keeper import ModeKeeper
from bridge.hub.session.pauses import Pauses
from bridge.hub.session.recalling import Recalls
from bridge.hub.session.turn import Action, Hold, Trigger, TurnState
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.timeline.timeline import Timeline
from bridge.model import events
from bridge.model.adapter import Host
from bridge.model.causes import SHUTDOWN, Cause
from bridge.model.cuts import CutBy, CutCall
from bridge.model.errors import HostError, Problem, StorageError, Upgraded
from bridge.model.tasks import Job, TaskScope, cancel_once

log = logging.getLogger(__name__)

_INTERRUPT_SECONDS = 3
_GOES_ON = "It goes on in the background."

Held = contextlib.AbstractContextManager[None]


@dataclass
class _Delivery:
    """What the tasks of one turn share."""

    number: int
    unheard: Sequence[events.Message] = ()
    """The workers' results that the turn took from the queue stay here until the host has them."""
    reached_host: bool = False
    cut: tuple[CutBy, Sequence[CutCall]] | None = None
    """What is cutting the turn off, and where its calls stood before they were ended."""
    delivered: asyncio.Event = field(default_factory=asyncio.Event)
    host_done: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(kw_only=True)
class TurnRunner:
    turn: TurnState
    tasks: TaskScope
    host: Host
    data: DataFolder
    journal: Journal
    transcript: Transcript
    cards: Cards
    commands: Commands
    timeline: Timeline
    planning: Planning
    connection: Connection
    mode: ModeKeeper
    expander: MessageExpander
    recalls: Recalls
    runs: ProjectRuns
    pauses: Pauses
    lasting: bool
    """Another hub will follow this one, and can resume what its shutdown cuts off."""
    next_turn: Callable[[], None]
    follow_ceiling: Callable[[], None]
    take_back: Callable[[Sequence[events.Message]], None]
    _latest: _Delivery = field(init=False, default_factory=lambda: _Delivery(0))
    _steering: asyncio.Lock = field(init=False, default_factory=asyncio.Lock)
    """Keeps steered messages in order, though one may take long to expand."""
    _stopping: Job | None = field(init=False, default=None)

    def hold(self, reason: Hold) -> Held:
        """Takes the hold at once, so that no turn slips in before a task enters the result. Leaving gives it back."""

        @contextlib.contextmanager
        def held() -> Iterator[None]:
            try:
                yield
            finally:
                if self.turn.release(reason) is Action.RESUME:
                    self.next_turn()

        self.turn.hold(reason)
        return held()

    def begin(self, message: events.Message, results: Sequence[events.Message]) -> None:
        if not self.turn.accepts(Trigger.MESSAGE_DUE):
            return
        review = self.journal.state.reviewing if message.from_worker else message.review
        started = events.TurnStarted(message=message.id, compacts=message.compact is not None, review=review)
        try:
            self.journal.record(started)
        except StorageError:
            return  # The message stays queued, and the journal calls again.
        for result in results:
            self.journal.record(events.MessageSteered(message=result.id))
        self.turn.begin(message.unattended, message.origin)
        self.pauses.turn_began()
        self.commands.between_turns()
        self.timeline.begin_turn()
        self._latest = _Delivery(self.turn.number, [each for each in (message, *results) if each.from_worker])
        self.follow_ceiling()
        # An adapter may be plain asyncio, and must get to clean up a host that is half open when the session closes.
        self.tasks.spawn(cancel_once(self._deliver(self._latest, message, results)))

    async def _deliver(self, delivery: _Delivery, message: events.Message, results: Sequence[events.Message]) -> None:
        unheard = delivery.unheard
        try:
            if self.turn.is_starting(delivery.number):
                await self.runs.before_turn()
            memories = await self.recalls.relevant_to(message)
            if not self.turn.is_starting(delivery.number):
                return
            await self.mode.settled()
            self.connection.for_one_turn = {}
            if message.compact is not None:
                await self._compact(delivery, message.compact)
                return
            host = await self.connection.ready()
            # This comes second, so that no inline command runs for a host that cannot start.
            if self.expander.has_work(message) and self.turn.is_starting(delivery.number):
                if (expanded := await self.expander.expanded(message, begins_turn=True)) is None:
                    return
                await self.mode.settled()
                message, host = expanded, await self.connection.ready()
            if self.turn.handle(Trigger.HOST_READY, delivery.number) is Action.PROMPT:
                delivery.reached_host = True
                delivery.unheard, mode = (), self.journal.state.call_mode
                note = opening_note(self.journal, self.data, self.planning.explained, results)
                if recalled := self.recalls.choose(message, memories):
                    self.journal.record(recalled.event)
                    note = "\n\n".join(filter(None, (recalled.note, note)))
                await host.prompt(prompt_of(message, self.data, note))
                self.planning.explained = mode
                if self.turn.is_current(delivery.number):
                    self.timeline.warm_up()
        except Exception as error:
            if isinstance(error, Upgraded) and self.lasting and self._waits_for_restart(delivery, error):
                delivery.reached_host, delivery.unheard = False, unheard
                return
            if not isinstance(error, HostError | Upgraded):
                log.exception("Could not start a turn of session %s", self.journal.state.id)
            problem = error.problem if isinstance(error, HostError) else Problem.HUB_FAILED
            delivery.unheard = unheard
            if self.turn.is_current(delivery.number):
                if problem is Problem.HOST_FAILED and cuts.works_by_itself(self.journal.log, self.journal.state):
                    delivery.cut = delivery.cut or ("host", ())  # It may have died as it started.
                self.drop_host()
                self._fail(delivery.number, str(error), problem)
        finally:
            delivery.delivered.set()

    def _waits_for_restart(self, delivery: _Delivery, error: Upgraded) -> bool:
        """Unwatched work keeps its turn open, so that the hub's end cuts it off and the next hub resumes it."""
        if not (self.turn.is_current(delivery.number) and cuts.works_by_itself(self.journal.log, self.journal.state)):
            return False
        self.drop_host()
        self.journal.record(events.Notice(level="warning", text=f"{error} This work then goes on."))
        return True

    async def _compact(self, delivery: _Delivery, focus: str) -> None:
        host = await self.connection.ready()
        if self.turn.handle(Trigger.HOST_READY, delivery.number) is not Action.PROMPT:
            return
        if self.journal.state.conversation or self.journal.state.pending_fork:
            await host.compact(focus)
        else:  # It was queued behind a turn that failed, or came along in a move.
            self.journal.record(events.Notice(text="There is nothing to compact yet."))
            self.host_ended(events.TurnEnded(status="completed"))

    def steer(self, message: events.Message) -> None:
        """A message that cannot join the turn stays in the queue."""
        self.tasks.spawn(self._steer(self._latest, message, self.hold(Hold.STEERING)))

    async def _steer(self, delivery: _Delivery, message: events.Message, held: Held) -> None:
        def can_join() -> bool:
            wanted = any(queued.id == message.id for queued in self.journal.state.queue)
            return wanted and self.turn.can_steer(delivery.number)

        with held, contextlib.suppress(HostError):
            await delivery.delivered.wait()
            async with self._steering:
                expanded = await self.expander.expanded(message) if can_join() else None
                recalled = self.recalls.choose(message, await self.recalls.relevant_to(message))
                if expanded and can_join() and (host := self.connection.current):
                    expanded = expanded.model_copy(update={"session": self.journal.state.id})
                    if await host.steer(prompt_of(expanded, self.data, recalled.note if recalled else None)):
                        self.journal.record(events.MessageSteered(message=message.id))
                        if recalled:
                            self.journal.record(recalled.event)
                        self.follow_ceiling()

    async def stop(self, cause: Cause) -> None:
        """Joins a stop that is under way. A stop goes on to its end, even if its caller is cancelled."""
        if (action := self.turn.stop(cause)) is not Action.IGNORE:
            if cause is SHUTDOWN:
                self._note_cut("shutdown")
            self._stopping = self.tasks.spawn(self._stop(self._latest if action is Action.INTERRUPT else None, cause))
            self.cards.withdraw(self.cards.awaited, cause.by, cause.text)
            self.expander.cancel()
            self.runs.cancel(cause.text)
        if self._stopping:
            await self._stopping.wait()
        if action is Action.IGNORE and not cause.spares_servers:  # The stop that it joined may have spared some.
            await self.commands.end_all()

    async def _stop(self, delivery: _Delivery | None, cause: Cause) -> None:
        try:
            for call in self.commands.awaited_by_host() if cause.spares_servers else ():
                # The host would report it as failed.
                self.transcript.finish_call(events.ToolFinished(call=call, ok=True, output=_GOES_ON), cut_short=True)
            await self._interrupt(delivery, self.commands.lasting_calls() if cause.spares_servers else set())
            await self.expander.settled()
            await self.runs.settled()
            await (self.commands.end_turns_own() if cause.spares_servers else self.commands.end_all())
            await self.timeline.end_turn(cut_short=True)
        finally:
            self._finish(Trigger.STOP_DONE, events.TurnEnded(status="stopped", cause=cause.text))

    async def _interrupt(self, delivery: _Delivery | None, spared: set[str]) -> None:
        try:
            async with asyncio.timeout(_INTERRUPT_SECONDS):
                if delivery:
                    await delivery.delivered.wait()
                if host := self.connection.current:
                    await (host.interrupt(spared) if spared else host.interrupt())
                    if delivery:
                        await delivery.host_done.wait()
        except Exception as error:
            log.warning("Session %s did not stop when asked (%r), so its host is closed", self.journal.state.id, error)
            self.drop_host()

    async def stop_command(self, command: StartedCommand) -> None:
        """A host that is at rest is asked first, since it would answer a command's sudden end with a turn."""
        with self.hold(Hold.PAUSED):
            if command.lasting and not (self.turn.in_turn or self.journal.state.is_busy):
                await self._interrupt(None, self.commands.lasting_calls() - {command.call})
            await self.commands.end([command])

    def host_began(self) -> None:
        if self.turn.accepts(Trigger.HOST_BEGAN):
            self.journal.record(events.TurnStarted(review=self.journal.state.reviewing))
            if not self.turn.stopped:
                self.commands.between_turns()
            self.turn.handle(Trigger.HOST_BEGAN)
            self.timeline.begin_turn()
            self._latest = _Delivery(self.turn.number, reached_host=True)
            self._latest.delivered.set()

    def host_ended(self, ended: events.TurnEnded) -> None:
        cause = f"{self.host.title} broke the turn off by itself." if ended.status == "stopped" else None
        self._finish(Trigger.HOST_ENDED, ended.model_copy(update={"cause": cause}))

    def host_lost(self, detail: str) -> None:
        if not self.turn.stopping and (self.turn.at_host or not self.turn.in_turn):
            self._note_cut("host")
        self.drop_host()
        self.cards.withdraw(self.cards.of_calls, "host")
        # A turn that has not reached the host yet opens it anew, or fails in the attempt.
        lost = self.turn.number if self.turn.at_host else None
        self.tasks.spawn(self._recover(lost, detail, self.hold(Hold.RECOVERING)))

    async def _recover(self, lost: int | None, detail: str, held: Held) -> None:
        with held:
            await self.commands.end_turns_own()
            if lost is not None or not self.turn.in_turn:
                await self.timeline.end_turn(cut_short=True)
            if lost is not None:
                self._fail(lost, detail, Problem.HOST_FAILED)
            elif not self.turn.in_turn:
                self.transcript.end_turn(cut_short=True)

    def _note_cut(self, by: CutBy) -> None:
        if self.turn.in_turn:
            self._latest.cut = by, calls_under_way(self.journal)
        elif self.journal.state.background_agents:
            cuts.record_cut(self.journal, by, calls_under_way(self.journal), by == "host" or self.lasting)

    def _goes_on(self, ended: events.TurnEnded) -> bool:
        """Whether a turn that was cut off resumes by itself."""
        delivery = self._latest
        if ended.problem is Problem.CANNOT_RESUME:
            return cuts.start_over(self.journal, delivery.unheard)
        if delivery.cut is None:
            return False
        by, calls = delivery.cut
        if by == "host" and ended.status == "stopped" and self.turn.stopped_by is not SHUTDOWN:
            return False
        may_resume = self.lasting or ended.status == "failed"
        return cuts.record_cut(self.journal, by, calls, may_resume, delivery.reached_host, delivery.unheard)

    def drop_host(self) -> None:
        self.connection.drop()
        self.tasks.spawn(self.connection.tidy())

    def _fail(self, number: int, error: str, problem: Problem) -> None:
        self._finish(Trigger.FAILED, events.TurnEnded(status="failed", error=error, problem=problem), number)

    def _finish(self, trigger: Trigger, ended: events.TurnEnded, number: int | None = None) -> None:
        match self.turn.handle(trigger, number):
            case Action.CONFIRM:
                self._latest.host_done.set()
            case Action.END:
                with self.hold(Hold.RECORDING_END):
                    self._record_end(ended)
            case Action.FLUSH:
                with self.hold(Hold.RECORDING_END):
                    self.transcript.end_turn(cut_short=True)

    def _record_end(self, ended: events.TurnEnded) -> None:
        self.timeline.turn_ended()
        self.commands.between_turns()
        if self._latest.unheard:
            self.take_back(self._latest.unheard)
        if ended.status != "completed":
            self.cards.withdraw(self.cards.of_calls, "host")
        self.transcript.end_turn(cut_short=ended.status != "completed")
        if self._goes_on(ended):
            ended = ended.model_copy(update={"paused": True})
        if ended.problem is Problem.CANNOT_RESUME:
            self.journal.record(events.SessionUpdated(conversation=""))
            self.planning.explained = None
        ended = self.pauses.turn_ending(ended, self._latest.reached_host, self._latest.unheard)
        error = with_remedy(self.host, None if ended.paused else ended.problem, ended.error or "The turn failed")
        self.journal.record(ended.model_copy(update={"error": error if ended.status == "failed" else None}))
