"""The hub as an adapter sees it. Nothing that goes wrong here can let a call through or crash the adapter."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from bridge.hub.cards.planning import Planning
from bridge.hub.context import Context
from bridge.hub.control.trust import is_trusted
from bridge.hub.gate.gate import Gate
from bridge.hub.journal import attachments
from bridge.hub.journal.journal import Journal
from bridge.hub.library.provision import Supply, keyed_files
from bridge.hub.mcp_servers.offer import Offer
from bridge.hub.prompts import briefing
from bridge.hub.session.route_watch import RouteWatch
from bridge.model.adapter import ToolSpec, Verdict
from bridge.model.calls import Call, Conversation
from bridge.model.cards import Question, Reply
from bridge.model.errors import BridgeError, StorageError
from bridge.model.events import HostEvent, Notice, Picture, SessionUpdated, Usage
from bridge.model.modes import Mode
from bridge.model.places import Places

log = logging.getLogger(__name__)

Outcome = TypeVar("Outcome", Verdict, Reply)

_MAX_CAPTION = 300
_KEY_AHEAD = (
    "An instruction file, a skill or a subagent's definition has got one of the project's keys, which a subagent would "
    "be shown. Do the work yourself. Subagents can start again in the next turn."
)


class HostObserver(Protocol):
    def host_reported(self, event: HostEvent) -> None: ...

    def host_lost(self, detail: str) -> None: ...


class Tools(Protocol):
    """The hub's own tools, for one session."""

    @property
    def specs(self) -> Sequence[ToolSpec]: ...

    def restrict(self, call: Call) -> Call:
        """Gives a call whose arguments do not fit a refusal, so that no card opens for it."""

    async def call(self, name: str, arguments: Mapping[str, Any], call: str, agent: str | None) -> Reply: ...

    async def ask(self, questions: Sequence[Question], call: str, agent: str | None) -> Reply: ...


@dataclass
class SessionLink:
    journal: Journal
    session_gate: Gate
    planning: Planning
    hub_tools: Tools
    listener: HostObserver
    context: Context
    route_watch: RouteWatch
    cut: bool = False
    """The hub has let go of this opening of the host. What it still says is ignored, and what it asks is refused."""
    before_answer: Callable[[], Awaitable[None]] | None = None
    offer: Offer = field(default_factory=Offer)
    supply: Supply = field(default_factory=Supply)

    @property
    def places(self) -> Places:
        return self.session_gate.places

    @property
    def mode(self) -> Mode:
        return self.journal.state.mode

    @property
    def tools(self) -> Sequence[ToolSpec]:
        return self.hub_tools.specs

    def reminder(self) -> str:
        # A host may keep the system prompt with which a conversation began, so the instructions are repeated too.
        state = self.journal.state
        instructions = briefing.instructions(self.context.data.scratch(state.id))
        return "\n\n".join(filter(None, (instructions, briefing.explanation(state), briefing.routing_note(state))))

    def emit(self, event: HostEvent) -> None:
        self._unless_cut(lambda: self.listener.host_reported(event))

    def remember(self, conversation: str) -> None:
        if conversation != self.journal.state.conversation:
            self._unless_cut(lambda: self.journal.record(SessionUpdated(conversation=conversation)))

    def saved(self, path: str) -> None:
        self._unless_cut(lambda: self.session_gate.own_work.add(path))

    def made_image(self, call: str, image: bytes, prompt: str, agent: str | None = None) -> None:
        def keep() -> None:
            self.journal.record(Usage(images_made=1))  # It was paid for, whether or not it can be kept.
            try:
                stored = attachments.store_image(image, self.context.data.attachments(self.journal.state.id))
            except BridgeError as error:
                reason = str(error).removeprefix("`images`: ")
                self.journal.record(Notice(level="warning", text=f"The image that was made is not kept. {reason}"))
                return
            # The mask comes first, since it would not know a key that was cut in half.
            caption = self.session_gate.keys.known.masks.for_log.text(prompt)[:_MAX_CAPTION] or "A generated image"
            self.journal.record(Picture(call=call, image=stored, caption=caption, generated=True, agent=agent))

        self._unless_cut(keep)

    def returned(self, call: str, result: Any) -> None:
        self._unless_cut(lambda: self.session_gate.addresses.returned(call, result))

    def lost(self, detail: str) -> None:
        self._unless_cut(lambda: self.listener.host_lost(detail))

    async def gate(self, call: Call) -> Verdict:
        async def decide() -> Verdict:
            restricted = self.offer.restrict(self.supply.restrict(self.hub_tools.restrict(call)), self.mode)
            if call.action == Conversation("subagent") and not restricted.refusal and await self.would_load_key():
                restricted = replace(call, refusal=_KEY_AHEAD)
            return await self.route_watch.passing(restricted, self.session_gate.pass_call)

        return await self._or_refusal(Verdict, decide)

    async def would_load_key(self) -> bool:
        """Whether a file that the host reads by itself has got a key since the host was opened."""
        await self.session_gate.refresh_keys()
        if not (mask := self.session_gate.keys.known.masks.for_model):
            return False
        keyed = await asyncio.to_thread(keyed_files, self.context, self.journal.state, mask.text)
        return bool(keyed - self.supply.keyed)

    async def trusted(self) -> bool:
        return await asyncio.to_thread(is_trusted, self.context, self.journal.state)

    async def mask(self, result: Any) -> Any:
        return await self.session_gate.keys.result(result)

    async def ask(self, questions: Sequence[Question], call: str, agent: str | None = None) -> Reply:
        return await self._or_refusal(Reply, lambda: self.hub_tools.ask(questions, call, agent))

    async def propose_plan(self, plan: str, call: str, agent: str | None = None) -> Reply:
        return await self._or_refusal(Reply, lambda: self.planning.propose(plan, call, agent))

    async def call_tool(self, name: str, arguments: Mapping[str, Any], call: str, agent: str | None = None) -> Reply:
        async def run() -> Reply:
            reply = await self.hub_tools.call(name, arguments, call, agent)
            return replace(reply, text=self.session_gate.keys.known.masks.for_log.text(reply.text))

        return await self._or_refusal(Reply, run)

    def _unless_cut(self, act: Callable[[], None]) -> None:
        try:
            if not self.cut:
                act()
        except StorageError:
            log.exception("Could not record an event of session %s", self.journal.state.id)

    async def _or_refusal(self, outcome: type[Outcome], work: Callable[[], Awaitable[Outcome]]) -> Outcome:
        closed = outcome(False, "The session is closed.")
        try:
            await self.journal.log.wait_for_lock()
            result = closed if self.cut else await work()
            if self.before_answer and not self.cut:
                await self.before_answer()
        except Exception as error:
            if not isinstance(error, StorageError):  # The journal has said so, once.
                log.exception("The gate failed in session %s", self.journal.state.id)
            reason = f"The gate failed, so the call is refused: {error}"
            self.emit(Notice(level="warning", text=reason))
            return outcome(False, reason)
        return closed if self.cut else result
