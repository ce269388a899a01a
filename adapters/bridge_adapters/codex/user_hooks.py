"""The user's own pre-tool hooks, run by bridge ahead of the gate.

Codex runs hooks side by side and takes the rewrite of whichever ends last, so one of the user's could replace a
command after the gate has seen it. Run from here, what they rewrite is what the gate decides on.
"""

import asyncio
import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path

import anyio
import orjson

from bridge.model import jsontext, textfiles, tomltext
from bridge.model.errors import HostError
from bridge.sandbox.processes import end_marked, start_process
from bridge_adapters.codex.app_server import AppServer
from bridge_adapters.codex.output import content_text
from bridge_adapters.common.schema import Json, as_count, as_object, as_objects, as_text

_ALIASES = {"apply_patch": ("Write", "Edit"), "spawn_agent": ("Agent",)}
_PLACEHOLDER = re.compile(r"\$\{([^{}]+)\}")
_MARK = "BRIDGE_HOOK"
_DENY_EXIT = 2


@dataclass(slots=True)
class Outcome:
    refusal: str | None = None
    rewritten: Json | None = None
    context: list[str] = field(default_factory=list)


def matches(matcher: str, tool: str) -> bool:
    names = (tool, *_ALIASES.get(tool, ()))
    if matcher in ("", "*"):
        return True
    if re.fullmatch(r"[\w|]+", matcher):
        return any(name in matcher.split("|") for name in names)
    try:
        return any(re.search(matcher, name) for name in names)
    except re.error:
        return True  # Codex's dialect is wider. A hook that guards something had better see too much.


class UserHooks:
    def __init__(self, listed: list[Json], server: AppServer, env: Mapping[str, str], cwd: Path) -> None:
        self._hooks = [{**_definition(hook), **hook} for hook in listed]
        self._server = server
        self._env = env
        self._cwd = cwd

    async def run(self, packet: Json, thread: str) -> Outcome:
        hooks = [
            hook for hook in self._hooks if matches(as_text(hook.get("matcher")), as_text(packet.get("tool_name")))
        ]
        outcome = Outcome()
        answers: list[Json] = [{} for _ in hooks]

        async def ask(index: int) -> None:
            answers[index] = await self._answer(hooks[index], packet, thread)

        async with anyio.create_task_group() as group:
            for index in range(len(hooks)):
                group.start_soon(ask, index)
        for answer in answers:
            specific = as_object(answer.get("hookSpecificOutput"))
            if specific.get("permissionDecision") == "deny" or answer.get("decision") == "block":
                reason = as_text(specific.get("permissionDecisionReason")) or as_text(answer.get("reason"))
                outcome.refusal = outcome.refusal or reason or "One of the user's hooks refused this call."
            elif specific.get("permissionDecision") == "allow" and isinstance(specific.get("updatedInput"), dict):
                outcome.rewritten = specific["updatedInput"]
            if context := as_text(specific.get("additionalContext")):
                outcome.context.append(context)
        return outcome

    async def _answer(self, hook: Json, packet: Json, thread: str) -> Json:
        try:
            with anyio.fail_after(seconds := as_count(hook.get("timeoutSec")) or 600):
                if hook.get("handlerType") == "mcpTool":
                    printed = await self._call_tool(hook, packet, thread, seconds)
                else:
                    printed = await self._run_command(hook, packet)
            return as_object(jsontext.loads(printed)) if printed.lstrip().startswith("{") else {}
        except (TimeoutError, OSError, ValueError, HostError) as error:
            if hook.get("onFailure") != "block":
                return {}
            return {"decision": "block", "reason": f"One of the user's hooks failed: {str(error) or 'it timed out'}"}

    async def _call_tool(self, hook: Json, packet: Json, thread: str, seconds: int) -> str:
        call = {
            "server": hook.get("server"),
            "tool": hook.get("tool"),
            "arguments": _fill(as_object(hook.get("input")), packet),
        }
        result = await self._server.request("mcpServer/tool/call", {"threadId": thread, **call}, seconds)
        if result.get("isError"):
            raise ValueError(content_text(result.get("content")))
        return content_text(result.get("content"))

    async def _run_command(self, hook: Json, packet: Json) -> str:
        mark, pipe = f"{packet.get('tool_use_id')} {hook.get('key')}", asyncio.subprocess.PIPE
        process = await start_process(
            *(self._env.get("SHELL") or "/bin/sh", "-c", as_text(hook.get("command"))),
            env={**self._env, **_plugin_variables(hook), _MARK: mark},
            cwd=self._cwd,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
        try:
            stdout, stderr = await process.communicate(orjson.dumps(packet))
        except asyncio.CancelledError:
            with anyio.CancelScope(shield=True):
                await asyncio.to_thread(end_marked, _MARK, mark.__eq__)
            raise
        if process.returncode == _DENY_EXIT:
            return orjson.dumps({"decision": "block", "reason": stderr.decode(errors="replace").strip()}).decode()
        if process.returncode:
            raise ValueError(f"it exited with {process.returncode}")
        return stdout.decode(errors="replace")


def _definition(hook: Json) -> Json:
    """The hook as its file has it, for the fields that Codex does not list: `onFailure` and `input`."""
    source = Path(as_text(hook.get("sourcePath")))
    with contextlib.suppress(OSError, ValueError, IndexError):
        written = textfiles.decode(source.read_bytes())
        events = as_object(
            as_object(tomltext.loads(written) if source.suffix == ".toml" else jsontext.loads(written)).get("hooks")
        )
        group, handler = map(int, as_text(hook.get("key")).split(":")[-2:])
        return as_objects(as_objects(events.get("PreToolUse"))[group].get("hooks"))[handler]
    return {"onFailure": "block"}


def _plugin_variables(hook: Json) -> dict[str, str]:
    for folder in Path(as_text(hook.get("sourcePath"))).parents if hook.get("pluginId") else ():
        if (folder / ".codex-plugin").is_dir() or (folder / ".claude-plugin").is_dir():
            return {"PLUGIN_ROOT": str(folder), "CLAUDE_PLUGIN_ROOT": str(folder)}
    return {}


def _fill(template: object, packet: Json) -> object:
    """Puts the packet's fields in place of each `${a.b}`. One that is the whole string keeps its type."""

    def value(found: re.Match[str]) -> object:
        start: object = packet
        return reduce(lambda outer, key: as_object(outer).get(key), found[1].split("."), start)

    if isinstance(template, dict):
        return {key: _fill(each, packet) for key, each in template.items()}
    if isinstance(template, list):
        return [_fill(each, packet) for each in template]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return value(whole)
    return _PLACEHOLDER.sub(lambda found: as_text(value(found)) or orjson.dumps(value(found)).decode(), template)
