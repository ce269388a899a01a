"""One session's MCP server on loopback. It carries the hook's calls as well as the hub's tools."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

import orjson

from bridge.model.adapter import ToolSpec
from bridge.model.cards import Reply
from bridge_adapters.codex import schemas
from bridge_adapters.codex.gate import GATE_FAILED, CodexGate, refusal
from bridge_adapters.codex.packets import HOOK_PACKET
from bridge_adapters.codex.settings import GATE_TOOL, MASK_TOOL, REMINDER_TOOL
from bridge_adapters.codex.threads import Thread
from bridge_adapters.common import mcp
from bridge_adapters.common.schema import Json, SchemaError, as_text

log = logging.getLogger(__name__)

ThreadFinder = Callable[[str, str], Awaitable[Thread | None]]
"""Takes the ids of a thread and a turn. None if that turn may do nothing more."""

_WITHDRAWN = "The turn was stopped, so the call was not carried out."


class Endpoint:
    def __init__(
        self,
        gate: CodexGate,
        tools: Sequence[ToolSpec],
        reminder: Callable[[], str],
        find_thread: ThreadFinder,
        report: Callable[[SchemaError], None],
    ) -> None:
        self.probe: str | None = None
        """The last probe that came through, which shows that Codex's hook server is this one."""
        self._gate = gate
        self._tools = tools
        self._reminder = reminder
        self._find_thread = find_thread
        self._report = report

    async def serve(self, message: Json) -> Json | None:
        # Codex hangs up on a call that it withdraws, which cancels this. Its `notifications/cancelled` adds nothing.
        return await mcp.answer(message, self._tools, self._run)

    async def _run(self, name: str, arguments: Json, meta: Mapping[str, Any]) -> Reply:
        # Only a call by the model has an id.
        if name == MASK_TOOL and "callId" not in meta:
            return _said(await self._gate.mask(arguments.get("tool_response"), as_text(arguments.get("tool_use_id"))))
        if name == REMINDER_TOOL and "callId" not in meta:
            added = {"hookEventName": "SessionStart", "additionalContext": self._reminder()}
            return _said({"hookSpecificOutput": added})
        is_hook = name == GATE_TOOL and "callId" not in meta
        if is_hook and "probe" in arguments:
            self.probe = as_text(arguments["probe"])
            return Reply(True, "{}")
        try:
            ids = schemas.McpCallMeta.parse(dict(meta), "the `_meta` of Codex's MCP call")
            hook = schemas.SessionHookPacket.parse(arguments, HOOK_PACKET) if is_hook else None
        except SchemaError as error:
            self._report(error)
            return _refused(is_hook, f"{error}.")
        thread = await self._find_thread(ids.thread_id, hook.turn_id if hook else "")
        reply = await thread.run(lambda: self._answer(hook, name, arguments, ids.call_id, thread)) if thread else None
        return reply or _refused(is_hook, _WITHDRAWN)

    async def _answer(
        self, hook: schemas.SessionHookPacket | None, name: str, arguments: Json, call_id: str | None, thread: Thread
    ) -> Reply:
        try:
            if hook:
                return _said(await self._gate.hook(hook, arguments, thread))
            return await self._gate.hub_tool(name, arguments, call_id, thread)
        except Exception:
            log.exception("The gate failed")
            return _refused(hook is not None, GATE_FAILED)


def _refused(is_hook: bool, reason: str) -> Reply:
    return _said(refusal(reason)) if is_hook else Reply(False, reason)


def _said(answer: Json) -> Reply:
    return Reply(True, orjson.dumps(answer).decode())
