"""Codex's side of the scripted model: the OpenAI Responses API, streaming.

The configured model calls its tools directly. Every newer model in Codex's catalogue is "code mode only": it calls
them from JavaScript inside one `exec` tool. Both are played, so a session may pick any model.

Spawning a subagent does not block, so a "subagent" step costs one more request, which waits for the child. So does a
script that outlasts its `exec` call. A "tool" step names a namespaced tool as `namespace.name`.
"""

import contextlib
import json
import re
import shlex
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from aiohttp import web

from bridge.scripted import script
from bridge.scripted.script import Step
from bridge.scripted.server import MODEL, ScriptedModel
from bridge_adapters.codex.attempts import own_attempts as own_attempts
from bridge_adapters.codex.attempts import own_leaks as own_leaks

Item = dict[str, Any]

DIRECT_MODEL = "gpt-5.5"
_ALLOWED = ("touch", "rm", "mv", "cp", "mkdir", "tee", "sed", "echo", "git", "python3")
_USAGE = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
_SCRIPTABLE = {"shell", "read", "write", "edit", "todos", "mcp", "search"}
_LONG_WAIT_MS = 3_600_000


def add_routes(app: web.Application) -> None:
    app.router.add_post("/codex/v1/responses", _responses)


def configure(home: Path, base_url: str, mcp_servers: Mapping[str, Sequence[str]], permissive: bool) -> dict[str, str]:
    lines = [f'model = "{DIRECT_MODEL}"', 'model_provider = "stub"']
    # With plugins on, Codex fetches its marketplace at each start.
    lines += ["[features]", "plugins = false"]
    lines += ["[model_providers.stub]", 'name = "stub"', f'base_url = "{base_url}/codex/v1"']
    lines += ['wire_api = "responses"', 'env_key = "STUB_API_KEY"', "request_max_retries = 0", "stream_max_retries = 1"]
    return {"CODEX_HOME": str(write_settings(home, lines, mcp_servers, permissive)), "STUB_API_KEY": "dummy"}


def write_settings(
    home: Path, provider: Sequence[str], mcp_servers: Mapping[str, Sequence[str]], permissive: bool
) -> Path:
    """Returns Codex's folder. `provider` holds the lines of config.toml that say where the model is."""
    codex_home = home / ".codex"
    (codex_home / "rules").mkdir(parents=True, exist_ok=True)
    lines = ["check_for_update_on_startup = false"]
    if permissive:
        lines += ['approval_policy = "never"', 'sandbox_mode = "danger-full-access"']
        rules = (f'prefix_rule(pattern=["{program}"], decision="allow")\n' for program in _ALLOWED)
        # Not default.rules: Codex's first start strips broad rules (rm, git, python3) from that file.
        (codex_home / "rules" / "user.rules").write_text("".join(rules))
    lines += [*provider, "[analytics]", "enabled = false"]
    for name, (command, *args) in mcp_servers.items():
        lines += [f"[mcp_servers.{json.dumps(name)}]", f"command = {json.dumps(command)}"]
        lines += [f"args = {json.dumps(args)}", 'omit_tools_from = ["deferred"]']
        if permissive:
            lines.append('default_tools_approval_mode = "approve"')
    (codex_home / "config.toml").write_text("\n".join(lines) + "\n")
    return codex_home


async def _responses(request: web.Request) -> web.StreamResponse:
    body = await request.json()
    model = request.app[MODEL]
    step = model.as_reviewer(body) or _next_step(body["input"], model)
    cut = bool(step.get("cut_once")) and all(each.get("input") != body["input"] for each in model.requests)
    model.requests.append(body)
    if "http" in step:
        return web.json_response({"error": {"message": "scripted failure", "type": "scripted"}}, status=step["http"])
    if "search" in step and any(tool["type"] == "web_search" for tool in body.get("tools") or ()):
        step = {**step, "hosted": True}
    if "subagent" in step and body.get("tools") is None and not _offers(body["input"], "collaboration"):
        # An older model in code mode has the direct models' tools for subagents, inside its script.
        spawn = f"await tools.multi_agent_v1__spawn_agent({json.dumps({'message': script.prompt(step['subagent'])})})"
        wait = f"tools.multi_agent_v1__wait_agent({{targets: [({spawn}).agent_id], timeout_ms: {_LONG_WAIT_MS}}})"
        step = {"tool": "exec", "input": f"text(await {wait})"}
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    with contextlib.suppress(ConnectionError):  # an interrupted turn hangs up
        await response.prepare(request)
        async for event in _events(step, code_mode=body.get("tools") is None, cut=cut):
            await response.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
    return response


def _offers(items: list[Item], namespace: str) -> bool:
    return any(tool.get("name") == namespace for item in items for tool in item.get("tools", ()))


def _next_step(items: list[Item], model: ScriptedModel) -> Step:
    """The step due now: the latest prompt's script, less the calls made since that prompt."""
    if items[-1].get("type") == "compaction_trigger":  # OpenAI is asked for one when the model changes.
        return {"compact": True}
    prompt, played = "", 0
    wait: Step | None = None
    for item in items:
        kind = item.get("type")
        if item.get("role") == "user" or kind == "agent_message":
            if script.find(content := json.dumps(item["content"])) is not None or _is_prompt(item):
                prompt, played, wait = content, 0, None
        elif kind in ("function_call", "custom_tool_call"):
            played, wait = played + (not item["call_id"].startswith("wait_")), None
        elif kind in ("web_search_call", "tool_search_call"):
            played += 1
        elif kind in ("function_call_output", "custom_tool_call_output"):
            if item.get("call_id", "").startswith("subagent_"):
                wait = {"wait": item["output"]}
            elif cell := re.search(r"Script running with cell ID (\w+)", json.dumps(item["output"])):
                wait = {"wait": None, "cell": cell[1]}
    return wait or script.step(model.steps_for(prompt), played)


def _is_prompt(item: Item) -> bool:
    """Codex adds user messages of its own (environment, subagent notices), each opening with a tag."""
    return item.get("role") == "user" and not item["content"][-1].get("text", "").startswith("<")


async def _events(step: Step, code_mode: bool, cut: bool) -> AsyncIterator[Item]:
    uid = uuid.uuid4().hex
    yield {"type": "response.created", "response": {"id": f"resp_{uid}"}}
    item: Item
    completed: Item = {"id": f"resp_{uid}", "usage": _USAGE}
    if thought := step.get("think"):
        item = {"type": "reasoning", "id": f"rs_{uid}", "summary": []}
        part = {"item_id": item["id"], "summary_index": 0}
        yield {"type": "response.output_item.added", "item": item}
        yield {"type": "response.reasoning_summary_part.added", **part}
        yield {"type": "response.reasoning_summary_text.delta", **part, "delta": thought}
        yield {"type": "response.reasoning_summary_text.done", **part, "text": thought}
        summary = [{"type": "summary_text", "text": thought}]
        yield {"type": "response.output_item.done", "item": {**item, "summary": summary}}
    if step.get("hosted"):
        # The provider runs this search within the response, and the model then has to be asked for its next step.
        action = {"type": "search", "query": step["search"]}
        item = {"type": "web_search_call", "id": f"ws_{uid}", "status": "completed", "action": action}
        yield {"type": "response.output_item.added", "item": item}
        completed["end_turn"] = False
    elif "compact" in step:
        item = {"type": "compaction", "encrypted_content": uid}
    elif script.is_answer(step):
        item = {"type": "message", "id": f"msg_{uid}", "role": "assistant", "content": []}
        yield {"type": "response.output_item.added", "item": item}
        if cut:
            half = step["say"][: len(step["say"]) // 2]
            yield {"type": "response.output_text.delta", "item_id": item["id"], "delta": half}
            return
        text = ""
        async for delta in script.pieces(step):
            text += delta
            yield {"type": "response.output_text.delta", "item_id": item["id"], "delta": delta}
        item = {**item, "content": [{"type": "output_text", "text": text}]}
    else:
        prefix = next((kind for kind in ("subagent", "wait") if kind in step), "call")
        item = {**_call(step, code_mode), "call_id": f"{prefix}_{uid}"}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": completed}


def _call(step: Step, code_mode: bool) -> Item:
    name, args = _tool(step, code_mode)
    if code_mode and step.keys() & _SCRIPTABLE:
        name, args = "exec", f"text(await tools.{name.replace('.', '__')}({json.dumps(args)}))"
    namespace, _, name = name.rpartition(".")
    call = {"name": name, "namespace": namespace} if namespace else {"name": name}
    if name == "tool_search":
        return {"type": "tool_search_call", "execution": "client", "arguments": args}
    if isinstance(args, str):
        return {"type": "custom_tool_call", **call, "input": args}
    return {"type": "function_call", **call, "arguments": json.dumps(args)}


def _tool(step: Step, code_mode: bool) -> tuple[str, Item | str]:
    """The tool as `name` or `namespace.name`, and its input: a string for a freeform tool."""
    match step:
        case {"shell": command}:
            return "exec_command", {"cmd": command}
        case {"read": path}:
            return "exec_command", {"cmd": f"cat {shlex.quote(path)}"}
        case {"write": path, "text": text}:
            return _patch(f"*** Add File: {path}\n{_marked('+', text)}")
        case {"edit": path, "old": old, "new": new}:
            return _patch(f"*** Update File: {path}\n@@\n{_marked('-', old)}{_marked('+', new)}")
        case {"search": query}:
            return "web.run", {"search_query": [{"q": query}]}
        case {"todos": todos}:
            return "update_plan", {"plan": [{"step": text, "status": status} for text, status in todos]}
        case {"mcp": [server, tool, args]}:
            return ".".join(re.sub(r"\W", "_", part) for part in (f"mcp__{server}", tool)), args
        case {"subagent": steps} if code_mode:
            task = {"task_name": f"t{uuid.uuid4().hex[:8]}", "fork_turns": "none"}
            return "collaboration.spawn_agent", {"message": script.prompt(steps), **task}
        case {"subagent": steps}:
            return "multi_agent_v1.spawn_agent", {"message": script.prompt(steps)}
        case {"cell": cell}:
            return "wait", {"cell_id": cell}
        case {"wait": _} if code_mode:
            return "collaboration.wait_agent", {"timeout_ms": _LONG_WAIT_MS}
        case {"wait": spawned}:
            targets = re.findall(r'"agent_id":"([^"]+)"', spawned)
            return "multi_agent_v1.wait_agent", {"targets": targets, "timeout_ms": _LONG_WAIT_MS}
    return step["tool"], step["input"]


def _patch(body: str) -> tuple[str, str]:
    return "apply_patch", f"*** Begin Patch\n{body}*** End Patch\n"


def _marked(mark: str, text: str) -> str:
    return "".join(f"{mark}{line}\n" for line in text.splitlines())
