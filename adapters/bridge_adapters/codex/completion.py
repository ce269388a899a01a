"""One answer from Codex's small model, in a thread that is never stored and has no tools."""

import asyncio
import re
from pathlib import Path

from bridge.model.completions import Asker, Completion
from bridge.model.errors import HostError, Problem
from bridge.model.events import TurnEnded, Usage
from bridge_adapters.codex import output, schemas
from bridge_adapters.codex.app_server import AppServer
from bridge_adapters.codex.model_names import FAST_WORDS
from bridge_adapters.common.completion import CALLED_A_TOOL, completion, failure, own_provider
from bridge_adapters.common.schema import Json, SchemaError, as_object, as_text

OPTIONS = ("--disable", "plugins", "--disable", "apps")
"""For the server, which would otherwise fetch these as it starts."""

_FEATURES_OFF = (
    *("apps", "plugins", "hooks", "memories", "goals", "multi_agent", "multi_agent_v2", "tool_suggest"),
    *("shell_tool", "shell_snapshot", "shell_snapshot_v2", "unified_exec", "code_mode", "code_mode_only"),
    *("view_image", "image_generation", "standalone_web_search", "browser_use", "computer_use", "sleep_tool"),
    *("request_permissions_tool", "default_mode_request_user_input", "current_time_reminder", "token_budget"),
    *("skill_mcp_dependency_install", "unbounded_connection_retries", "fast_mode", "incremental_tools"),
)
_BARE: Json = {
    "features": dict.fromkeys(_FEATURES_OFF, False),
    "agents": {"enabled": False},
    "tools": {"update_plan": {"enabled": False}, "experimental_request_user_input": {"enabled": False}},
    "skills": {"include_instructions": False},
    "web_search": "disabled",
    "notify": [],
    "project_doc_max_bytes": 0,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "include_collaboration_mode_instructions": False,
    "include_apps_instructions": False,
}


async def small_model(server: AppServer, asker: Asker) -> str:
    own, here = await _config(server), await _config(server, asker.cwd)
    if _provider(here) != _provider(own):
        raise own_provider("Codex")
    listed = [as_text(each.get("id")) for each in await server.pages("model/list", {})]
    main = asker.model or as_text(here.get("model")) or next(iter(listed), "")
    if not main:
        raise HostError(Problem.MODEL_ERROR, "Codex lists no model.")
    # Codex lists OpenAI's models for any provider, such as one that serves only a local model.
    if main not in listed and (own.get("model_provider") not in (None, "openai") or own.get("openai_base_url")):
        return main
    fast = (each for word in FAST_WORDS for each in listed if word in re.split(r"\W", each.lower()))
    return main if (small := next(fast, main)) in asker.lacking else small


async def _config(server: AppServer, cwd: Path | None = None) -> Json:
    return as_object((await server.request("config/read", {"cwd": str(cwd)} if cwd else {})).get("config"))


def _provider(config: Json) -> object:
    name = as_text(config.get("model_provider"))
    return name, as_object(config.get("model_providers")).get(name), config.get("openai_base_url")


async def complete(
    server: AppServer, folder: Path, model: str, effort: str | None, system: str, text: str
) -> Completion:
    servers = as_object((await _config(server, folder)).get("mcp_servers"))
    params = {
        "ephemeral": True,
        "model": model,
        "cwd": str(folder),
        "environments": [],
        "sandbox": "read-only",
        "approvalPolicy": "never",
        "baseInstructions": system,
        "developerInstructions": "",
        "config": _BARE | {"mcp_servers": {name: {"enabled": False} for name in servers}},
    }
    thread = as_text(as_object((await server.request("thread/start", params)).get("thread")).get("id"))
    server.claim(thread, reader := _ThreadReader(server))
    await server.request(
        "turn/start", {"threadId": thread, "input": [{"type": "text", "text": text}], "effort": effort}
    )
    await reader.done.wait()
    if reader.ended.status != "completed":
        raise failure(reader.ended)
    return completion(reader.text, model, reader.requests)


class _ThreadReader:
    def __init__(self, server: AppServer) -> None:
        self._server = server
        self.done = asyncio.Event()
        self.ended = TurnEnded(status="stopped")
        self.text = ""
        self.requests: list[Usage] = []

    def notified(self, method: str, params: Json) -> None:
        item = as_object(params.get("item"))
        if method == "item/completed" and item.get("type") == "agentMessage":
            self.text = as_text(item.get("text"))
        elif method == "thread/tokenUsage/updated":
            last = schemas.CodexTokenCounts.parse(as_object(params.get("tokenUsage")).get("last"), "Codex's usage")
            self.requests.append(output.usage(last, None, None, main=False))
            if len(self.requests) > 1:
                self._end(CALLED_A_TOOL)
        elif method == "turn/completed":
            self._end(output.turn_ended(params.get("turn")))

    def asked(self, request: int | str, method: str, params: Json) -> None:
        self._server.reply(request, None)

    def refused(self, method: str) -> None:
        pass

    def check_turns(self, error: SchemaError) -> None:
        self._end(output.unreadable_ending(error))

    def lose(self, detail: str) -> None:
        self._end(TurnEnded(status="failed", error=detail, problem=Problem.HOST_FAILED))

    def _end(self, ended: TurnEnded) -> None:
        if not self.done.is_set():
            self.ended = ended
            self.done.set()
