"""`bridge devices`."""

import json
import sys

from bridge.cli.client import Client, Json, connect
from bridge.cli.tables import print_table
from bridge.cli.terminal import Terminal, one_line
from bridge.model import jsontext
from bridge.model.errors import BridgeError, Conflict, InvalidInput, NotFound

_NONE = "No device gets push messages. Open the panel on one, and turn them on in Settings."


async def list_devices(as_json: bool) -> int:
    async with connect() as client:
        status = await client.call("GET", "devices")
    rows = [
        (each["id"], one_line(each["name"], 40), each["service"], each["problem"] or _hears(each))
        for each in status["devices"]
    ]
    if as_json:
        print(json.dumps(status, indent=2))
    elif rows:
        print_table(("ID", "NAME", "SERVICE", "STATE"), rows)
    else:
        print(_NONE)
    return 0


def _hears(device: Json) -> str:
    return "ready" if device["finished"] else "ready, for what needs you"


async def add(subscription: str, name: str | None) -> int:
    try:
        body = jsontext.loads(subscription.removeprefix("\ufeff"))
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise InvalidInput("Give the subscription as a JSON object with `endpoint` and `keys`.")
    async with connect() as client:
        print((await client.call("POST", "devices", body | ({"name": name} if name else {})))["id"])
    return 0


async def change(typed: str, body: Json) -> int:
    async with connect() as client:
        device = await client.call("PATCH", f"devices/{(await _named(client, typed))['id']}", body)
    Terminal(sys.stdout).line(f"{device['name']}: {device['problem'] or _hears(device)}")
    return 0


async def send_test(typed: str | None) -> int:
    failed = False
    async with connect() as client:
        devices = (await client.call("GET", "devices"))["devices"] if typed is None else [await _named(client, typed)]
        if not devices:
            raise Conflict(_NONE)
        for device in devices:
            try:
                await client.call("POST", f"devices/{device['id']}/test")
                Terminal(sys.stdout).line(f"{device['name']}: {device['service']} took the message.")
            except BridgeError as error:
                failed = True
                Terminal(sys.stderr).line(f"{device['name']}: {error}")
    return int(failed)


async def remove(typed: str) -> int:
    async with connect() as client:
        device = await client.call("DELETE", f"devices/{(await _named(client, typed))['id']}")
    Terminal(sys.stdout).line(f"Removed {device['name']}.")
    return 0


async def _named(client: Client, typed: str) -> Json:
    devices: list[Json] = (await client.call("GET", "devices"))["devices"]
    found = [each for each in devices if each["name"].casefold() == typed.casefold()]
    found = found or [each for each in devices if typed and each["id"].startswith(typed)]
    if len(found) > 1:
        raise InvalidInput(f"{typed} could be any of {', '.join(each['id'] for each in found)}.")
    if not found:
        raise NotFound(f"There is no device {typed}. `bridge devices list` names them.")
    return found[0]
