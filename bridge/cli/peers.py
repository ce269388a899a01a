"""`bridge peers`."""

import asyncio
import json
from urllib.parse import quote

from bridge.cli.client import Json, connect
from bridge.cli.tables import print_table
from bridge.cli.terminal import one_line

_NONE = "There are no peers. Name one in config.toml, as [peers.NAME] with its `url`."


async def list_peers(as_json: bool) -> int:
    async with connect() as client:
        listed = await client.call("GET", "peers")
    peers = listed["peers"]
    if as_json:
        print(json.dumps(listed, indent=2))
    elif peers:
        rows = [
            (p["name"], p["url"], "yes" if p["read_only"] else "no", one_line(p["description"], 300)) for p in peers
        ]
        print_table(("PEER", "URL", "READ-ONLY", "FOR"), rows)
        for peer in (each for each in peers if each["problem"]):
            print(f"{peer['name']}: {peer['problem']}")
    else:
        print(_NONE)
    return 0


async def check_peers(name: str | None, as_json: bool) -> int:
    async with connect() as client:
        names = [name] if name else [each["name"] for each in (await client.call("GET", "peers"))["peers"]]
        checks = await asyncio.gather(*(client.call("POST", f"peers/{quote(n, safe='')}/check", {}) for n in names))
    print(json.dumps({"checks": checks}, indent=2) if as_json else "\n".join(map(_described, checks)) or _NONE)
    return int(any(each["problem"] for each in checks))


def _described(check: Json) -> str:
    if not (profile := check["profile"]):
        return f"{check['peer']}: {one_line(check['problem'], 1000)}"
    lines = [
        f"{check['peer']}: ready. It calls itself {profile['name']} {profile['version']}. {profile['description']}",
        *(f"{skill['name']}: {skill['description']}" for skill in profile["skills"]),
    ]
    return "\n  ".join(one_line(line, 1000) for line in lines)
