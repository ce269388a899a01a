"""A session's side of the gate plugin: tool calls, and the forms that they open."""

import os
import shlex
from dataclasses import replace

from bridge.model.adapter import FOLDER_INSIDE, Launch, Link
from bridge.model.calls import HUB_SERVER, Call, Conversation, Forbidden, MakeImage, Shell
from bridge_adapters.common.schema import Json, as_list, as_object, as_objects, as_text
from bridge_adapters.opencode import locations
from bridge_adapters.opencode.calls import Catalog, read_questions
from bridge_adapters.opencode.gating import NO_LAUNCH, Answer, OpenCall, PluginGate, refusal
from bridge_adapters.opencode.v2.calls import read_call
from bridge_adapters.opencode.v2.denials import REFUSED_BY_OPENCODE, denial
from bridge_adapters.opencode.v2.images import input_instead
from bridge_adapters.opencode.v2.location import Location
from bridge_adapters.opencode.v2.schemas import ToolCallPacket, call_key

_DEFAULT_MS = 120_000


class OpenCode2Gate(PluginGate):
    refused_by_opencode = REFUSED_BY_OPENCODE

    def __init__(self, link: Link, location: Location, conversation: str) -> None:
        super().__init__(link)
        self._images = locations.images_folder(location.context.env, conversation)
        self._location = location
        self.rules: list[Json] = []
        """The conversation's own, which its subagents inherit."""

    async def decide(self, packet: ToolCallPacket) -> Answer:
        key = call_key(packet.message, packet.id)
        return await self._once_seen(packet.session, key, lambda call: self._decide(call, packet))

    async def _decide(self, open_call: OpenCall, packet: ToolCallPacket) -> Answer:
        tool, args, location = packet.tool, packet.input, self._location
        subagents = await self._subagents(packet.session) if args.get("sessionID") else []
        action = read_call(tool, args, self._catalog(packet), subagents)
        rules = [*as_list(location.agents.get(packet.agent, {}).get("permissions")), *self.rules]
        denied = denial(rules, tool, args, action, location.project)
        if packet.origin is None and not isinstance(action, Forbidden):
            denied = f"There is no tool named {tool}."  # OpenCode would say so too, after a card.
        call = Call(open_call.id, tool, action, args, open_call.agent, refusal=denied)
        verdict = await self._verdict(open_call, call, location.directory)
        if not verdict.allowed:
            return refusal(verdict.reason)
        answer: Answer = {"ok": True, "instead": verdict.input and dict(verdict.input)}
        if isinstance(action, Shell):
            if verdict.launch is None:
                return refusal(NO_LAUNCH)
            answer |= self._start_of(action, args, verdict.launch)
        elif isinstance(action, MakeImage):
            answer["instead"] = input_instead(args, location.models.image_models, self._images)
        elif tool == "question" and isinstance(action, Conversation) and (questions := read_questions(args)):
            # The answers wait here for the form that the tool opens next.
            reply = await self._link.ask(questions, call.id, call.agent)
            if not reply.accepted:
                return refusal(reply.text)
            open_call.answers = [list(reply.answers.get(question.id, ())) for question in questions]
        open_call.allowed = call
        return answer

    def _catalog(self, packet: ToolCallPacket) -> Catalog:
        """A name can be anything's, so it counts only with where the tool of that name has come from."""
        home = str(locations.home(self._location.context.env))
        origin = packet.origin
        catalog = Catalog(self._location.directory, home=home, image_models=self._location.models.image_models)
        if origin is None or origin.native:
            return catalog
        if origin.namespace == HUB_SERVER:
            return replace(catalog, hub_tools=[tool.name for tool in self._link.tools])
        if its_own := [name for name, space in self._location.mcp_servers.items() if space == origin.namespace]:
            return replace(catalog, servers=its_own)
        return replace(catalog, custom=[packet.tool])

    def _start_of(self, command: Shell, args: Json, launch: Launch) -> Answer:
        instead: Json = {"workdir": command.cwd} if command.cwd else {}  # A launcher may give OpenCode another home.
        limit = args.get("timeout")
        if limit is None:
            limit = 0 if args.get("background") is True else _DEFAULT_MS
        if launch.card_file and isinstance(limit, int) and limit > 0:
            # OpenCode's own clock would run on while a card is open.
            launch, instead["timeout"] = launch.limited_to(limit / 1000), 0
        if launch.wrapper and command.cwd and not os.path.isdir(command.cwd):
            # It may exist in the sandbox alone, where OpenCode cannot start a process.
            launch = replace(launch, env={**launch.env, FOLDER_INSIDE: command.cwd})
            instead["workdir"] = self._location.directory
        start = {"exports": launch.exports, "wrapper": launch.wrapper, "filter": shlex.join(launch.filter)}
        if enclosure := self._location.enclosure:
            spawner = enclosure.enclosure.spawner
            start["outside"] = shlex.join([*spawner.client, "command", spawner.permit()])
        return {"instead": instead, "launch": start}

    async def _subagents(self, session: str) -> list[str]:
        query = {"parentID": session, "limit": "1000"}
        children = as_objects(await self._location.server.request("GET", "/session", query=query))
        return [as_text(child.get("id")) for child in children if child.get("parentID") == session]

    def answer_to(self, form: Json) -> Json | None:
        """None unless a call that the gate allowed has opened the form."""
        session, details = as_text(form.get("sessionID")), as_object(form.get("metadata"))
        if details.get("kind") == "websearch.provider":
            # It asks whether to search at all, which the gate has just decided.
            calls = (call.allowed for (owner, _), call in self._calls.items() if owner == session)
            return {"choice": "allow"} if any(call and call.tool == "websearch" for call in calls) else None
        source = as_object(details.get("tool"))
        call = self._calls.get((session, call_key(as_text(source.get("messageID")), as_text(source.get("id")))))
        if details.get("kind") != "question" or call is None or call.answers is None:
            return None
        return {
            as_text(field.get("key")): given if field.get("type") == "multiselect" else ", ".join(given)
            for field, given in zip(as_objects(form.get("fields")), call.answers, strict=False)
            if given
        }
