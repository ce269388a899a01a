"""A user's MCP server on stdio, with one tool that reads a file and one that writes one."""

import json
import sys
from pathlib import Path

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}, "content": {"type": "string"}}}
TOOLS = [
    {"name": "read_file", "description": "Reads a file", "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}},
    {"name": "write_file", "description": "Writes a file", "inputSchema": SCHEMA},
]


def call(name, arguments):
    if name == "read_file":
        return Path(arguments["path"]).read_text()
    Path(arguments["path"]).write_text(arguments["content"])
    return "written"


def respond(method, params):
    if method == "initialize":
        info = {"name": "files", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
    if method == "tools/list":
        return {"result": {"tools": TOOLS}}
    if method == "tools/call":
        return {"result": {"content": [{"type": "text", "text": call(params["name"], params["arguments"])}]}}
    return {"error": {"code": -32601, "message": "No such method"}}


if __name__ == "__main__":
    for line in sys.stdin:
        message = json.loads(line)
        if "id" in message:
            answer = respond(message["method"], message.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
