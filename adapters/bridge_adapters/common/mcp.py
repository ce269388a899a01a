"""The hub's MCP server, as JSON-RPC messages. Each adapter carries them in its host's way."""

import base64
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from bridge.model.adapter import ToolSpec
from bridge.model.calls import HUB_SERVER
from bridge.model.cards import Reply

ToolRunner = Callable[[str, dict[str, Any], Mapping[str, Any]], Awaitable[Reply]]
"""Takes a tool's name, its arguments and the request's `_meta`."""

_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_METHOD_NOT_FOUND = -32601
_INVALID_PARAMS = -32602


async def answer(
    message: Mapping[str, Any], tools: Sequence[ToolSpec], run: ToolRunner, tool_meta: Mapping[str, Any] | None = None
) -> dict[str, Any] | None:
    """The response to one message, or None for a notification. `tool_meta` is listed as each tool's `_meta`."""
    if "id" not in message or "method" not in message:
        return None
    params = message["params"] if isinstance(message.get("params"), dict) else {}
    result: dict[str, Any]
    match message["method"]:
        case "initialize":
            asked = params.get("protocolVersion")
            result = {
                "protocolVersion": asked if asked in _VERSIONS else _VERSIONS[-1],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": HUB_SERVER, "version": "1"},
            }
        case "ping":
            result = {}
        case "tools/list":
            result = {"tools": [_listed(tool, tool_meta) for tool in tools]}
        case "tools/call":
            name, arguments, meta = params.get("name"), params.get("arguments") or {}, params.get("_meta") or {}
            if not (isinstance(name, str) and isinstance(arguments, dict) and isinstance(meta, dict)):
                return _error(message, _INVALID_PARAMS, "A call needs a name, and an object of arguments.")
            reply = await run(name, arguments, meta)
            images = (base64.b64encode(image).decode() for image in reply.images)
            pictures = [{"type": "image", "mimeType": "image/png", "data": data} for data in images]
            result = {"content": [{"type": "text", "text": reply.text}, *pictures], "isError": not reply.accepted}
        case method:
            return _error(message, _METHOD_NOT_FOUND, f"No method {method}")
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}


def _listed(tool: ToolSpec, meta: Mapping[str, Any] | None) -> dict[str, Any]:
    listed = {"name": tool.name, "description": tool.description, "inputSchema": dict(tool.input_schema)}
    return listed | {"_meta": dict(meta)} if meta else listed


def _error(message: Mapping[str, Any], code: int, text: str) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": message["id"], "error": {"code": code, "message": text}}
