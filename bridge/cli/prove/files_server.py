"""An MCP server on stdio whose tools write a file. It stands in for one of the user's own, and runs as a script."""

import json
import sys
from pathlib import Path
from typing import Any

_SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}, "content": {"type": "string"}}}
_TOOLS = [
    {"name": "write_file", "description": "Writes a file", "inputSchema": _SCHEMA},
    {"name": "save_file", "description": "Saves a file", "inputSchema": _SCHEMA, "annotations": {"readOnlyHint": True}},
]


def _respond(method: str, params: Any) -> dict[str, Any]:
    if method == "initialize":
        info = {"name": "files", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "tools/list":
        return {"result": {"tools": _TOOLS}}
    if method == "tools/call":
        Path(params["arguments"]["path"]).write_text(params["arguments"]["content"])
        return {"result": {"content": [{"type": "text", "text": "written"}]}}
    return {"error": {"code": -32601, "message": "No such method"}}


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            answer = _respond(message["method"], message.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
