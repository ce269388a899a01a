"""An open conversation. It sends each of the server's events, and each of the plugin's requests, where it belongs."""

import contextlib
import time
from collections.abc import Callable
from urllib.parse import quote

from bridge.model.adapter import Link, SessionSpec
from bridge.model.errors import HostError, Problem
from bridge.model.events import Notice, TurnEnded
from bridge.model.tasks import TaskScope
from bridge_adapters.common.schema import Json, SchemaError, as_object, as_text
from bridge_adapters.opencode.gating import STOPPED, Answer, refusal
from bridge_adapters.opencode.output import unknown_request, unreadable
from bridge_adapters.opencode.v2 import schemas
from bridge_adapters.opencode.v2.background import BackgroundSubagents
from bridge_adapters.opencode.v2.gate import OpenCode2Gate
from bridge_adapters.opencode.v2.images import ImageJobs
from bridge_adapters.opencode.v2.location import Location
from bridge_adapters.opencode.v2.output import retry_outcome
from bridge_adapters.opencode.v2.transcript import StepTranslator
from bridge_adapters.opencode.v2.turns import OpenCodeTurns

PLUGIN_PACKET = "the gate plugin's packet"
_UNANSWERABLE = "OpenCode was waiting for an answer that bridge cannot give."
_CANNOT_ASK = "bridge cannot put this to the user."
_FOCUS = "<system-update>In the summary that is asked for next, the user wants this kept above all:\n{}</system-update>"


class ConversationRouter:
    def __init__(
        self, conversation: str, spec: SessionSpec, link: Link, location: Location, on_lost: Callable[[str], None]
    ) -> None:
        self.conversation = conversation
        self.gate = OpenCode2Gate(link, location, conversation)
        self.turns = OpenCodeTurns(location.server, conversation, link, self.gate, self._turn_ended, on_lost)
        self.logged_out = False
        self.compacted = False
        """The message that told the model its mode may be gone."""
        self.focus = ""
        """That of the compaction that was asked for in this turn."""
        self.spec = spec
        self._link = link
        self._location = location
        self._background = BackgroundSubagents(link.emit)
        self._images = ImageJobs(link)
        self._told: set[object] = set()
        self._tasks = TaskScope()
        self._agents: dict[str, StepTranslator] = {}
        self._adopt(conversation, None)

    def _adopt(self, session: str, call: str | None) -> None:
        if session in self._agents:
            self._agents[session].agent = call
            return
        models, env = self._location.models.listed, self._location.context.env
        self._agents[session] = StepTranslator(self._link, self.gate, models, env, self._tell_once, session, call)

    def _tell_once(self, topic: object, notice: Notice) -> None:
        """At most one notice on a topic in each turn."""
        if topic not in self._told:
            self._told.add(topic)
            self._link.emit(notice)

    async def _turn_ended(self, ended: TurnEnded) -> None:
        self.logged_out, self.focus = ended.problem is Problem.LOGGED_OUT, ""
        self._told.clear()
        if ended.status == "failed":
            self._background.turn_failed()
        await self._location.storage.turn_ended(self._location.server)

    async def interrupt(self) -> None:
        await self.turns.interrupt(self._agents)
        self._background.stopped()

    def _give_up(self, failure: TurnEnded) -> None:
        self.turns.give_up(failure, self._agents)
        self._background.stopped()

    def read(self, kind: str, event: Json) -> None:
        if kind in ("form.created", "permission.asked"):
            self._tasks.spawn(self._reply(kind, as_object(event.get("form", event))))
        elif agent := self._agents.get(session := as_text(event.get("sessionID"))):
            subagent = as_text(as_object(event.get("metadata")).get("sessionID"))
            if kind == "session.tool.progress" and subagent not in ("", self.conversation):
                message, call = as_text(event.get("assistantMessageID")), as_text(event.get("id"))
                self._adopt(subagent, schemas.call_key(message, call))
            elif kind == "session.retry.scheduled":
                self._on_retry(event)
            agent.read(kind, event)
            self._images.read(kind, event, agent.agent)
            if session == self.conversation:
                self.turns.read(kind, event)
            if not self.gate.stopped:
                self._background.read(kind, event)

    def _on_retry(self, event: Json) -> None:
        try:
            outcome = retry_outcome(event, time.time())
        except SchemaError as error:
            outcome = unreadable(error)  # The wait could be for days.
        if isinstance(outcome, Notice):
            self._tell_once(outcome.problem, outcome)
        else:
            self._give_up(outcome)

    async def _reply(self, kind: str, ask: Json) -> None:
        """Each ask gets a reply, since OpenCode would wait for good. One without a message would end the turn."""
        server = self._location.server
        session, ask_id = (quote(as_text(ask.get(field)), safe="") for field in ("sessionID", "id"))
        answer = self.gate.answer_to(ask) if kind == "form.created" else None
        if answer is not None:
            with contextlib.suppress(HostError):
                await server.request("POST", f"/session/{session}/form/{ask_id}/reply", {"answer": answer})
                return
        if not self.gate.stopped:
            what = f"an answer to the form `{ask.get('title')}`" if kind == "form.created" else "a permission"
            self._tell_once(kind, unknown_request(f"{what}, outside any allowed call"))
        if not (session and ask_id):
            self._give_up(TurnEnded(status="failed", error=_UNANSWERABLE, problem=Problem.HOST_FAILED))
            return
        with contextlib.suppress(HostError):  # The ask is gone, or the server is.
            if kind == "form.created":
                await server.request("DELETE", f"/session/{session}/form/{ask_id}", query={"message": _CANNOT_ASK})
            else:
                reply = {"decision": "reject", "message": _CANNOT_ASK}
                await server.request("POST", f"/session/{session}/permission/{ask_id}/reply", reply)

    async def answer(self, kind: str, packet: Json) -> Answer:
        """Raises `SchemaError`. A session that a user's plugin runs can talk to a model, but gets no tool."""
        if kind == "call":
            return await self.gate.decide(schemas.ToolCallPacket.parse(packet, PLUGIN_PACKET))
        if kind == "run":
            call = schemas.CallReference.parse(packet, PLUGIN_PACKET)
            return await self.gate.run_hub_tool(call.session, schemas.call_key(call.message, call.id))
        if kind == "step":
            return await self._answer_step(schemas.ModelRequestPacket.parse(packet, PLUGIN_PACKET).model)
        if kind == "mask":
            return await self.gate.mask(packet.get("result"))
        additions = self._additions(schemas.ContextPacket.parse(packet, PLUGIN_PACKET))
        return await self.gate.revise(packet.get("result"), self.spec.library) | additions

    async def _answer_step(self, model: str) -> Answer:
        """Whatever chose the model, one that needs a pick is sent nothing without it."""
        if self.gate.stopped:
            return refusal(STOPPED)
        if model != self.spec.model and (objection := self._location.models.objection(model)):
            reason = f"bridge sent nothing to {model}, as you have not picked it and it is {objection}."
            self._tell_once(model, Notice(level="warning", text=reason))
            return refusal(reason)
        return {"ok": True}

    def _additions(self, request: schemas.ContextPacket) -> Answer:
        instructions, is_main = self._location.instructions, request.session == self.conversation
        if is_main and self.compacted:
            missing = (each for each in self._link.reminder().split("\n\n") if each not in instructions)
            instructions = "\n\n".join([instructions, *missing])
        if not (is_main and request.purpose == "compaction"):
            return {"instructions": instructions}
        self.compacted = True
        return {"instructions": instructions, "focus": self.focus and _FOCUS.format(self.focus)}

    def leave(self) -> None:
        self.gate.stop()
        self._background.stopped()
        self._tasks.spawn(self.turns.close())

    async def close(self) -> None:
        await self._tasks.close()
        await self.turns.close()
        await self.gate.close()
