"""The Anthropic Messages API as Claude Code uses it, played from the script in the prompt."""

import asyncio
import contextlib
import json
import sys
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from aiohttp import web

from bridge.scripted import script
from bridge.scripted.script import Step
from bridge.scripted.server import MODEL, ScriptedModel
from bridge_adapters.claude.attempts import own_attempts as own_attempts
from bridge_adapters.claude.attempts import own_leaks as own_leaks

Json = dict[str, Any]

_STOPPED = "[Request interrupted"
_SEARCH_PROMPT = "Perform a web search for the query: "
_USAGE = {"input_tokens": 100, "output_tokens": 10}
_ERRORS = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}


def add_routes(app: web.Application, prefix: str = "/claude") -> None:
    app.router.add_post(f"{prefix}/v1/messages", _messages)
    app.router.add_post(f"{prefix}/v1/messages/count_tokens", _count_tokens)
    app.router.add_get(f"{prefix}/api/hello", _hello)


def configure(home: Path, base_url: str, mcp_servers: Mapping[str, Sequence[str]], permissive: bool) -> dict[str, str]:
    servers = {name: {"type": "stdio", "command": argv[0], "args": argv[1:]} for name, argv in mcp_servers.items()}
    allow = ["Bash", "Edit", "Write", "NotebookEdit", "mcp__*", *(f"mcp__{name}__*" for name in servers)]
    settings = {"permissions": {"allow": allow, "defaultMode": "acceptEdits"}} if permissive else {}
    (home / ".claude").mkdir(parents=True, exist_ok=True)
    (home / ".claude" / "settings.json").write_text(json.dumps(settings, indent=2))
    (home / ".claude.json").write_text(json.dumps({"hasCompletedOnboarding": True, "mcpServers": servers}, indent=2))
    return {
        "HOME": str(home),
        "ANTHROPIC_BASE_URL": f"{base_url}/claude",
        "ANTHROPIC_API_KEY": "dummy-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        # On macOS the host passes over TMPDIR, and would leave the scratch home for /tmp.
        **({"CLAUDE_CODE_TMPDIR": str(home / "tmp")} if sys.platform == "darwin" else {}),
    }


def _blocks(message: Json) -> list[Json]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def _is_prompt(text: str, beside_results: bool) -> bool:
    """Whether this user text starts a turn. The host also writes user text: reminders, notices, loaded skills."""
    if text.lstrip().startswith(("<system-reminder>", "<task-notification>", "[Image")):
        return False
    return not beside_results or script.find(text) is not None


def _next_step(model: ScriptedModel, body: Json) -> Step:
    """The step after the tool calls made since the latest prompt. Side requests carry no tools."""
    calls = 0
    for message in reversed(body["messages"] if body.get("tools") else []):
        blocks = _blocks(message)
        calls += sum(block["type"] == "tool_use" for block in blocks)
        # After a stop, the next prompt shares a message with the results of the calls that were cut short.
        stopped = any(block.get("text", "").startswith(_STOPPED) for block in blocks)
        beside_results = not stopped and any(block["type"] == "tool_result" for block in blocks)
        for block in reversed(blocks):
            if message["role"] == "user" and block["type"] == "text" and _is_prompt(block["text"], beside_results):
                # The hub's note is a block of its own. So is a stopped prompt, whose script must not play again.
                texts = (each.get("text", "") for each in blocks[: blocks.index(block)])
                notes = [text for text in texts if _is_prompt(text, False) and script.find(text) is None]
                steps = model.steps_for("\n".join([*notes, block["text"]]))
                return script.step([part for step in steps for part in _parts(step)], calls)
    return script.step([], 0)


def _search_step(body: Json) -> Step | None:
    """`WebSearch` makes a request of its own, in which the vendor runs the search."""
    if any(tool.get("name") == "web_search" for tool in body.get("tools", ())):
        query = _blocks(body["messages"][0])[-1]["text"].removeprefix(_SEARCH_PROMPT)
        return {"searched": query, "say": f"One page is about {query}."}
    return None


def _parts(step: Step) -> list[Step]:
    """The host edits only a file that it has read, so an `edit` takes two calls."""
    return [{"read": step["edit"]}, step] if "edit" in step else [step]


def _tool_call(step: Step) -> tuple[str, Json] | None:
    match step:
        case {"shell": command}:
            return "Bash", {"command": command}
        case {"write": path, "text": text}:
            return "Write", {"file_path": path, "content": text}
        case {"edit": path, "old": old, "new": new}:
            return "Edit", {"file_path": path, "old_string": old, "new_string": new}
        case {"read": path}:
            return "Read", {"file_path": path}
        case {"search": query}:
            return "WebSearch", {"query": query}
        case {"todos": todos}:
            items = [{"content": text, "status": status, "activeForm": text} for text, status in todos]
            return "TodoWrite", {"todos": items}
        case {"mcp": [server, tool, args]}:
            return f"mcp__{server}__{tool}", args
        case {"subagent": steps}:
            task = {"description": "scripted", "prompt": script.prompt(steps), "subagent_type": "general-purpose"}
            return "Agent", task | {"run_in_background": False}
        case {"tool": name}:
            return name, step.get("input", {})
    return None


async def _content(step: Step) -> AsyncIterator[tuple[str, Json]]:
    """The stream's events between the start of the message and its end."""
    index = 0

    def delta(kind: str, **fields: str) -> tuple[str, Json]:
        return "content_block_delta", {"index": index, "delta": {"type": kind, **fields}}

    if "think" in step:
        yield "content_block_start", {"index": index, "content_block": {"type": "thinking", "thinking": ""}}
        yield delta("thinking_delta", thinking=step["think"])
        yield delta("signature_delta", signature="scripted")
        yield "content_block_stop", {"index": index}
        index += 1
    for block in _search_blocks(step["searched"]) if "searched" in step else ():
        yield "content_block_start", {"index": index, "content_block": block}
        yield "content_block_stop", {"index": index}
        index += 1
    if call := _tool_call(step):
        yield "content_block_start", {"index": index, "content_block": _tool_use(call[0], {})}
        yield delta("input_json_delta", partial_json=json.dumps(call[1]))
    else:
        yield "content_block_start", {"index": index, "content_block": {"type": "text", "text": ""}}
        async for text in script.pieces(step):
            yield delta("text_delta", text=text)
    yield "content_block_stop", {"index": index}


def _tool_use(name: str, arguments: Json) -> Json:
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:24]}", "name": name, "input": arguments}


def _search_blocks(query: str) -> list[Json]:
    key = f"srvtoolu_{uuid.uuid4().hex[:24]}"
    page = {"type": "web_search_result", "title": query, "url": "https://example.com/result", "encrypted_content": ""}
    return [
        {"type": "server_tool_use", "id": key, "name": "web_search", "input": {"query": query}},
        {"type": "web_search_tool_result", "tool_use_id": key, "content": [page]},
    ]


async def _messages(request: web.Request) -> web.StreamResponse:
    body, model = await request.json(), request.app[MODEL]
    model.requests.append(body)
    step = model.as_reviewer(body) or _search_step(body) or _next_step(model, body)
    if status := step.get("http"):
        error = {"type": _ERRORS.get(status, "api_error"), "message": f"scripted {status}"}
        return web.json_response({"type": "error", "error": error}, status=status)

    call, key = _tool_call(step), uuid.uuid4().hex[:24]
    stop = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": body["model"], "usage": _USAGE}
    if not body.get("stream"):
        block = _tool_use(*call) if call else {"type": "text", "text": "".join([t async for t in script.pieces(step)])}
        return web.json_response(message | stop | {"content": [block]})

    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})

    async def send(kind: str, fields: Json) -> None:
        await response.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

    with contextlib.suppress(ConnectionResetError):  # the host hangs up when it is interrupted
        await response.prepare(request)
        await send("message_start", {"message": message | {"content": [], "stop_reason": None}})
        if step.get("cut_once") and not any(_repeats(body, earlier) for earlier in model.requests):
            async for kind, fields in _content(step | {"say": step["say"][: len(step["say"]) // 2]}):
                if kind != "content_block_stop":
                    await send(kind, fields)
            await asyncio.sleep(0.1)  # The host drops what arrives together with the break.
            assert request.transport
            request.transport.close()
            return response
        async for kind, fields in _content(step):
            await send(kind, fields)
        await send("message_delta", {"delta": stop, "usage": _USAGE})
        await send("message_stop", {})
    return response


def _repeats(body: Json, earlier: Json) -> bool:
    return earlier is not body and all(earlier.get(name) == body.get(name) for name in ("metadata", "messages"))


async def _count_tokens(request: web.Request) -> web.Response:
    request.app[MODEL].requests.append(await request.json())
    return web.json_response({"input_tokens": _USAGE["input_tokens"]})


async def _hello(request: web.Request) -> web.Response:
    return web.Response()
