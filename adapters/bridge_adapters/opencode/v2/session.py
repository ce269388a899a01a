"""One session, with a server and a database of its own."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Collection
from dataclasses import replace

import anyio

from bridge.model.adapter import HostContext, Link, Prompt, SessionSpec
from bridge.model.choices import Effort
from bridge.model.errors import HostError, Problem
from bridge.model.events import Notice, TurnEnded
from bridge.model.modes import Mode
from bridge.model.tasks import Job, TaskScope
from bridge_adapters.common.schema import Json, SchemaError, as_list, as_object, as_objects
from bridge_adapters.opencode.gating import NOT_OURS, Answer, refusal
from bridge_adapters.opencode.project import OpenCodeProject
from bridge_adapters.opencode.prompts import parts_of
from bridge_adapters.opencode.v2.admission import Admission, admit
from bridge_adapters.opencode.v2.choices import choose_agent, choose_model
from bridge_adapters.opencode.v2.denials import hidden_tools_notice
from bridge_adapters.opencode.v2.launch import NO_CODE_MODE
from bridge_adapters.opencode.v2.location import Location
from bridge_adapters.opencode.v2.routing import PLUGIN_PACKET, ConversationRouter
from bridge_adapters.opencode.v2.schemas import GatePacket

log = logging.getLogger(__name__)

_WENT_AWAY = "OpenCode no longer runs this session."
_SAVE_SECONDS = 3


class OpenCode2Session:
    _location: Location

    def __init__(
        self, context: HostContext, spec: SessionSpec, link: Link, on_close: Callable[["OpenCode2Session"], None]
    ) -> None:
        self._context = context
        self._spec = spec
        self._link = link
        self._on_close = on_close
        self._router: ConversationRouter | None = None
        self._resources = contextlib.AsyncExitStack()
        self._tasks = TaskScope()
        self._closing: Job | None = None
        self._lost: str | None = None
        self._no_model: TurnEnded | None = None
        self._warned = False

    @property
    def version(self) -> str:
        return self._location.server.version

    async def start(self) -> None:
        context, spec, link = self._context, self._spec, self._link
        project = await OpenCodeProject.at(spec.cwd, context.env)
        admission = await self._admit(project)
        self._location = location = Location(context, spec, link, project, admission, self._on_event, self._lose)
        self._resources.push_async_callback(location.close)
        await location.start(self._on_packet)
        link.before_answer = location.follow
        agent = choose_agent(location.agents, spec.agent)
        # A title saves the request in which OpenCode has the model write one.
        create = {"title": f"bridge {spec.id}", "location": {"directory": location.directory}}
        conversation = await location.storage.open_conversation(location.server, link, create)
        router = ConversationRouter(conversation, spec, link, location, self._lose)
        self._resources.push_async_callback(router.close)
        await self._configure(router)
        notices = await self._apply_choices(router, agent)
        if self._lost:
            raise HostError(Problem.HOST_FAILED, self._lost)
        self._router, self._spec = router, replace(spec, conversation=conversation, fork=None)
        link.remember(conversation)
        for notice in filter(None, [admission.notice, *location.notices, *notices]):
            link.emit(notice)

    async def _configure(self, router: ConversationRouter) -> None:
        location, path = self._location, f"/session/{router.conversation}"
        request = location.server.request
        stored = as_object(await request("GET", path))
        router.turns.metadata = as_object(stored.get("metadata"))
        # What the conversation denies stays denied. What it allows would override the user's own rules.
        denials = (rule for rule in as_objects(stored.get("permissions")) if rule.get("effect") == "deny")
        router.gate.rules = [*(rule for rule in denials if rule != NO_CODE_MODE), NO_CODE_MODE]
        await request("PATCH", path, {"permissions": router.gate.rules})
        if self._spec.conversation or self._spec.fork:
            messages = as_objects(await request("GET", f"{path}/context"))
            router.compacted = any(message.get("type") == "compaction" for message in messages)

    async def _apply_choices(self, router: ConversationRouter, agent: str) -> list[Notice]:
        location, path = self._location, f"/session/{router.conversation}"
        request = location.server.request
        stored = as_object(await request("GET", path))
        if stored.get("agent") != agent:
            await request("POST", f"{path}/agent", {"agent": agent})
        model, notices = choose_model(self._spec, location, agent, stored)
        self._no_model = None
        if model is None:
            why = location.models.why_no_default()
            self._no_model = TurnEnded(status="failed", error=why, problem=Problem.LOGGED_OUT)
        elif stored.get("model") != model:
            await request("POST", f"{path}/model", {"model": model})
        rules = [*as_list(location.agents[agent].get("permissions")), *router.gate.rules]
        return [*notices, *filter(None, [hidden_tools_notice(rules, [tool.name for tool in self._link.tools])])]

    async def choose(self, model: str | None, effort: Effort | None, agent: str | None) -> bool:
        if self._lost or self._router is None:
            return False
        self._router.spec = self._spec = replace(self._spec, model=model, effort=effort, agent=agent)
        for notice in await self._apply_choices(self._router, choose_agent(self._location.agents, agent)):
            self._link.emit(notice)
        return True

    def _on_event(self, kind: str, event: Json) -> None:
        if self._router and not self._lost:
            self._router.read(kind, event)

    async def _on_packet(self, packet: Json) -> Answer:
        try:
            envelope = GatePacket.parse(packet, PLUGIN_PACKET)
            if envelope.directory != self._location.directory:
                return refusal(NOT_OURS)
            if envelope.kind in ("setup", "hello", "bye"):
                return await self._location.answer(envelope.kind)
            return await self._router.answer(envelope.kind, packet) if self._router else refusal(NOT_OURS)
        except SchemaError as error:
            return refusal(f"Refused: {error}.")
        except Exception:
            log.exception("The OpenCode gate failed")
            return refusal("Refused: bridge's gate failed on this call.")

    def _lose(self, detail: str) -> None:
        """The server is ended at once, since it may have lost its gate."""
        if self._lost or self._closing:
            return
        self._lost = detail
        self._tasks.spawn(self._location.server.close())
        if self._router:
            self._router.leave()
            self._link.lost(detail)

    async def prompt(self, prompt: Prompt) -> None:
        await self._start_turn("prompt", await _body(prompt))

    async def compact(self, focus: str) -> None:
        await self._start_turn("compact", {}, focus)

    async def _start_turn(self, route: str, body: Json, focus: str = "") -> None:
        await self._follow_the_project()
        await self._location.follow()
        if self._lost or self._router is None:
            raise HostError(Problem.HOST_FAILED, self._lost or _WENT_AWAY)
        if self._no_model:
            self._router.logged_out = True
            self._link.emit(self._no_model)
            return
        self._router.focus = focus
        await self._router.turns.start(route, body)

    async def _follow_the_project(self) -> None:
        """An untrusted project can gain trust, or code. Whether OpenCode reads its settings is fixed as it starts."""
        old = self._location.admission
        if old.trusted or self._lost or self._router is None:
            return
        self._spec = replace(self._spec, trusted=await self._link.trusted())
        if (await self._admit(self._location.project)).reads_project != old.reads_project:
            router, self._router = self._router, None
            router.leave()
            await self._resources.aclose()
            await self.start()

    async def _admit(self, project: OpenCodeProject) -> Admission:
        env, sandboxed = self._context.env, self._context.bubblewrap is not None
        return await asyncio.to_thread(admit, project, env, self._link.mode, self._spec.trusted, sandboxed)

    async def steer(self, prompt: Prompt) -> bool:
        body = await _body(prompt)
        return bool(self._router and not self._lost and await self._router.turns.steer(body))

    async def interrupt(self, spared: Collection[str] = ()) -> None:
        if self._router and not self._lost:
            await self._router.interrupt()

    async def mode_changed(self) -> None:
        code, running = self._location.admission.unconfined, self._router and self._router.turns.running
        if code and running and not (self._warned or self._link.mode.can_write):
            self._warned = True
            words = f"OpenCode cannot unload these, so they run until this turn ends: {', '.join(code)}."
            self._link.emit(Notice(level="warning", text=words, problem=Problem.UNSAFE_PROJECT))
        await self._location.follow()

    def suits(self, mode: Mode) -> bool:
        """After a turn that found no login, the session is opened anew to look for one."""
        if self._lost or self._closing or self._router is None:
            return False
        return self._location.admission.suits(mode) and not self._router.logged_out

    async def close(self) -> None:
        self._closing = self._closing or self._tasks.spawn(self._close())
        with anyio.CancelScope(shield=True):
            await self._closing.wait()
            await self._tasks.close()

    async def _close(self) -> None:
        try:
            if self._router and self._router.turns.running:
                with anyio.move_on_after(_SAVE_SECONDS):  # A turn that was stopped is stored as finished.
                    await self.interrupt()
        finally:
            if self._router:
                self._router.leave()
            self._router = None
            await self._resources.aclose()
            self._on_close(self)


async def _body(prompt: Prompt) -> Json:
    parts = await parts_of(prompt)
    text = "\n\n".join(part["text"] for part in parts if "text" in part)
    return {"text": text, "files": [{"uri": part["url"]} for part in parts if "url" in part]}
