"""A session that this process drives: its parts, its queue and its lifetime.

`turn.py` says what a turn may do next, and `turn_runner.py` does it.
"""

import asyncio
import time
from collections.abc import Sequence
from typing import Literal, Protocol

import anyio

from bridge.hub.cards.cards import ActOnAnswer, Cards
from bridge.hub.cards.planning import Planning
from bridge.hub.checks.runs import ProjectRuns
from bridge.hub.context import Context
from bridge.hub.gate.commands import Commands
from bridge.hub.gate.gate import Gate
from bridge.hub.gate.own_calls import OwnCalls
from bridge.hub.gate.started import StartedCommand
from bridge.hub.hosts.pool import Hosts
from bridge.hub.journal.draft_file import DraftFile
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.transcript import Transcript
from bridge.hub.reviewer.reviewer import Reviewer
from bridge.hub.session.connection import Connection
from bridge.hub.session.expander import MessageExpander
from bridge.hub.session.link import SessionLink, Tools
from bridge.hub.session.mode_keeper import ModeKeeper
from bridge.hub.session.pauses import Pauses
from bridge.hub.session.recalling import Recalls
from bridge.hub.session.route_watch import RouteWatch
from bridge.hub.session.terminal_turns import TerminalTurns
from bridge.hub.session.turn import Hold, Trigger, TurnState
from bridge.hub.session.turn_events import HostEventRouter
from bridge.hub.session.turn_runner import Held, TurnRunner
from bridge.hub.session.wishes import Wishes
from bridge.hub.settings.runs import Run
from bridge.model import causes, events
from bridge.model.causes import Cause
from bridge.model.errors import Conflict
from bridge.model.modes import Ceiling, Mode
from bridge.model.requests import Accepted
from bridge.model.sessions import Session
from bridge.model.tasks import TaskScope
from bridge.model.turns import TurnView

MAX_QUEUED = 200


class Supervisor(Protocol):
    """What a session cannot know alone, because it depends on other sessions."""

    def tools_for(self, live: "LiveSession") -> Tools: ...

    def ceiling_of(self, session: Session) -> Ceiling | None: ...

    def admit(self, live: "LiveSession") -> bool:
        """Whether its next turn may start now, which a paused one's may not. If not, `next_turn` is called later."""

    def became_idle(self, live: "LiveSession") -> None:
        """It has no turn, and none is about to start."""

    def mode_changed(self, live: "LiveSession") -> None: ...

    def take_back(self, live: "LiveSession", results: Sequence[events.Message]) -> None:
        """Its turn ended before its host had these results."""


class LiveSession:
    def __init__(
        self,
        journal: Journal,
        hosts: Hosts,
        context: Context,
        run: Run,
        supervisor: Supervisor,
        act_on_answer: ActOnAnswer,
    ) -> None:
        self.journal = journal
        journal.try_again = self.next_turn
        self.transcript = Transcript(journal, DraftFile(context.data.drafts(journal.state.id)))
        self._turn = TurnState()
        self.cards = Cards(journal, self._turn, act_on_answer)
        self._host = hosts.named(journal.state.host)
        self.commands = Commands(journal, context, run)
        self.reviewer = Reviewer(journal, context, hosts)
        self.gate = Gate(journal, self.transcript, self.cards, self.commands, context, self._turn, self.reviewer)
        self.timeline = self.gate.timeline
        self._supervisor = supervisor
        tools = supervisor.tools_for(self)
        route_watch = RouteWatch(journal, self._turn, self._end_turn_soon)
        self._connection = Connection(
            journal,
            hosts,
            context,
            lambda: SessionLink(journal, self.gate, self.planning, tools, self._events, context, route_watch),
            self.commands.leave_host,
        )
        self._terminal = TerminalTurns(journal, self._host, context.env)
        self._tasks = TaskScope()
        wishes = Wishes(journal, context, hosts, self._connection)
        own_calls = OwnCalls(self.gate, self.transcript, self.commands, context)
        self.expander = MessageExpander(journal, own_calls, self._tasks, wishes)
        self.recalls = Recalls(context, journal, self.gate.keys)
        self.runs = ProjectRuns(journal, own_calls, run)
        self._mode = ModeKeeper(
            journal, self.cards, self.commands, self._connection, self._tasks, self.reviewer, self.follow_ceiling
        )
        self.planning = Planning(journal, self.cards, self._turn, self.set_mode, self._mode.follow_reviewer)
        self.pauses: Pauses = Pauses(
            journal=journal,
            host=self._host,
            book=hosts.limits,
            clock=context.clock,
            tasks=self._tasks,
            turn=self._turn,
            stop_turn=self._stop_turn,
            next_turn=self.next_turn,
        )
        self._runner: TurnRunner = TurnRunner(
            turn=self._turn,
            tasks=self._tasks,
            host=self._host,
            data=context.data,
            journal=journal,
            transcript=self.transcript,
            cards=self.cards,
            commands=self.commands,
            timeline=self.timeline,
            planning=self.planning,
            connection=self._connection,
            mode=self._mode,
            expander=self.expander,
            recalls=self.recalls,
            runs=self.runs,
            pauses=self.pauses,
            lasting=run.lasting,
            next_turn=self.next_turn,
            follow_ceiling=self.follow_ceiling,
            take_back=lambda results: supervisor.take_back(self, results),
        )
        self._events: HostEventRouter = HostEventRouter(self._host, journal, self.transcript, self._turn, self._runner)

    @property
    def state(self) -> Session:
        return self.journal.state

    @property
    def turn(self) -> TurnView:
        return self._turn

    def receive(self, message: events.Message, steer: bool = False) -> Accepted:
        if not message.from_worker and sum(not each.from_worker for each in self.state.queue) >= MAX_QUEUED:
            raise Conflict(f"{MAX_QUEUED} messages are waiting in this session. Let it catch up, or take some back.")
        self.journal.record(message)
        if message.from_worker:
            # The crew wakes the session, once the worker's run is on record as finished.
            return Accepted(message=message.id, queued=True)
        if steer and self._turn.in_turn and not (self.state.compacting or message.review):
            self._runner.steer(message)
            return Accepted(message=message.id)
        self.next_turn()
        return Accepted(message=message.id, queued=any(queued.id == message.id for queued in self.state.queue))

    def drop_message(self, message: str) -> None:
        if all(queued.id != message for queued in self.state.queue):
            raise Conflict(f"Message {message} is not in the queue.")
        self.journal.record(events.MessageDropped(message=message))
        self.expander.cancel(message)
        self.next_turn()

    def set_mode(self, mode: Mode, by: Literal["user", "model"] = "user") -> None:
        """Holds from the next call on. `mode_settled` waits for the rest."""
        self._enter(mode, by)

    def follow_ceiling(self) -> None:
        self._enter(self.state.requested_mode, "ceiling")

    def _enter(self, requested: Mode, by: Literal["user", "model", "ceiling"]) -> None:
        if self._mode.enter(requested, self._supervisor.ceiling_of(self.state), by):
            if self.state.mode is Mode.READ_ONLY:
                self.runs.cancel("The session was made read-only.")
            self._supervisor.mode_changed(self)

    async def mode_settled(self) -> None:
        """Waits until no command runs with more power than the mode gives."""
        await self._mode.settled()

    async def stop(self, drop_queue: bool = False, cause: Cause = causes.USER, keep_pause: bool = False) -> None:
        """Ends the turn, its cards and the commands that `cause` does not spare. The queue goes on, unless dropped.

        Workers' results are never dropped, and from now on wait for the next message. A pause ends, and so does the
        turn that it had cut.
        """
        if not (keep_pause or cause is causes.SHUTDOWN):
            self.pauses.call_off()
        for queued in self.state.queue:
            if queued.from_worker and not queued.quiet:
                self.journal.record(events.MessageQuieted(message=queued.id))
            elif drop_queue and not queued.from_worker:
                self.journal.record(events.MessageDropped(message=queued.id))
                text = f"This message was still queued, and was not sent:\n{self._message(queued.seq).text}"
                self.journal.record(events.Notice(text=text))
        await self._runner.stop(cause)

    async def _stop_turn(self, cause: Cause) -> None:
        await self._runner.stop(cause)

    def _end_turn_soon(self, cause: Cause) -> None:
        """For a call at the gate, which must give its answer before the host can stop."""
        self.halt(cause)
        self._tasks.spawn(self._stop_turn(cause))

    async def stop_command(self, command: StartedCommand) -> None:
        await self._runner.stop_command(command)

    def halt(self, cause: Cause) -> None:
        """Until the next message, no call starts and no call's card stays open."""
        self._turn.halt(cause)

    def paused(self) -> Held:
        """From this call until its result is left, no turn starts, and messages wait in the queue."""
        return self._runner.hold(Hold.PAUSED)

    async def grant(self, folders: tuple[str, ...] | None, ports: tuple[int, ...] | None) -> None:
        before = self.state
        self.journal.record(events.SessionUpdated(folders=folders, ports=ports))
        self.gate.invalidate()
        if set(before.folders) - set(self.state.folders) or set(before.ports) - set(self.state.ports):
            await self.commands.end_all()  # They would keep what was taken back.

    async def release(self) -> None:
        """Frees the host and ends the commands, unless it is at work. The next message opens it again."""
        if not self.state.is_busy:
            self._connection.drop()
            await self.commands.end_all()
            await self._connection.tidy()

    async def release_if_idle(self, seconds: float) -> None:
        def quiet() -> bool:
            return not self.state.is_busy and time.monotonic() - self._events.last_heard > seconds

        # Only the host that started a command can show the model its output.
        if self._connection.current and quiet() and not await self.commands.any_running() and quiet():
            self._connection.drop()
            # `gather` would pass a cancellation on past the shields of its tasks.
            with anyio.CancelScope(shield=True):
                await asyncio.gather(self.commands.end_all(), self._connection.tidy())  # The sandbox's cell goes too.

    async def close(self) -> None:
        """The queue stays in the log, and goes on with the session's next message."""
        self._turn.hold(Hold.CLOSED)
        with anyio.CancelScope(shield=True):
            await self.runs.close()
            if self._turn.in_turn or self.cards.awaited or self.state.background_agents:
                await self.stop(cause=causes.SHUTDOWN)
            # Until it is dropped, the host can begin another turn, and a closed scope could not stop that.
            self._connection.drop()
            if self._turn.in_turn:
                await self.stop(cause=causes.SHUTDOWN)
            await self._tasks.close()
            self._connection.drop()  # It may have been opening.
            await asyncio.gather(self._connection.tidy(), self.commands.end_all())
            self.transcript.end_turn(cut_short=True)
            await self.timeline.close()
            await self.gate.memory.close()
            await self.gate.keys.close()

    def next_turn(self) -> None:
        if not self._turn.accepts(Trigger.MESSAGE_DUE):
            return
        first = next((queued for queued in self.state.queue if not queued.quiet), None)
        if first is None:
            self.pauses.call_off()
            self._supervisor.became_idle(self)
        elif self._terminal.may_have_come():
            self._tasks.spawn(self._pick_up(self._runner.hold(Hold.CATCHING_UP)))
        elif self._may_begin():
            # Every result that has arrived goes into this one turn.
            results = [self._message(each.seq) for each in self.state.queue if each.from_worker and each is not first]
            self.gate.invalidate()
            message = self._message(first.seq)
            self._runner.begin(message, results if message.compact is None else ())

    def _may_begin(self) -> bool:
        self.pauses.before_turn()
        return self._supervisor.admit(self) and self.state.pause is None

    async def catch_up(self) -> None:
        """Records what was said in the host's own terminal since the last turn, as each turn does before it starts."""
        if self._terminal.may_have_come():
            await self._pick_up(self._runner.hold(Hold.CATCHING_UP))

    async def _pick_up(self, held: Held) -> None:
        with held:
            if await self._terminal.pick_up():
                self._runner.drop_host()

    def _message(self, seq: int) -> events.Message:
        message = self.journal.log.event(seq)
        assert isinstance(message, events.Message)
        return message
