"""One conversation: its turns, from the prompt to the one event that ends each."""

import asyncio
import contextlib
import logging
import time
import uuid
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

from anyio.lowlevel import checkpoint_if_cancelled

from bridge.model.adapter import Link, Prompt, SessionSpec
from bridge.model.choices import Effort
from bridge.model.errors import HostError, Problem
from bridge.model.events import HostEvent, Notice, ToolFinished, TurnEnded, TurnStarted
from bridge.model.modes import Mode
from bridge.model.tasks import Job, TaskScope
from bridge_adapters.common.schema import SchemaError, as_list, as_object, as_text
from bridge_adapters.opencode import output, schemas
from bridge_adapters.opencode.arrivals import Arrivals
from bridge_adapters.opencode.gating import STREAM_LAG_SECONDS
from bridge_adapters.opencode.prompts import parts_of
from bridge_adapters.opencode.search import missing_ripgrep
from bridge_adapters.opencode.v1.background import BackgroundAgents
from bridge_adapters.opencode.v1.choices import Choices
from bridge_adapters.opencode.v1.gate import OpenCodeGate
from bridge_adapters.opencode.v1.instance import Instance
from bridge_adapters.opencode.v1.racing import race
from bridge_adapters.opencode.v1.server import ServerError
from bridge_adapters.opencode.v1.transcript import PartTranslator

log = logging.getLogger(__name__)

_STOP_SECONDS = 60
_STATUS = "OpenCode's status"
_SUMMARISE: dict[str, Any] = {"auto": False}


@dataclass
class _RunningTurn:
    begun: asyncio.Event = field(default_factory=asyncio.Event)
    """OpenCode's loop runs, or never will."""
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    steering: asyncio.Lock = field(default_factory=asyncio.Lock)
    steered: str = ""
    """The last message that was added."""
    closing: bool = False
    leaving: bool = False
    """The loop was cut off before a request to the model, for another server to carry on."""
    warned: bool = False
    error: object = None
    failure: TurnEnded | None = None
    """Why bridge itself cut the turn off."""


class OpenCodeSession:
    """A turn is one request that OpenCode answers when its loop is over.

    Its idle events cannot mark the end: some failures send none, and others send one while the loop still runs.
    """

    def __init__(
        self,
        conversation: str,
        spec: SessionSpec,
        link: Link,
        instance: Instance,
        owners: Arrivals[str, "OpenCodeSession"],
        release: Callable[[], Awaitable[None]],
        follow: Callable[[], Awaitable[None]],
    ) -> None:
        self.conversation = conversation
        self.spec = spec
        self.instance = instance
        self.gate = OpenCodeGate(link, instance, spec.servers)
        self.hand_over: Callable[[str], None] | None = None
        """Takes over a turn in place of its end, given the id of the message that is being answered."""
        self._link = link
        self._background = BackgroundAgents(link.emit)
        self._owners = owners
        self._release = release
        self._follow = link.before_answer = follow
        self._transcript = PartTranslator(self._report, self.gate, instance.models.listed, self._adopt, link.saved)
        self._agents: dict[str, str | None] = {conversation: None}
        self._turn: _RunningTurn | None = None
        self._playing: Job | None = None
        self._idle = asyncio.Event()
        self._marks: Arrivals[str, bool] = Arrivals()
        self._choices = Choices(instance, link, spec)
        self.gate.main_agent = self._choices.agent
        self._focus = ""
        self._told: set[object] = set()
        self._tasks = TaskScope()
        self.logged_out = self._gone = self.closed = self._told_of_ripgrep = False
        owners.put(conversation, self)

    @property
    def mode(self) -> Mode:
        return self._link.mode

    @property
    def at_work(self) -> bool:
        return self._turn is not None or self._background.at_work

    @property
    def version(self) -> str:
        return self.instance.server.version

    @property
    def compaction(self) -> dict[str, str]:
        """What the plugin adds to a request for a summary, and to the summary."""
        return {"focus": self._focus, "reminder": self._link.reminder()}

    def choose(self, model: str | None, effort: Effort | None, agent: str | None) -> None:
        self.spec = replace(self.spec, model=model, effort=effort, agent=agent)
        self._choices = Choices(self.instance, self._link, self.spec)
        self.gate.main_agent = self._choices.agent

    async def prompt(self, prompt: Prompt) -> None:
        await self._start(await _body(prompt))

    async def compact(self, focus: str) -> None:
        await self._start(_SUMMARISE, focus)

    async def _start(self, body: dict[str, Any], focus: str = "") -> None:
        if not self._link.mode.can_write:
            # OpenCode loads some of a project's code only when a turn needs it.
            await self.instance.admit(self._link.mode, self.spec.trusted)
        await self._follow()
        if self._gone:
            raise HostError(Problem.HOST_FAILED, "OpenCode no longer runs this session.")
        self.gate.stopped, self._focus = False, focus
        self._begin(body)

    def carry_on(self, message: str) -> None:
        """Goes on with a turn that another server handed over."""
        self._begin(_again(message))

    def leaves_at_step(self, session: str) -> bool:
        """A subagent cannot be carried over, so only the main agent's step counts."""
        if self._turn is None or session != self.conversation:
            return False
        self._turn.leaving |= not self.instance.follows(self._link.mode)
        return self._turn.leaving

    async def steer(self, prompt: Prompt) -> bool:
        if (turn := self._turn) is None:
            return False
        body = await _body(prompt)
        await turn.begun.wait()
        async with turn.steering:
            if turn.closing or self.gate.stopped:
                return False
            try:
                turn.steered = (await self._send(body | {"noReply": True})).id
            except HostError:
                return False
            return True

    async def interrupt(self, spared: Collection[str] = ()) -> None:
        self.gate.stop()
        if self._gone:
            return
        self.instance.server.check_pulse()
        turn = self._turn
        try:
            async with asyncio.timeout(_STOP_SECONDS):
                if turn:
                    await turn.begun.wait()  # An abort before that finds nothing to end.
                    await race(self.instance.warm.wait, turn.ended.wait)
                await self._abort()
                if turn:
                    await turn.ended.wait()
        except (HostError, TimeoutError):
            self.lose("OpenCode did not stop the turn.")
        self._background.stopped()

    def give_up(self, failure: TurnEnded) -> None:
        """Stops work that would otherwise hang."""
        if self.gate.stopped:
            return
        if self._turn:
            self._turn.failure = failure
        else:  # The failure is a background subagent's.
            self._link.emit(Notice(level="warning", text=failure.error or "", problem=failure.problem))
        self.gate.stop()
        self._tasks.spawn(self.interrupt())

    def tell_once(self, topic: object, notice: Notice) -> None:
        """At most one notice on a topic in each turn."""
        if topic not in self._told:
            self._told.add(topic)
            self._link.emit(notice)

    async def mode_changed(self) -> None:
        if (turn := self._turn) and not turn.warned and self.instance.code and not self._link.mode.can_write:
            turn.warned = True
            words = f"OpenCode cannot unload these, so they run until this turn ends: {', '.join(self.instance.code)}."
            self._link.emit(Notice(level="warning", text=words, problem=Problem.UNSAFE_PROJECT))
        await self._follow()

    def suits(self, mode: Mode) -> bool:
        # An instance reads the logins once, so only opening it anew finds a new one.
        fits = self.instance.follows(mode) and (mode.can_write or not self.instance.code)
        return fits and not (self.logged_out or self.closed)

    async def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        self.instance.server.check_pulse()
        try:
            if self._gone:
                with contextlib.suppress(HostError):
                    if not self.instance.disposed.is_set() and self.conversation not in self._owners.known:
                        await self._abort()
            elif self._turn or len(self._agents) > 1:
                await self.interrupt()
        finally:
            self._leave()
            await self._tasks.close()
            await self.gate.close()
            await self._release()

    def lose(self, detail: str) -> None:
        if not self._gone:
            self._leave()
            self._link.lost(detail)

    def _leave(self) -> None:
        self._gone = True
        self.gate.stop()
        self._background.stopped()
        if self._playing:
            self._playing.cancel()
        if turn := self._turn:
            turn.closing = True
            turn.begun.set()
            turn.ended.set()
        for session in self._agents:
            if self._owners.known.get(session) is self:
                del self._owners.known[session]

    def _report(self, event: HostEvent) -> None:
        self._link.emit(event)
        if self._told_of_ripgrep or not isinstance(event, ToolFinished):
            return
        if notice := missing_ripgrep(event, self.instance.env):
            self._told_of_ripgrep = True
            self._link.emit(notice)

    def _adopt(self, session: str, call: str) -> None:
        if session != self.conversation and self._owners.known.get(session, self) is self:
            self._agents[session] = call
            self._owners.put(session, self)

    def read(self, session: str, kind: str, event: dict[str, Any]) -> None:
        """Takes an event of the conversation, or of one of its subagents."""
        if kind == "message.part.updated" and not self.gate.stopped:
            self._background.follow(as_object(event.get("part")))
        if kind == "session.status":
            try:
                self._on_status(session, event.get("status"))
            except SchemaError as error:
                # A turn that OpenCode began by itself ends only by a status, and would wait for good.
                self.give_up(output.unreadable(error))
        elif session != self.conversation or not kind.startswith("session.") or kind == "session.compacted":
            self._transcript.read(kind, event, self._agents[session])
        elif kind == "session.error" and self._turn:
            # An event that has lost its `error` must not pass for success.
            self._turn.error = event.get("error") or {}
        elif kind == "session.updated":
            self._marks.known.clear()
            self._marks.put(as_text(as_object(as_object(event.get("info")).get("metadata")).get("bridge")), True)

    def _on_status(self, session: str, status: object) -> None:
        match schemas.Status.parse(status, _STATUS).type:
            case "retry":
                outcome = output.retry_outcome(schemas.Retry.parse(status, _STATUS), time.time())
                if isinstance(outcome, Notice):
                    self.tell_once(outcome.problem, outcome)
                else:
                    self.give_up(outcome)
            case "busy" if session == self.conversation:
                self._on_busy()
            case "idle" if session == self.conversation:
                self._idle.set()

    def _on_busy(self) -> None:
        self._idle.clear()
        if self._turn is None:
            # A background subagent has reported back.
            self.gate.stopped = False
            self._link.emit(TurnStarted())
            self._begin(None)
        if self._turn:
            self._turn.begun.set()
        self._background.turn_running()

    def _begin(self, body: dict[str, Any] | None) -> None:
        if self._playing:
            self._playing.cancel()  # A turn that OpenCode began at the same moment becomes this one.
        self._turn = self._turn or _RunningTurn()
        self._turn.closing = False
        self._playing = self._tasks.spawn(self._play(self._turn, body))

    async def _play(self, turn: _RunningTurn, body: dict[str, Any] | None) -> None:
        await checkpoint_if_cancelled()
        try:
            try:
                ended = await self._run(turn, body)
            except ServerError as error:
                # The answer holds no reason. The event stream does.
                turn.closing = True
                await self._catch_up()
                failed = TurnEnded(status="failed", error=str(error), problem=error.problem)
                ended = output.turn_ended(turn.error) if turn.error else failed
            except SchemaError as error:
                turn.closing = True
                await self._catch_up()
                ended = output.unreadable(error)
            unanswered = await self._wind_up(turn)
        except HostError as error:
            await asyncio.sleep(2)  # If the server died, its own report says more.
            self.lose(str(error))
            return
        except Exception as error:
            log.exception("Could not follow an OpenCode turn")
            self.lose(f"bridge could not follow the turn: {error!r}")
            return
        # A job that was replaced or lost during its last wait must not end the turn.
        await checkpoint_if_cancelled()
        if ended.status == "stopped" and not self.gate.stopped:
            # Nobody asked for that, so the instance is spoilt. Disposing of it makes each session open anew.
            await self.instance.dispose()
            self.lose("OpenCode aborted the turn by itself.")
            return
        self.logged_out = ended.problem is Problem.LOGGED_OUT
        self._turn = self._playing = None
        self._told.clear()
        turn.begun.set()
        turn.ended.set()
        if unanswered and self.hand_over and not self.gate.stopped:
            self.hand_over(unanswered)
        else:
            self._link.emit(turn.failure or (TurnEnded(status="stopped") if self.gate.stopped else ended))

    async def _wind_up(self, turn: _RunningTurn) -> str | None:
        """Saves a sandboxed server's turn. If it was cut off, returns the message that it was answering."""
        last: dict[str, Any] = {}
        if turn.leaving:
            path = f"/session/{self.conversation}/message"
            messages = (
                as_object(as_object(each).get("info")) for each in as_list(await self.instance.request("GET", path))
            )
            if last := next((info for info in reversed([*messages]) if info.get("role") == "assistant"), {}):
                # It holds nothing but the error that cut it off.
                await self.instance.request("DELETE", f"{path}/{last.get('id')}")
                await self._catch_up()
        if self.instance.confinement:
            await self.instance.confinement.save()
        return as_text(last.get("parentID")) or None

    async def _run(self, turn: _RunningTurn, body: dict[str, Any] | None) -> TurnEnded:
        if body is not None and (no_model := await self._choices.settle(self.conversation)):
            turn.closing = True
            return no_model
        while True:
            if body is None:
                await self._idle.wait()
                answered, error = "", turn.error
            elif body is _SUMMARISE:
                provider, _, model = self._choices.model.partition("/")
                path, named = f"/session/{self.conversation}/summarize", {"providerID": provider, "modelID": model}
                await self.instance.request("POST", path, body | named, seconds=None)
                await self._catch_up()  # Only the stream says whether it failed.
                answered, error = "", turn.error
            else:
                last = await self._send(body)
                answered, error = last.parent_id, last.error
            async with turn.steering:
                missed, turn.steered = turn.steered if answered < turn.steered else "", ""
                if not missed or error is not None or self.gate.stopped:
                    turn.closing = True
                    break
            body = _again(missed)  # It came as the loop was ending.
        await self._catch_up()
        return output.turn_ended(error)

    async def _catch_up(self) -> None:
        """Waits until the event stream has delivered all that has happened, by sending a mark through it."""
        mark = uuid.uuid4().hex
        await self.instance.request("PATCH", f"/session/{self.conversation}", {"metadata": {"bridge": mark}})
        if not await self._marks.wait(mark, STREAM_LAG_SECONDS):
            raise HostError(Problem.HOST_FAILED, "OpenCode's event stream has stalled.")

    async def _abort(self) -> None:
        await self.instance.request("POST", f"/session/{self.conversation}/abort")

    async def _send(self, body: dict[str, Any]) -> schemas.MessageInfo:
        path = f"/session/{self.conversation}/message"
        answer = await self.instance.request("POST", path, self._choices.of_message() | body, seconds=None)
        return schemas.StoredMessage.parse(answer, "the end of OpenCode's turn").info


async def _body(prompt: Prompt) -> dict[str, Any]:
    return {"parts": await parts_of(prompt)}


def _again(message: str) -> dict[str, Any]:
    """Sending a message again with no new parts restarts the loop."""
    return {"messageID": message, "parts": []}
