"""One session's side of the gate plugin: tool calls, and OpenCode's own asks about them."""

import asyncio
import base64
import os
import re
import shlex
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

import anyio

from bridge.model.adapter import FOLDER_INSIDE, Link
from bridge.model.calls import Action, Call, Conversation, Edit, Fetch, HubTool, Mcp, Read, Shell, Unknown
from bridge.model.tasks import TaskScope, cancel_once
from bridge_adapters.common.schema import as_list, as_object, as_text
from bridge_adapters.opencode import schemas
from bridge_adapters.opencode.arrivals import Arrivals
from bridge_adapters.opencode.calls import read_call, read_of_file, read_questions
from bridge_adapters.opencode.denials import REFUSAL, REFUSED_BY_OPENCODE, denial
from bridge_adapters.opencode.encoding import would_garble
from bridge_adapters.opencode.instance import Instance
from bridge_adapters.opencode.output import unknown_request
from bridge_adapters.opencode.search import only_the_file
from bridge_adapters.opencode.time_limit import with_time_limit

Answer = dict[str, Any]

STREAM_LAG_SECONDS = 30
_WEB_ADDRESS = re.compile(r"\s*https?://\S", re.IGNORECASE)
_STOPPED = "Refused: the turn was stopped."
_NOT_MOVED_YET = (
    "Not run: the mode has just changed, and this tool follows it from the main agent's next step. "
    "If you are the main agent, send the call again. If not, finish and report what is left to do."
)
_HELD_FOR_ANOTHER = (
    "Not run: another session in that folder is changing to a mode that cannot write, and this tool cannot write "
    "there until it has. Send the call again later, or use a command."
)


def refusal(reason: str) -> Answer:
    return {"ok": False, "reason": reason}


@dataclass
class OpenCall:
    """A tool part that has not finished. Its part id names the call, as some providers repeat their call ids."""

    id: str
    agent: str | None
    gated: bool = False
    recorded: asyncio.Event = field(default_factory=asyncio.Event)
    """OpenCode has stored the arguments, so the conversation keeps them even if the plugin gives the tool others."""
    allowed: Call | None = None
    answers: list[list[str]] | None = None
    withdrawn: bool = False
    waits: set[anyio.CancelScope] = field(default_factory=set)

    def withdraw(self) -> None:
        self.withdrawn = True
        self.allowed = self.answers = None
        for wait in self.waits:
            wait.cancel()


class OpenCodeGate:
    def __init__(self, link: Link, instance: Instance, shared_servers: Collection[str] = ()) -> None:
        self._shared_servers = shared_servers
        self._link = link
        self._instance = instance
        self._calls: dict[tuple[str, str], OpenCall] = {}
        self._ungated: Arrivals[tuple[str, str], OpenCall] = Arrivals()
        self._tasks = TaskScope()
        self.stopped = False

    def call_seen(self, session: str, call_id: str, part: str, agent: str | None) -> OpenCall:
        key = (session, call_id)
        if key not in self._calls or self._calls[key].id != part:
            self.call_ended(session, call_id)
            self._calls[key] = OpenCall(part, agent)
            self._ungated.put(key, self._calls[key])
        return self._calls[key]

    def call_ended(self, session: str, call_id: str) -> None:
        self._ungated.known.pop((session, call_id), None)
        if call := self._calls.pop((session, call_id), None):
            call.withdraw()

    def report_late_refusal(self, open_call: OpenCall, error: str) -> bool:
        """If OpenCode refused an allowed call after all, the gate hears of it, and then ends the call in the log."""
        if not (open_call.allowed and error.startswith(REFUSED_BY_OPENCODE)):
            return False

        async def report(call: Call) -> None:
            await self._link.gate(replace(call, refusal=f"{REFUSAL}."))

        self._tasks.spawn(report(open_call.allowed))
        return True

    def stop(self) -> None:
        """OpenCode does not cancel a waiting hook when a turn is aborted, and would obey a late allow."""
        self.stopped = True
        if confinement := self._instance.confinement:
            confinement.relay.withdraw()
        for call in self._calls.values():
            call.withdraw()

    async def close(self) -> None:
        await self._tasks.close()

    async def decide(self, packet: schemas.CallPacket) -> Answer:
        key = (packet.session_id, packet.call_id)
        call = None if self.stopped else await self._ungated.wait(key, STREAM_LAG_SECONDS)
        if call is None or self.stopped:
            return refusal(_STOPPED if self.stopped else "Refused: OpenCode never reported this call.")
        del self._ungated.known[key]
        return await self._unless_withdrawn(call, lambda: self._decide(call, packet))

    async def _decide(self, open_call: OpenCall, packet: schemas.CallPacket) -> Answer:
        tool, args = packet.tool, packet.args
        subagents = await self._subagents(packet.session_id) if tool == "task" and args.get("task_id") else []
        action = read_call(tool, args, self._instance.catalog, subagents)
        directory, instead = self._instance.directory, None
        if tool == "grep" and isinstance(action, Read) and (instead := only_the_file(args, directory)):
            action = read_of_file(args["path"], instead["path"])
        denied = denial(await self._rules(open_call, packet.session_id), tool, args, action, self._instance.project)
        call = Call(open_call.id, tool, action, args, open_call.agent, refusal=denied or await self._obstacle(action))
        open_call.gated = True
        verdict = await self._link.gate(call)
        if verdict.allowed and (obstacle := await self._obstacle(action)):
            # It arose while the card was open. The gate hears of it, so that the log ends with the refusal.
            await self._link.gate(replace(call, refusal=obstacle))
            return refusal(obstacle)
        if not verdict.allowed:
            return refusal(verdict.reason)
        confinement = self._instance.confinement
        instead = instead if verdict.input is None else dict(verdict.input)
        answer: Answer = {"ok": True, "hub": isinstance(action, HubTool)}
        if isinstance(action, Shell):
            if (launch := verdict.launch) is None:
                return refusal("Refused: bridge did not say how to start this command.")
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

    async def _obstacle(self, action: Action) -> str | None:
        """Why OpenCode could not carry the call out, even if it were allowed."""
        if isinstance(action, Fetch) and action.url is not None and not _WEB_ADDRESS.match(action.url):
            return "The address must be a whole http:// or https:// URL."
        if isinstance(action, Mcp) and action.server in self._instance.shared_servers.keys() - self._shared_servers:
            return f"The MCP server {action.server} is not shared with this session."
        mode = self._link.mode
        # In a mode that cannot write, only an MCP call is left for the policy to allow.
        if isinstance(action, (Edit, Mcp, Unknown) if mode.can_write else Mcp) and not self._instance.follows(mode):
            return _NOT_MOVED_YET
        if not isinstance(action, Edit):
            return None
        sharing, directory = self._instance.sharing, self._instance.directory
        if mode.can_write and sharing and any(sharing.would_lose(os.path.join(directory, to)) for to in action.paths):
            return _HELD_FOR_ANOTHER
        return await asyncio.to_thread(would_garble, action, directory)

    async def _rules(self, call: OpenCall, session: str) -> list[Any]:
        """OpenCode's own, for the agent that made the call."""
        if call.agent is None:
            return as_list(self._instance.main_agent.get("permission"))
        stored = as_object(await self._instance.request("GET", f"/session/{quote(session, safe='')}"))
        agents = (agent for agent in map(as_object, self._instance.agents) if agent.get("name") == stored.get("agent"))
        return [*as_list(next(agents, {}).get("permission")), *as_list(stored.get("permission"))]

    async def _subagents(self, session: str) -> list[str]:
        children = await self._instance.request("GET", f"/session/{quote(session, safe='')}/children")
        return [as_text(as_object(child).get("id")) for child in as_list(children)]

    async def mask(self, result: object) -> Answer:
        masked = await self._link.mask(result)
        return {"ok": True} if masked is result else {"ok": True, "masked": masked}

    async def run_hub_tool(self, packet: schemas.RunPacket) -> Answer:
        open_call = self._calls.get((packet.session_id, packet.call_id))
        if not (open_call and (call := open_call.allowed) and isinstance(call.action, HubTool)):
            return refusal(_STOPPED)
        name, open_call.allowed = call.action.name, None

        async def run() -> Answer:
            reply = await self._link.call_tool(name, call.input, call.id, call.agent)
            images = [base64.b64encode(image).decode() for image in reply.images]
            return {"ok": True, "text": reply.text, "images": images} if reply.accepted else refusal(reply.text)

        return await self._unless_withdrawn(open_call, run)

    async def _unless_withdrawn(self, call: OpenCall, work: Callable[[], Awaitable[Answer]]) -> Answer:
        answer = refusal(_STOPPED)

        async def run() -> None:
            nonlocal answer
            if not call.withdrawn:
                answer = await work()

        with anyio.CancelScope() as wait:
            call.waits.add(wait)
            # A hub tool may have to wait for its own cleanup.
            await cancel_once(run())
            if not (call.withdrawn or self.stopped):
                return answer
        # A verdict that came at the same moment as the stop may have marked the call as allowed.
        call.withdraw()
        return refusal(_STOPPED)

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
