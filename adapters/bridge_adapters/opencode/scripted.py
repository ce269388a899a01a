"""The scripted model as OpenCode sees it: an OpenAI-compatible chat-completions API.

OpenCode picks its file tools by model id: `mock/scripted` gets write and edit, `mock/gpt-5` gets the patch tool.
Both versions read the same config and speak the same wire, with other names for their tools.
"""

import asyncio
import json
import re
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from aiohttp import web

from bridge.scripted import script
from bridge.scripted.script import Step
from bridge.scripted.server import MODEL, ScriptedModel
from bridge_adapters.opencode.attempts import own_attempts as own_attempts
from bridge_adapters.opencode.attempts import own_leaks as own_leaks

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}

_MAX_DELTA = 500_000
"""In characters. Version 2 refuses an event of over 10 MiB."""
_VERSION_2 = re.compile(r"opencode/\w+/[2-9]")
_RENAMED_TOOLS = {"bash": "shell", "apply_patch": "patch", "task": "subagent"}
_RENAMED_FIELDS = {"filePath": "path", "subagent_type": "agent", "task_id": "sessionID"}
_COMPACTIONS = ("You MUST summarize", "Update the existing checkpoint")
"""How version 2 asks for the first and for a later one. These requests have tools."""
_GO_ON = "The previous response was interrupted"
_MID_TURN = ("Attached media from tool result", "<system-update>", _GO_ON)


def add_routes(app: web.Application) -> None:
    app.router.add_post("/opencode/v1/chat/completions", _complete)


def configure(home: Path, base_url: str, mcp_servers: Mapping[str, Sequence[str]], permissive: bool) -> dict[str, str]:
    """Writes the user's own config under `home` and returns the host's environment."""
    model = {
        "modalities": {"input": ["text", "image"], "output": ["text"]},
        "limit": {"context": 200_000, "output": 8_000},
        "cost": {"input": 1, "output": 10},
    }
    config: dict[str, Any] = {
        "$schema": "https://opencode.ai/config.json",
        "model": "mock/scripted",
        "enabled_providers": ["mock"],
        "provider": {
            "mock": {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": f"{base_url}/opencode/v1", "apiKey": "dummy"},
                "models": {"scripted": model, "gpt-5": model},
            }
        },
        "mcp": {name: {"type": "local", "command": list(argv)} for name, argv in mcp_servers.items()},
    }
    if permissive:
        allow = dict.fromkeys(("*", "bash", "edit", "external_directory"), "allow")
        config["permission"] = allow
        config["agent"] = {name: {"permission": allow} for name in ("build", "plan", "general", "explore")}

    folder = home / ".config" / "opencode"
    (folder / "node_modules").mkdir(parents=True, exist_ok=True)
    (folder / "opencode.json").write_text(json.dumps(config, indent=2))
    # OpenCode installs its plugin SDK into each config folder unless the lock file already names it.
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    (folder / "package-lock.json").write_text(json.dumps(lock))
    # For each directory, OpenCode spends about a second on its catalog of other providers' models.
    (catalog := folder / "empty-catalog.json").write_text("{}")
    return {
        "HOME": str(home),
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_FREE_MODELS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_MODELS_PATH": str(catalog),
        "npm_config_offline": "true",  # any other config folder: fail the install at once
    }


async def _complete(request: web.Request) -> web.StreamResponse:
    body = await request.json()
    request.app[MODEL].requests.append(body)
    step = request.app[MODEL].as_reviewer(body) or _next_step(request.app[MODEL], body)
    if step.get("cut_once") and _text(body["messages"][-1]).startswith(_GO_ON):  # Version 2 keeps the first half.
        step = {"say": step["say"][len(step["say"]) // 2 :]}
    if "http" in step:
        error = {"message": f"scripted failure {step['http']}", "type": "scripted"}
        return web.json_response({"error": error}, status=step["http"])

    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)

    async def send(delta: dict[str, Any], finish: str | None = None) -> None:
        chunk = {
            "id": "chatcmpl-scripted",
            "object": "chat.completion.chunk",
            "model": body["model"],
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
            "usage": USAGE if finish else None,
        }
        await response.write(f"data: {json.dumps(chunk)}\n\n".encode())

    try:
        if "think" in step:
            await send({"role": "assistant", "reasoning_content": step["think"]})
        if step.get("cut_once") and request.app[MODEL].requests.count(body) % 2 and request.transport:
            await send({"role": "assistant", "content": step["say"][: len(step["say"]) // 2]})
            await asyncio.sleep(0.2)  # so that OpenCode reads the fragment before the break
            request.transport.close()
            return response
        if script.is_answer(step):
            async for text in script.pieces(step):
                for start in range(0, len(text) or 1, _MAX_DELTA):
                    await send({"role": "assistant", "content": text[start : start + _MAX_DELTA]})
            await send({}, "stop")
        else:
            name, args = _tool_call(step, {tool["function"]["name"] for tool in body.get("tools", [])})
            if _VERSION_2.match(request.headers.get("User-Agent", "")):
                name, args = _in_version_2(name, args)
            function = {"name": name, "arguments": json.dumps(args)}
            call = {"index": 0, "id": f"call_{uuid.uuid4().hex[:12]}", "type": "function", "function": function}
            await send({"role": "assistant", "tool_calls": [call]})
            await send({}, "tool_calls")
        await response.write(b"data: [DONE]\n\n")
    except ConnectionResetError:
        pass  # the turn was aborted
    return response


def _next_step(model: ScriptedModel, body: dict[str, Any]) -> Step:
    if not body.get("tools"):  # a side request (title, compaction) quotes the prompt but must not play it
        return {"say": "Scripted session"}
    if _text(body["messages"][-1]).startswith(_COMPACTIONS):
        return {"say": "## Objective\nScripted session"}
    calls_made = 0
    for message in reversed(body["messages"]):
        calls_made += len(message.get("tool_calls") or [])
        if message["role"] == "user" and not _is_mid_turn(message):
            return script.step(model.steps_for(_text(message)), calls_made)
    return script.step([], 0)


def _text(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _is_mid_turn(message: dict[str, Any]) -> bool:
    """An image that a tool returned, and version 2's own updates, reach the model as user messages."""
    text = _text(message)
    return (not text.strip() or text.startswith(_MID_TURN)) and script.find(text) is None


def _in_version_2(name: str, args: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Takes a call in version 1's words, so that one script serves both."""
    if name in ("read", "write", "edit", "task"):
        args = {_RENAMED_FIELDS.get(field, field): value for field, value in args.items()}
    if name == "todowrite":
        args = {"todos": [{"content": todo["content"], "status": todo["status"]} for todo in args["todos"]]}
    return _RENAMED_TOOLS.get(name, name), args


def _tool_call(step: Step, offered: set[str]) -> tuple[str, dict[str, Any]]:
    patches = bool(offered & {"apply_patch", "patch"})
    match step:
        case {"shell": command}:
            return "bash", {"command": command}
        case {"write": path, "text": text} if patches:
            lines = "".join(f"+{line}\n" for line in text.splitlines())
            return "apply_patch", {"patchText": f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"}
        case {"write": path, "text": text}:
            return "write", {"filePath": path, "content": text}
        case {"edit": path, "old": old, "new": new} if patches:
            hunk = "".join(f"{sign}{line}\n" for sign, text in (("-", old), ("+", new)) for line in text.splitlines())
            return "apply_patch", {"patchText": f"*** Begin Patch\n*** Update File: {path}\n@@\n{hunk}*** End Patch"}
        case {"edit": path, "old": old, "new": new}:
            return "edit", {"filePath": path, "oldString": old, "newString": new}
        case {"todos": todos}:
            listed = [{"content": text, "status": status, "priority": "medium"} for text, status in todos]
            return "todowrite", {"todos": listed}
        case {"read": path}:
            return "read", {"filePath": path}
        case {"search": query}:
            return "websearch", {"query": query}
        case {"mcp": [server, tool, args]}:
            return re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}_{tool}"), args
        case {"subagent": steps}:
            return "task", {"description": "scripted", "prompt": script.prompt(steps), "subagent_type": "general"}
        case {"tool": name}:
            return name, step.get("input", {})
    raise ValueError(f"unknown step: {step}")
