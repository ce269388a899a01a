"""Pausing a session at a usage limit or a spending limit, and going on afterwards.

A pause is in the log, and so is the message with which a cut turn goes on: it stands first in the queue. So both
outlast a restart, and a move takes the message along.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from bridge.hub.hosts.limit_book import LimitBook
from bridge.hub.journal.journal import Journal
from bridge.hub.session.cut_turn import CutTurn, continuation, cut_turn
from bridge.model import events
from bridge.model.adapter import Host
from bridge.model.causes import Cause
from bridge.model.clock import Clock
from bridge.model.errors import Problem
from bridge.model.pauses import Pause, ResumedBy
from bridge.model.sessions import Session
from bridge.model.tasks import Job, TaskScope
from bridge.model.turns import TurnView
from bridge.model.usage_limits import LimitHit, ReachedLimit, time_of_day

MAX_TRIES = 30
"""About a day of them. A refusal that names no reset and lasts longer is a spent account, and fails the turn."""


@dataclass(kw_only=True)
class Pauses:
    journal: Journal
    host: Host
    book: LimitBook
    clock: Clock
    tasks: TaskScope
    turn: TurnView
    stop_turn: Callable[[Cause], Awaitable[None]]
    next_turn: Callable[[], None]
    checks: list[Callable[[Session], Pause | None]] = field(default_factory=list)
    """Each is asked before every turn, after a pause too. A pause that one returns keeps the turn from starting."""
    at_usage_limit: Callable[[], None] = lambda: None
    limit_disproved: Callable[[], None] = lambda: None
    _timer: Job | None = field(init=False, default=None)
    _cutting: bool = field(init=False, default=False)
    _insists: bool = field(init=False, default=False)
    """A person wants the next turn tried, whatever is known of the host's limits."""
    _asked_at: float | None = field(init=False, default=None)

    async def cut(self, pause: Pause) -> None:
        """Pauses now. A running turn is stopped, and goes on when the pause ends. A stopped session stays stopped."""
        if self.turn.stopping or not self.journal.state.is_busy:
            return
        self._enter(pause)
        if self.journal.state.in_turn:
            self._cutting = True
        else:  # Only its subagents are at work.
            self._queue(continuation(self.journal, CutTurn(None, (), answered=True, tries=0)))
        await self.stop_turn(Cause(pause.text, spares_servers=True))

    def resume(self, by: ResumedBy = "person") -> None:
        """Ends the pause, if there is one. One of `checks` may begin another at once."""
        if self.journal.state.pause:
            self._leave(by)
            self._insists = by == "person"
            self.next_turn()

    def call_off(self) -> None:
        """Ends the pause and starts nothing. The cut turn will not go on."""
        self._cutting = False
        for queued in self.journal.state.queue:
            if queued.resumes:
                self.journal.record(events.MessageDropped(message=queued.id))
        if self.journal.state.pause:
            self._leave("stop")

    def before_turn(self) -> None:
        """A message is due. Afterwards, the session's `pause` says whether it must wait."""
        state = self.journal.state
        if state.pause and state.pause.reason == "usage_limit" and state.pause.model != state.model:
            self._leave("person")
        elif state.pause:
            self._keep_time(state.pause)  # After a restart there is no timer yet.
            return
        if pause := next(filter(None, (check(self.journal.state) for check in self.checks)), None):
            self._enter(pause)
            return
        limit = None if self._insists else self.book.binding(state.host, state.model)
        # A bare refusal can be about one request, such as a very large one, so it holds no other session up.
        if limit and (limit.is_reset or limit.all_models) and self._may_wait():
            self._enter(self._pause_for(limit))

    def turn_began(self) -> None:
        self._insists, self._asked_at = False, self.clock.now()

    def model_answered(self) -> None:
        asked_at, self._asked_at, state = self._asked_at, None, self.journal.state
        if asked_at is not None and self.book.note_answer(state.host, state.model, asked_at):
            self.limit_disproved()

    def turn_ending(
        self, ended: events.TurnEnded, reached_host: bool, unheard: Sequence[events.Message]
    ) -> events.TurnEnded:
        """Returns the end as it is to be stored. The pause goes first, so that the session never looks finished."""
        cutting, self._cutting, state = self._cutting, False, self.journal.state
        is_limited = ended.status == "failed" and ended.problem is Problem.RATE_LIMITED
        if not (cutting or is_limited):
            return ended
        cut = cut_turn(self.journal, reached_host)
        if is_limited:
            limit = self.book.note_hit(state.host, state.model, ended.limit or LimitHit(), cut.tries)
            if (cut.tries >= MAX_TRIES and not limit.is_reset) or self.turn.stopped or not self._may_wait():
                return ended
            if not state.pause or state.pause.reason == "usage_limit":
                self._enter(self._pause_for(limit), again=cut.tries > 0)
        self._queue(continuation(self.journal, cut, unheard))
        return ended.model_copy(update={"paused": True})

    def _queue(self, message: events.Message) -> None:
        if not any(queued.resumes for queued in self.journal.state.queue):
            bounds = {"origin": self.turn.origin, "unattended": self.turn.unattended}
            self.journal.record(message.model_copy(update=bounds))

    def _may_wait(self) -> bool:
        """The last message that no agent wrote decides. For a worker that has had none, its parent's does."""
        log = self.journal.log
        session: Session | None = self.journal.state
        while session:
            said = (each for each in log.replay(session.id, ("message",)) if isinstance(each, events.Message))
            if asked := [each for each in said if each.role == "user" and each.origin != "agent" and not each.resumes]:
                return not asked[-1].fail_at_limit
            session = log.session(session.parent) if session.parent else None
        return True

    def _pause_for(self, limit: ReachedLimit) -> Pause:
        when = time_of_day(limit.until, self.clock.now())
        text = (
            f"{self.host.title} is at its usage limit. The session goes on at {when}."
            if limit.is_reset
            else f"{self.host.title} is at a rate or usage limit. The session tries again at {when}."
        )
        return Pause(reason="usage_limit", text=text, until=limit.until, model=self.journal.state.model)

    def _enter(self, pause: Pause, again: bool = False) -> None:
        self.journal.record(events.Paused(pause=pause, again=again))
        self._stop_timer()
        self._keep_time(pause)

    def _leave(self, by: ResumedBy) -> None:
        self._stop_timer()
        self.journal.record(events.Resumed(by=by))

    def _keep_time(self, pause: Pause) -> None:
        if pause.until is not None and self._timer is None:
            self._timer = self.tasks.spawn(self._resume_at(pause.until))
            if pause.reason == "usage_limit":
                self.at_usage_limit()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    async def _resume_at(self, moment: float) -> None:
        await self.clock.sleep_until(moment)
        if (pause := self.journal.state.pause) and pause.until == moment:
            self._timer = None
            self.resume("reset")
