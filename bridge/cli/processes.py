"""`bridge ps` and `bridge ports`."""

import json
import os
import sys
import time
from collections.abc import Mapping, Sequence
from urllib.parse import quote, urlencode

from bridge.cli.client import connect
from bridge.cli.tables import print_table
from bridge.cli.terminal import harmless, one_line
from bridge.hub.gate.started import COMMAND_MARK
from bridge.model.errors import Conflict


async def ps(name: str, output: str | None, stop: str | None, as_json: bool) -> int:
    async with connect() as client:
        path = f"sessions/{(await client.session_named(name))['id']}/processes"
        if output is not None:
            answer = await client.call("GET", f"{path}/{quote(output, safe='')}/output")
        elif stop is not None:
            answer = await client.call("POST", f"{path}/{quote(stop, safe='')}/stop", {})
        else:
            answer = await client.call("GET", path)
    if as_json:
        print(json.dumps(answer, indent=2))
    elif output is not None:
        print(harmless(answer["text"]) if sys.stdout.isatty() else answer["text"], end="")
    else:
        rows = [
            (each["id"], _clock(each["since"]), ", ".join(map(_address, each["ports"])) or "-", each["command"])
            for each in answer["processes"]
        ]
        if rows:
            print_table(("ID", "SINCE", "PORTS", "COMMAND"), rows)
        else:
            print("Nothing runs in the background.")
        if variables := answer["variables"]:
            print("Its worktree's ports:", *(harmless(f"{variable}={port}") for variable, port in variables.items()))
    return 0


def _clock(since: float) -> str:
    return time.strftime("%b %d %H:%M", time.localtime(since))


def _address(port: Mapping[str, int | None]) -> str:
    inside, local = port["port"], port["local"]
    return str(inside) if local in (inside, None) else f"{inside} at 127.0.0.1:{local}"


async def ports(folder: str, grant: Sequence[int], revoke: Sequence[int], as_json: bool) -> int:
    if grant and COMMAND_MARK in os.environ:
        raise Conflict("An agent cannot grant a port. Ask the user to run this in their own terminal.")
    async with connect() as client:
        answer = await client.call("GET", f"ports?{urlencode({'cwd': folder})}")
        if grant or revoke:
            granted = sorted({*answer["granted"], *grant} - set(revoke))
            answer = await client.call("PUT", "ports", {"cwd": folder, "granted": granted})
    listed = ", ".join(map(str, answer["granted"])) or "none"
    print(
        json.dumps(answer, indent=2)
        if as_json
        else harmless(f"Granted to {one_line(answer['project'], 200)}: {listed}")
    )
    return 0
