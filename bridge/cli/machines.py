"""Adding, listing and removing machines."""

import json
import os
import sys
import time
from urllib.parse import quote

from bridge.cli.client import Json, connect
from bridge.cli.hints import runnable
from bridge.cli.tables import print_table
from bridge.cli.terminal import Terminal
from bridge.hub.gate.started import COMMAND_MARK
from bridge.model.errors import Conflict, InvalidInput


def _refuse_agents() -> None:
    if COMMAND_MARK in os.environ:
        raise Conflict("An agent cannot see or manage machines. Ask the user to run this in their own terminal.")


def _path(name: str) -> str:
    if not name.strip("."):
        raise InvalidInput("Give a machine's name. `bridge machines list` lists them.")
    return f"machines/{quote(name, safe='')}"


def _say(text: str) -> None:
    Terminal(sys.stdout).line(runnable(text))


def _active(machine: Json) -> int:
    return sum(not each["archived"] for each in machine["sessions"])


def _describe(machine: Json) -> None:
    since = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(machine["since"]))
    _say(f"{machine['name']} ({machine['target']}): {machine['state']} since {since}")
    if machine["version"]:
        counts = f"sessions: {_active(machine)}, cards: {len(machine['cards'])}"
        delay = f"{machine['round_trip'] * 1000:.0f} ms away" if machine["round_trip"] else "as last known"
        _say(f"  bridge {machine['version']}, {counts}, {delay}")
    for note in _notes(machine):
        _say(f"  {note}")


def _notes(machine: Json) -> list[str]:
    problem, mismatch = machine["problem"] or "", machine["mismatch"] or ""
    return [note for note in (problem, "" if mismatch in problem else mismatch) if note]


async def add(machine: Json, as_json: bool) -> int:
    _refuse_agents()
    async with connect() as client:
        added = await client.call("POST", "machines", machine)
    if as_json:
        print(json.dumps(added))
    else:
        _describe(added)
    return 0


async def list_machines(as_json: bool) -> int:
    _refuse_agents()
    async with connect() as client:
        listed = await client.call("GET", "machines?wait=true")
    if as_json:
        print(json.dumps(listed))
    elif machines := listed["machines"]:
        rows = [
            (m["name"], m["state"], m["version"] or "-", str(_active(m)), str(len(m["cards"])), m["target"])
            for m in machines
        ]
        print_table(("NAME", "LINK", "VERSION", "SESSIONS", "CARDS", "TARGET"), rows)
        for machine in machines:
            for note in _notes(machine):
                _say(f"{machine['name']}: {note}")
    else:
        _say("There are no machines. Add one with `bridge machines add NAME SSH_TARGET`.")
    return 0


async def status(name: str | None, as_json: bool) -> int:
    _refuse_agents()
    async with connect() as client:
        answer = await client.call("GET", f"{'machines' if name is None else _path(name)}?wait=true")
    machines = answer["machines"] if name is None else [answer]
    if as_json:
        print(json.dumps(answer))
    elif not machines:
        _say("There are no machines. Add one with `bridge machines add NAME SSH_TARGET`.")
    else:
        for machine in machines:
            _describe(machine)
    return int(any(machine["state"] != "up" for machine in machines))


async def connect_now(name: str) -> int:
    _refuse_agents()
    async with connect() as client:
        machine = await client.call("POST", f"{_path(name)}/connect")
    _describe(machine)
    return int(machine["state"] != "up")


async def remove(name: str) -> int:
    _refuse_agents()
    async with connect() as client:
        await client.call("DELETE", _path(name))
    _say(f"Removed {name}. The hub there, and its work, go on.")
    return 0
