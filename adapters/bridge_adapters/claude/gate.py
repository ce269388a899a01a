"""Every tool call, on its way through the hub.

The hook takes the decision, but never answers `allow`. The host goes on to apply the user's deny rules to the model's
own command, and then asks permission for the input as the user's hooks have left it. That answer has the last word.
"""

import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bridge.model.adapter import Launch, Link
from bridge.model.calls import Call, Forbidden, HubTool, Read, Shell, Unknown
from bridge.model.cards import Reply
from bridge.model.events import Notice
from bridge.model.modes import Mode
from bridge_adapters.claude import instructions, skills
from bridge_adapters.claude.calls import SessionFacts, ToolRequest, read_request, to_call
from bridge_adapters.claude.launch import Setup
from bridge_adapters.claude.paths import config_folder, home_folder, memory_folder
from bridge_adapters.claude.plans import TOOL_ALIASES, PlanFile
from bridge_adapters.claude.questions import answers_by_text, read_questions
from bridge_adapters.common.schema import Json, SchemaError, as_object, as_objects, as_text

log = logging.getLogger(__name__)

WAIT_SECONDS = 2_000_000
"""23 days: the host's timers overflow at 25."""

HOOKS = {
    event: [{"hookCallbackIds": [callback], "timeout": WAIT_SECONDS, "onFailure": "block"}]
    for event, callback in (("PreToolUse", "gate"), ("PostToolUse", "mask"), ("ConfigChange", "reload"))
}

_ONE_SANDBOX = (
    "bridge's sandbox takes the place of Claude Code's own, inside which it cannot start. "
    "If your Claude Code settings forbid that, commands fail until you turn one of the two off."
)


class Refused(Exception):
    """Its text is for the model."""


@dataclass(frozen=True, slots=True)
class Admitted:
    call: Call
    cwd: str | None
    mode: Mode
    launch: Launch | None = None
    added_input: Json = field(default_factory=dict)


class ClaudeGate:
    def __init__(self, link: Link, setup: Setup, mcp_status: Callable[[], Awaitable[Json]]) -> None:
        self._link = link
        self._passing: Json = {"permissionDecision": "ask"}
        self._sandbox_unannounced = False
        self._setup = setup
        self._plan_file = PlanFile(config_folder(setup.env) / "plans")
        self._mcp_status = mcp_status
        self._servers: list[Json] | None = None
        self._memory: str | None = None
        self._agents: dict[str, str] = {}
        self._unnamed_agents_call: str | None = None
        self._announced: set[str] = set()
        self._admitted: dict[str, Admitted] = {}

    def fit(self, settings: Json) -> None:
        """Takes the host's effective settings.

        A hook's `ask` can make the host drop the input that another hook has rewritten. Where there may be one,
        bridge's ask rule brings the permission request alone, unless the settings set that rule aside.
        """
        other_hooks = as_object(settings.get("hooks")).get("PreToolUse") or settings.get("enabledPlugins")
        sandboxed = self._sandbox_unannounced = bool(as_object(settings.get("sandbox")).get("enabled"))
        if other_hooks and not (sandboxed or settings.get("allowManagedPermissionRulesOnly")):
            self._passing = {}

    def follow(self, frame: Json) -> None:
        match frame:
            case {"type": "system", "subtype": "init"}:
                self._servers = None
                named = as_text(as_object(frame.get("memory_paths")).get("auto"))
                self._memory = memory_folder(named, self._setup.project.user_settings, self._setup.env)
                if self._memory:
                    self._link.saved(self._memory)
            case {
                "subtype": "task_started",
                "task_type": "local_agent",
                "task_id": str(agent),
                "tool_use_id": str(call),
            }:
                self._agents.setdefault(agent, call)
            case {"agent_id": str(agent), "parent_tool_use_id": str(call)}:
                self._agents.setdefault(agent, call)

    def announced(self, call: str) -> bool:
        return call in self._announced

    def finished(self, call: str) -> None:
        self._announced.discard(call)
        self._admitted.pop(call, None)

    async def on_hook(self, request: Json) -> Json:
        if request.get("callback_id") == "reload":
            of_skills = as_object(request.get("input")).get("source") == "skills"
            return {"decision": "block"} if of_skills and await skills.would_list_key(self._setup, self._link) else {}
        if request.get("callback_id") == "mask":
            return await self._mask(as_object(request.get("input")).get("tool_response"))
        decision: Json
        try:
            await self._admit(read_request(request))
            decision = self._passing
        except Exception as error:
            decision = {"permissionDecision": "deny", "permissionDecisionReason": _reason(error)}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}

    async def _mask(self, result: object) -> Json:
        """The host takes a replacement only in the result's own shape, and has no such hook for a call that failed."""
        if (masked := await self._link.mask(result)) is result:
            return {}
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": masked}}

    async def on_permission(self, request: Json) -> Json:
        try:
            admitted = await self._confirm(read_request(request))
            return {"behavior": "allow", "updatedInput": self._input_to_run(admitted)}
        except Exception as error:
            return {"behavior": "deny", "message": _reason(error)}

    async def run_hub_tool(self, name: str, arguments: Json, meta: Mapping[str, Any]) -> Reply:
        """The host, not the model, says which call this is."""
        admitted = self._admitted.pop(as_text(meta.get("claudecode/toolUseId")), None)
        if admitted is None or admitted.call.action != HubTool(name):
            return Reply(False, "bridge refused this call, because it did not pass the gate.")
        if name == "plan_exit":
            arguments = await self._plan_file.fill_in(arguments)
        reply = await self._link.call_tool(name, arguments, admitted.call.id, admitted.call.agent)
        if name == "plan_exit" and reply.accepted:
            self._plan_file.forget()
        return reply

    async def _confirm(self, request: ToolRequest) -> Admitted:
        """The hook's decision, if it still fits the call and the mode. Otherwise a new one."""
        admitted = self._admitted.get(request.id)
        if admitted is None:
            # No hook has said where the shell is, so a command is made to start in the workspace.
            return await self._admit(replace(request, cwd=str(self._setup.project.workspace)))
        request = replace(request, cwd=admitted.cwd)
        call = await self._translate(request)
        same = (call.tool, call.action) == (admitted.call.tool, admitted.call.action)
        if isinstance(call.action, Unknown | HubTool):  # These actions do not hold their arguments.
            same = same and call.input == admitted.call.input
        if same and self._link.mode.rank >= admitted.mode.rank:
            return replace(admitted, call=call)
        return await self._admit(request)

    async def _admit(self, request: ToolRequest) -> Admitted:
        if not request.id:
            raise Refused("bridge refused this call, because the host gave it no id.")
        if request.server and not request.server.source:
            raise Refused("bridge refused this call, because the host did not say who configured its MCP server.")
        self._admitted.pop(request.id, None)
        call = await self._translate(request)
        if call.tool == "Skill" and (why := await skills.objection(call.input, request.cwd, self._setup, self._link)):
            call = replace(call, refusal=why)
        if call.tool == "Read" and isinstance(call.action, Read):
            workspace, excluded = self._setup.project.workspace, self._setup.excluded
            if why := await instructions.objection(call.action.paths, workspace, excluded, self._link):
                call = replace(call, refusal=why)
        self._announced.add(call.id)
        verdict = await self._link.gate(call)
        if not verdict.allowed:
            raise Refused(verdict.reason)
        added_input = {**(verdict.input or {}), **await self._converse(call)}
        admitted = self._admitted[call.id] = Admitted(call, request.cwd, self._link.mode, verdict.launch, added_input)
        self._plan_file.follow(call)
        if call.tool in ("Workflow", "Skill"):
            self._unnamed_agents_call = call.id
        return admitted

    async def _translate(self, request: ToolRequest) -> Call:
        source = request.server.source if request.server else None
        if request.server and source != "sdk" and self._servers is None:
            self._servers = as_objects((await self._mcp_status()).get("mcpServers"))
        facts = SessionFacts(
            home=str(home_folder(self._setup.env)),
            memory=self._memory,
            # A workflow's subagents, and a skill's, can call before the host has said whose they are.
            agent=self._agents.get(request.agent_id, self._unnamed_agents_call) if request.agent_id else None,
            servers=self._servers or (),
            own_agents=self._agents,
            isolated_agents=self._setup.isolated_agents,
        )
        call = to_call(request, facts)
        mode, setup = self._link.mode, self._setup
        if source != "project" or mode.can_write:
            return call
        if not (setup.commands.enclosed and setup.project.keeps_servers_in(mode)):
            # The mode was lowered during this turn, and the server runs until the host is opened anew.
            return replace(call, action=Forbidden("the project's own MCP servers are switched off in this mode"))
        return call

    async def _converse(self, call: Call) -> Json:
        """Puts the host's own question tool to the hub. Returns what to add to the input."""
        if call.tool in TOOL_ALIASES:  # A release that ignores the aliases would plan without the hub.
            raise Refused(f"Call {TOOL_ALIASES[call.tool]} in place of this tool.")
        if call.tool != "AskUserQuestion":
            return {}
        questions = read_questions(call.input)
        reply = await self._link.ask(questions, call.id, call.agent)
        if not reply.accepted:
            raise Refused(reply.text)
        return {"answers": answers_by_text(questions, reply)}

    def _input_to_run(self, admitted: Admitted) -> Json:
        call = admitted.call
        if isinstance(call.action, Shell):
            if admitted.launch is None:
                raise Refused("bridge refused this command, because the hub did not say how to start it.")
            if admitted.launch.wrapper and self._sandbox_unannounced:
                self._sandbox_unannounced = False
                self._link.emit(Notice(text=_ONE_SANDBOX))
            return self._setup.commands.rewrite(call, call.action, admitted.launch)
        if call.tool in ("Bash", "Monitor") and "command" in call.input:
            raise Refused("bridge cannot start a command that comes with these arguments. Send the command alone.")
        return {**call.input, **admitted.added_input}


def _reason(error: Exception) -> str:
    if isinstance(error, Refused):
        return str(error)
    if isinstance(error, SchemaError):
        return f"This call was refused, because {error}."
    log.error("The gate failed", exc_info=error)
    return f"bridge refused this call, because its gate failed: {error!r}"
