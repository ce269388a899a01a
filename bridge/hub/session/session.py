"""A session that this process drives: its queue and its turns.

Each turn ends in `_end_turn` and nowhere else, which is what makes `turn.ended` come exactly once.
"""

import asyncio
import contextlib
import logging
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from bridge.hub.cards.cards import Cards
from bridge.hub.cards.planning import Planning
from bridge.hub.context import Context
from bridge.hub.gate.commands import Commands
from bridge.hub.gate.gate import Gate
from bridge.hub.hosts.pool import Hosts, with_remedy
from bridge.hub.journal.draft_file import DraftFile
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.transcript import Transcript
from bridge.hub.prompts.prompts import opening_note, prompt_of
from bridge.hub.session.connection import Connection
from bridge.hub.session.link import SessionLink, Tools
from bridge.hub.session.mode_keeper import ModeKeeper
from bridge.hub.session.terminal_turns import TerminalTurns
from bridge.hub.settings.runs import Run
from bridge.model import causes, events
from bridge.model.causes import Cause
from bridge.model.errors import Conflict, HostError, Problem, StorageError
from bridge.model.modes import Ceiling, Mode
from bridge.model.requests import Accepted
from bridge.model.sessions import Session
from bridge.model.tasks import Tasks

log = logging.getLogger(__name__)

MAX_QUEUED = 200
_INTERRUPT_SECONDS = 3


@dataclass
class _Turn:
    reached_host: bool = False
    stopping: bool = False
    unheard: Sequence[events.Message] = ()
    """The results that it took from the queue, until the host has them."""
    delivered: asyncio.Event = field(default_factory=asyncio.Event)
    host_done: asyncio.Event = field(default_factory=asyncio.Event)


class Supervisor(Protocol):
    """What a session cannot know alone, because it depends on other sessions."""

    def tools_for(self, live: "LiveSession") -> Tools: ...

    def ceiling_of(self, session: Session) -> Ceiling | None: ...

    def admit(self, live: "LiveSession") -> bool:
        """Whether its next turn may start now. If not, `next_turn` is called later."""

    def became_idle(self, live: "LiveSession") -> None:
        """It has no turn, and none is about to start."""

    def mode_changed(self, live: "LiveSession") -> None: ...

    def take_back(self, live: "LiveSession", results: Sequence[events.Message]) -> None:
        """Its turn ended before its host had these results."""


class LiveSession:
    def __init__(self, journal: Journal, hosts: Hosts, context: Context, run: Run, supervisor: Supervisor) -> None:
        self.journal = journal
        journal.try_again = self.next_turn
        self.transcript = Transcript(journal, DraftFile(context.data.drafts(journal.state.id)))
        self.cards = Cards(journal)
        self._host = hosts.named(journal.state.host)
        self._data = context.data
        self.commands = Commands(journal, context, run)
        self.gate = Gate(journal, self.transcript, self.cards, self.commands, context)
        self.planning = Planning(journal, self.cards, self.set_mode)
        self._supervisor = supervisor
        tools = supervisor.tools_for(self)
        self._connection = Connection(
            journal, hosts, context.data, lambda: SessionLink(journal, self.gate, self.planning, tools, self)
        )
        self._terminal = TerminalTurns(journal, self._host, context.env)
        self._tasks = Tasks()
        self._mode = ModeKeeper(journal, self.cards, self.commands, self._connection, self._tasks.spawn)
        self._turn: _Turn | None = None
        self._holds = 0
        self._stopping: asyncio.Task[None] | None = None
        self._last_heard = time.monotonic()

    @property
    def state(self) -> Session:
        return self.journal.state

    def send(
        self,
        text: str,
        images: Sequence[events.Attachment] = (),
        steer: bool = False,
        unattended: bool = False,
        key: str | None = None,
    ) -> Accepted:
        message = events.Message(
            id=key or uuid.uuid4().hex[:16], role="user", text=text, images=tuple(images), unattended=unattended
        )
        return self.receive(message, steer)

    def receive(self, message: events.Message, steer: bool = False) -> Accepted:
        if not message.from_worker and sum(not each.from_worker for each in self.state.queue) >= MAX_QUEUED:
            raise Conflict(f"{MAX_QUEUED} messages are waiting in this session. Let it catch up, or take some back.")
        self.journal.record(message)
        if steer and self._turn:
            self._holds += 1
            self._tasks.spawn(self._steer(self._turn, message))
            return Accepted(message=message.id)
        self.next_turn()
        return Accepted(message=message.id, queued=any(queued.id == message.id for queued in self.state.queue))

    def drop_message(self, message: str) -> None:
        if all(queued.id != message for queued in self.state.queue):
            raise Conflict(f"Message {message} is not in the queue.")
        self.journal.record(events.MessageDropped(message=message))
        self.next_turn()

    def set_mode(self, mode: Mode, by: Literal["user", "model"] = "user") -> None:
        """Holds from the next call on. `mode_settled` waits for the rest."""
        self._enter(mode, by)

    def follow_ceiling(self) -> None:
        self._enter(self.state.requested_mode, "ceiling")

    def _enter(self, requested: Mode, by: Literal["user", "model", "ceiling"]) -> None:
        if self._mode.enter(requested, self._supervisor.ceiling_of(self.state), by):
            self._supervisor.mode_changed(self)

    async def mode_settled(self) -> None:
        """Waits until no command runs with more power than the mode gives."""
        await self._mode.settled()

    async def stop(self, drop_queue: bool = False, cause: Cause = causes.USER) -> None:
        """Ends the turn, its cards and the session's commands. Queued messages then go on, unless dropped.

        Workers' results are never dropped, and from now on wait for the next message.
        """
        for queued in self.state.queue:
            if queued.from_worker and not queued.quiet:
                self.journal.record(events.MessageQuieted(message=queued.id))
            elif drop_queue and not queued.from_worker:
                self.journal.record(events.MessageDropped(message=queued.id))
                text = f"This message was still queued, and was not sent:\n{self._message(queued.seq).text}"
                self.journal.record(events.Notice(text=text))
        if self._stopping is None or self._stopping.done():
            self.halt(cause)
            if self._turn:
                self._turn.stopping = True
            self._holds += 1
            self._stopping = self._tasks.spawn(self._stop(self._turn, cause))
            self.cards.withdraw_all(cause.by, cause.text)
        await asyncio.wait([self._stopping])

    def halt(self, cause: Cause) -> None:
        """Until the next turn, no call starts and no card stays open."""
        self.cards.halted, self.cards.halted_by = True, cause

    async def _stop(self, turn: _Turn | None, cause: Cause) -> None:
        with self._held():
            try:
                async with asyncio.timeout(_INTERRUPT_SECONDS):
                    await self._interrupt(turn if turn and turn.reached_host else None)
            except Exception as error:
                log.warning("Session %s did not stop when asked (%r), so its host is closed", self.state.id, error)
                self._let_go()
            await self.commands.end_all()
            if self._turn:
                self._end_turn(events.TurnEnded(status="stopped", cause=cause.text))
            else:
                self.transcript.end_turn(cut_short=True)

    async def _interrupt(self, turn: _Turn | None) -> None:
        if turn:
            await turn.delivered.wait()
        if host := self._connection.current:
            await host.interrupt()
            if turn:
                await turn.host_done.wait()

    async def grant(self, folders: tuple[str, ...] | None, ports: tuple[int, ...] | None) -> None:
        before = self.state
        self.journal.record(events.SessionUpdated(folders=folders, ports=ports))
        self.gate.invalidate()
        if set(before.folders) - set(self.state.folders) or set(before.ports) - set(self.state.ports):
            await self.commands.end_all()  # they would keep what was taken back

    async def release(self) -> None:
        """Frees the host, unless it is at work. The next message opens it again."""
        if self.state.status in ("idle", "failed"):
            self._connection.drop()
            await self._connection.tidy()

    async def release_if_idle(self, seconds: float) -> None:
        def quiet() -> bool:
            return self.state.status in ("idle", "failed") and time.monotonic() - self._last_heard > seconds

        # A dev server would die with the host that started it.
        if self._connection.current and quiet() and not await self.commands.any_running() and quiet():
            self._connection.drop()
            await asyncio.gather(self.commands.end_all(), self._connection.tidy())  # the sandbox's cell goes too

    async def close(self) -> None:
        """The queue stays in the log, and goes on with the session's next message."""
        self._holds += 1
        if self._turn or self.cards.open:
            await self.stop(cause=causes.SHUTDOWN)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._connection.drop()
        await asyncio.gather(self._connection.tidy(), self.commands.end_all())
        self.transcript.end_turn(cut_short=True)
        await self.gate.memory.close()

    def host_reported(self, event: events.HostEvent) -> None:
        self._last_heard = time.monotonic()
        match event:
            case events.TextDelta() | events.ReasoningDelta():
                self.transcript.add_delta(event)
            case events.Message() if self._turn and self._turn.stopping:
                # A host that is interrupted hands in what it has so far, as if that were the whole message.
                self.transcript.add_whole(event.model_copy(update={"partial": True}))
            case events.Message() | events.Reasoning():
                self.transcript.add_whole(event)
            case events.ToolStarted():
                self.transcript.start_call(event)
            case events.ToolFinished():
                # A host words a call that was cut off as if the person had refused it.
                if self.cards.halted and (cause := self.cards.halted_by.text) and not event.ok:
                    event = event.model_copy(update={"output": f"{cause}\n{event.output}"})
                self.transcript.finish_call(event)
            case events.Background():
                self.transcript.count_background(event)
                self.next_turn()
            case events.TurnStarted():
                if self._turn is None:
                    self.journal.record(events.TurnStarted())
                    self._turn = _Turn(reached_host=True, stopping=bool(self._stopping and not self._stopping.done()))
                    self._turn.delivered.set()
            case events.TurnEnded():
                if self._turn and self._turn.reached_host:
                    self._host_ended(self._turn, event)
            case events.Notice(problem=Problem.RATE_LIMITED):
                # The host is still trying, so a message sent now would only queue behind this turn.
                advice = "To go on sooner, stop the turn and use another model or host."
                self.journal.record(event.model_copy(update={"text": f"{event.text} {advice}"}))
            case events.Notice(problem=Problem.LOGGED_OUT):
                self.journal.record(
                    event.model_copy(update={"text": with_remedy(self._host, event.problem, event.text)})
                )
            case _:
                self.journal.record(event)

    def host_lost(self, detail: str) -> None:
        self._let_go()
        self.cards.withdraw_all("host")
        self._holds += 1
        # A turn that has not reached the host yet opens it anew, or fails in the attempt.
        self._tasks.spawn(
            self._clear_up_after_loss(self._turn if self._turn and self._turn.reached_host else None, detail)
        )

    async def _clear_up_after_loss(self, turn: _Turn | None, detail: str) -> None:
        with self._held():
            await self.commands.end_all()
            if turn:
                self._host_ended(turn, events.TurnEnded(status="failed", error=detail, problem=Problem.HOST_FAILED))
            elif self._turn is None:
                self.transcript.end_turn(cut_short=True)

    def _let_go(self) -> None:
        self._connection.drop()
        self._tasks.spawn(self._connection.tidy())

    def next_turn(self) -> None:
        if self._turn or self._holds:
            return
        first = next((queued for queued in self.state.queue if not queued.quiet), None)
        if first is None:
            self._supervisor.became_idle(self)
        elif self._terminal.may_have_come():
            self._holds += 1
            self._tasks.spawn(self._pick_up())
            return
        if first is None or not self._supervisor.admit(self):
            return
        # Every result that has arrived goes into this one turn.
        results = [self._message(each.seq) for each in self.state.queue if each.from_worker and each is not first]
        message = self._message(first.seq)
        try:
            self.journal.record(events.TurnStarted(message=message.id))
        except StorageError:
            return  # the message stays queued, and the journal calls again
        for result in results:
            self.journal.record(events.MessageSteered(message=result.id))
        self.cards.halted, self.cards.unattended = False, message.unattended
        self.gate.invalidate()
        self._turn = _Turn(unheard=[each for each in (message, *results) if each.from_worker])
        self.follow_ceiling()
        self._tasks.spawn(self._deliver(self._turn, message, results))

    async def catch_up(self) -> None:
        """Records what was said in the host's own terminal since the last turn, as each turn does before it starts."""
        if self._terminal.may_have_come():
            self._holds += 1
            await self._pick_up()

    async def _pick_up(self) -> None:
        with self._held():
            if await self._terminal.pick_up():
                if await self.commands.any_running():
                    text = f"{self._host.title} starts again to load them, which ends the commands that it had running."
                    self.journal.record(events.Notice(level="warning", text=text))
                self._let_go()

    def _message(self, seq: int) -> events.Message:
        message = self.journal.log.event(seq)
        assert isinstance(message, events.Message)
        return message

    async def _deliver(self, turn: _Turn, message: events.Message, results: Sequence[events.Message]) -> None:
        unheard = turn.unheard
        try:
            await self.mode_settled()
            host = await self._connection.ready()
            if not turn.stopping:
                turn.reached_host, turn.unheard, mode = True, (), self.state.mode
                note = opening_note(self.journal, self._data, self.planning.explained, results)
                await host.prompt(prompt_of(message, self._data, note))
                self.planning.explained = mode
        except Exception as error:
            if not isinstance(error, HostError):
                log.exception("Could not start a turn of session %s", self.state.id)
            problem = error.problem if isinstance(error, HostError) else Problem.HUB_FAILED
            turn.unheard = unheard
            if turn is self._turn:
                self._let_go()
                self._host_ended(turn, events.TurnEnded(status="failed", error=str(error), problem=problem))
        finally:
            turn.delivered.set()

    async def _steer(self, turn: _Turn, message: events.Message) -> None:
        """A message that cannot join the turn stays in the queue."""
        with self._held(), contextlib.suppress(HostError):
            await turn.delivered.wait()
            host, wanted = self._connection.current, any(queued.id == message.id for queued in self.state.queue)
            prompt = prompt_of(message.model_copy(update={"session": self.state.id}), self._data)
            if host and wanted and turn is self._turn and not turn.stopping and await host.steer(prompt):
                self.journal.record(events.MessageSteered(message=message.id))
                self.follow_ceiling()

    def _host_ended(self, turn: _Turn, ended: events.TurnEnded) -> None:
        turn.host_done.set()
        # A stop ends the turn itself, once the commands are gone too.
        if turn is self._turn and not turn.stopping:
            cause = f"{self._host.title} broke the turn off by itself." if ended.status == "stopped" else None
            self._end_turn(ended.model_copy(update={"cause": cause}))

    def _end_turn(self, ended: events.TurnEnded) -> None:
        turn, self._turn = self._turn, None
        if turn and turn.unheard:
            self._supervisor.take_back(self, turn.unheard)
        if self.commands.sandbox:
            self.commands.sandbox.tidy()
        if ended.status != "completed":
            self.cards.withdraw_all("host")
        self.transcript.end_turn(cut_short=ended.status != "completed")
        if ended.problem is Problem.CANNOT_RESUME:
            self.journal.record(events.SessionUpdated(conversation=""))
            self.planning.explained = None
        error = with_remedy(self._host, ended.problem, ended.error or "The turn failed")
        self.journal.record(ended.model_copy(update={"error": error if ended.status == "failed" else None}))
        self.next_turn()

    def paused(self) -> contextlib.AbstractContextManager[None]:
        """Within it no turn starts, and messages wait in the queue."""
        self._holds += 1
        return self._held()

    @contextlib.contextmanager
    def _held(self) -> Iterator[None]:
        """Gives back a hold on the queue. It is taken before the task starts, so that no turn slips in between."""
        try:
            yield
        finally:
            self._holds -= 1
            self.next_turn()
