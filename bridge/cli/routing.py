"""`bridge routing`, and a route in words."""

import json
import sys
from urllib.parse import quote

from bridge.cli.client import Json, connect
from bridge.cli.tables import print_table
from bridge.cli.terminal import Terminal

_ASKS = {
    "always": "Every route opens a card.",
    "unsure": "A route opens a card when the model is unsure of it.",
    "never": "No route opens a card, unless it starts a worker in ask mode.",
}


async def show(as_json: bool) -> int:
    return await _call("GET", "routing", None, as_json)


async def set_ask(when: str) -> int:
    return await _call("PATCH", "routing", {"ask": when})


async def pin(task_class: str, route: Json) -> int:
    return await _call("PUT", f"routing/pins/{quote(task_class, safe='')}", route)


async def unpin(task_class: str) -> int:
    return await _call("DELETE", f"routing/pins/{quote(task_class, safe='')}", None)


async def _call(method: str, path: str, body: Json | None, as_json: bool = False) -> int:
    async with connect() as client:
        settings = await client.call(method, path, body)
    if as_json:
        print(json.dumps(settings, indent=2))
        return 0
    Terminal(sys.stdout).line(_ASKS[settings["ask"]])
    if pins := settings["pins"]:
        print_table(("CLASS", "PINNED TO"), [(name, place_of(each)) for name, each in pins.items()])
    return 0


def place_of(route: Json) -> str:
    if route["direct"]:
        return "the session itself"
    return ", ".join(filter(None, (route["host"], route["model"], route["effort"] and f"{route['effort']} effort")))
