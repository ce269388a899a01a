"""One line that tells a person what a call is."""

import os
from collections.abc import Mapping
from typing import Any

from bridge.model import calls
from bridge.policy.network.addresses import authority

_LENGTH = 300
_TELLING_FIELDS = (
    "description",
    "command",
    "pattern",
    "query",
    "skill",
    "name",
    "subject",
    "path",
    "url",
    "action",
    "prompt",
)
_HUB_FIELDS = {
    "remember": ("text",),
    "forget": ("id", "text"),
    "route": ("class", "summary"),
    "style_propose": ("reason",),
    "browser": ("action", "url", "ref", "selector", "text", "path"),
    "peer_ask": ("peer", "text"),
}


def title_of(call: calls.Call, workspace: str) -> str:
    match call.action:
        case calls.Shell(command=title):
            pass
        case calls.Fetch(query=query, urls=urls) if query or urls:
            title = ", ".join(filter(None, [query, *(url or "a page of unknown address" for url in urls)]))
        case calls.Edit(paths=paths) | calls.Read(paths=paths):
            names = ", ".join(path.removeprefix(workspace + os.sep) for path in paths)
            title = f"{call.input['pattern']} in {names}" if "pattern" in call.input else names
        case calls.Connect(host=host, port=port, sends=sends):
            title = f"{'Send to' if sends else 'Connect to'} {authority(host, port)}"
        case calls.Mcp(server=server, tool=tool):
            title = f"{server}: {tool} {title_of_input(call.input)}".strip()
        case calls.HubTool(name=name) as tool if name in _HUB_FIELDS:
            title = ": ".join(filter(None, (" ".join(tool.text(each)[:_LENGTH].split()) for each in _HUB_FIELDS[name])))
        case _:
            title = title_of_input(call.input)
    return title if len(title) <= _LENGTH else title[: _LENGTH - 1] + "…"


def title_of_input(arguments: Mapping[str, Any]) -> str:
    values = (arguments.get(name) for name in _TELLING_FIELDS)
    return next((value[:_LENGTH] for value in values if isinstance(value, str)), "")
