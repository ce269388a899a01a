"""One session's side of the gate plugin: tool calls, and OpenCode's own asks about them."""

import os
import shlex
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import anyio

from bridge.model.adapter import FOLDER_INSIDE, Link
from bridge.model.calls import Action, Call, Conversation, Edit, Fetch, HubTool, Mcp, Read, Shell, Unknown
from bridge_adapters.common.schema import as_list, as_object, as_text
from bridge_adapters.opencode import schemas
from bridge_adapters.opencode.calls import read_call, read_of_file, read_questions
from bridge_adapters.opencode.denials import REFUSED_BY_OPENCODE, denial
from bridge_adapters.opencode.gating import NO_LAUNCH, STREAM_LAG_SECONDS, Answer, OpenCall, PluginGate, refusal
from bridge_adapters.opencode.output import unknown_request
from bridge_adapters.opencode.search import only_the_file
from bridge_adapters.opencode.v1.instance import Instance
from bridge_adapters.opencode.v1.time_limit import with_time_limit

_NOT_MOVED_YET = (
    "Not run: the mode has just changed, and this tool follows it from the main agent's next step. "
    "If you are the main agent, send the call again. If not, finish and report what is left to do."
)
_HELD_FOR_ANOTHER = (
    "Not run: another session in that folder is changing to a mode that cannot write, and this tool cannot write "
    "there until it has. Send the call again later, or use a command."
)


class OpenCodeGate(PluginGate):
    refused_by_opencode = REFUSED_BY_OPENCODE

    def __init__(self, link: Link, instance: Instance, shared_servers: Collection[str] = ()) -> None:
        super().__init__(link)
        self._instance = instance
        self._shared_servers = shared_servers
        self.main_agent: Mapping[str, object] = {}
        """The session sets this to the agent that it runs as."""

    def stop(self) -> None:
        super().stop()
        if confinement := self._instance.confinement:
            confinement.relay.withdraw()

    async def decide(self, packet: schemas.CallPacket) -> Answer:
        return await self._once_seen(packet.session_id, packet.call_id, lambda call: self._decide(call, packet))

    async def _decide(self, open_call: OpenCall, packet: schemas.CallPacket) -> Answer:
        tool, args = packet.tool, packet.args
        subagents = await self._subagents(packet.session_id) if tool == "task" and args.get("task_id") else []
        action = read_call(tool, args, self._instance.catalog, subagents)
        directory, instead = self._instance.directory, None
        if tool == "grep" and isinstance(action, Read) and (instead := only_the_file(args, directory)):
            action = read_of_file(args["path"], instead["path"])
        denied = denial(await self._rules(open_call, packet.session_id), tool, args, action, self._instance.project)
        call = Call(open_call.id, tool, action, args, open_call.agent, refusal=denied)
        verdict = await self._verdict(open_call, call, directory)
        if not verdict.allowed:
            return refusal(verdict.reason)
        confinement = self._instance.confinement
        instead = instead if verdict.input is None else dict(verdict.input)
        answer: Answer = {"ok": True, "hub": isinstance(action, HubTool)}
        if isinstance(action, Shell):
            if (launch := verdict.launch) is None:
                return refusal(NO_LAUNCH)
            launch, answer["instead"] = with_time_limit(launch, args, self._instance.env)
            if launch.wrapper and action.cwd and not os.path.isdir(action.cwd):
                # It may exist in the sandbox alone, where OpenCode cannot start a process.
                launch = replace(launch, env={**launch.env, FOLDER_INSIDE: action.cwd})
                action, answer["instead"]["workdir"] = replace(action, cwd=directory), directory
            if confinement:
                launch = confinement.relay.stand_in(launch, action.command, action.cwd or directory)
            answer["launch"] = {
                "exports": launch.exports,
                "wrapper": launch.wrapper,
                "filter": shlex.join(launch.filter),
            }
            if spawner := self._instance.server.spawner:
                answer["launch"]["outside"] = shlex.join([*spawner.client, "command", spawner.permit()])
        elif instead or (tool == "webfetch" and isinstance(action, Fetch)):
            with anyio.fail_after(STREAM_LAG_SECONDS):
                await open_call.recorded.wait()
            answer |= {"instead": instead} if instead else {"fetch": True}
        elif tool == "question" and isinstance(action, Conversation) and (questions := read_questions(args)):
            # The gate asks, because OpenCode's own way to decline a question ends the turn and carries no reason.
            reply = await self._link.ask(questions, call.id, call.agent)
            if not reply.accepted:
                return refusal(reply.text)
            open_call.answers = [list(reply.answers.get(question.id, ())) for question in questions]
        open_call.allowed = call
        return answer

    async def _obstacle(self, action: Action, directory: str) -> str | None:
        if isinstance(action, Mcp) and action.server in self._instance.shared_servers.keys() - self._shared_servers:
            return f"The MCP server {action.server} is not shared with this session."
        mode = self._link.mode
        # In a mode that cannot write, only an MCP call is left for the policy to allow.
        if isinstance(action, (Edit, Mcp, Unknown) if mode.can_write else Mcp) and not self._instance.follows(mode):
            return _NOT_MOVED_YET
        sharing, written = self._instance.sharing, action.paths if isinstance(action, Edit) else ()
        if mode.can_write and sharing and any(sharing.would_lose(os.path.join(directory, to)) for to in written):
            return _HELD_FOR_ANOTHER
        return await super()._obstacle(action, directory)

    async def _rules(self, call: OpenCall, session: str) -> list[Any]:
        """OpenCode's own, for the agent that made the call."""
        if call.agent is None:
            return as_list(self.main_agent.get("permission"))
        stored = as_object(await self._instance.request("GET", f"/session/{quote(session, safe='')}"))
        agents = (agent for agent in map(as_object, self._instance.agents) if agent.get("name") == stored.get("agent"))
        return [*as_list(next(agents, {}).get("permission")), *as_list(stored.get("permission"))]

    async def _subagents(self, session: str) -> list[str]:
        children = await self._instance.request("GET", f"/session/{quote(session, safe='')}/children")
        return [as_text(as_object(child).get("id")) for child in as_list(children)]

    def permission_reply(self, origin: schemas.AskOrigin, permission: str) -> dict[str, Any]:
        """The reply is never `always`, which would hold for every session in the directory."""
        call = self._asked_about(origin)
        # The ask about a repeated call names no call, and the call itself still comes to the gate.
        if (call and call.allowed) or (permission == "doom_loop" and not self.stopped):
            return {"reply": "once"}
        if not self.stopped:
            self._link.emit(unknown_request(f"the permission `{permission}`, outside any allowed call"))
        return {"reply": "reject", "message": "bridge's gate has not allowed this call."}

    def answers_to(self, origin: schemas.AskOrigin) -> list[list[str]] | None:
        call = self._asked_about(origin)
        if not self.stopped and (call is None or call.answers is None):
            self._link.emit(unknown_request("an answer to a question, outside its question tool"))
        return call.answers if call else None

    def _asked_about(self, origin: schemas.AskOrigin) -> OpenCall | None:
        return self._calls.get((origin.session_id, origin.tool.call_id)) if origin.tool else None
