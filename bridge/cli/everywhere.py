"""What the lists show of other machines, beside this one's sessions and cards."""

import asyncio
import contextlib
import os
import time
from collections.abc import Sequence

from bridge.cli.client import Client, Json
from bridge.cli.machine_choice import chosen_machine
from bridge.hub.settings.data_folder import DataFolder
from bridge.model.errors import Conflict, NotFound

_WAIT_SECONDS = 8


async def other_machines(local: Client) -> list[Json]:
    """Each with its sessions and cards as they were last known. One that is slow to answer holds no list up."""
    chosen = chosen_machine()
    if not (chosen or DataFolder.locate(os.environ).machines.exists()):
        return []
    from bridge.hub.gate.started import COMMAND_MARK

    if COMMAND_MARK in os.environ:
        if chosen:
            raise Conflict("An agent cannot use another machine. Ask the user to run this in their own terminal.")
        return []
    path, found = f"machines/{chosen}" if chosen else "machines", None
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_WAIT_SECONDS):
            found = await _asked(local, f"{path}?wait=true", chosen)
    found = found or await _asked(local, path, chosen)
    return [found] if chosen else list(found["machines"])


async def _asked(local: Client, path: str, chosen: str | None) -> Json:
    try:
        return await local.call("GET", path)
    except NotFound:
        if chosen:
            raise NotFound(f"There is no machine {chosen}. `bridge machines list` has their names.") from None
        return {"machines": []}  # The running hub is older than this program.


def tell_of_links(client: Client, machines: Sequence[Json]) -> None:
    for each in machines:
        if each["state"] == "connecting":
            client.tell(f"{each['name']} has not answered yet.")
        elif each["state"] == "down":
            since = time.strftime("%b %d %H:%M", time.localtime(each["since"]))
            client.tell(f"The link to {each['name']} has been down since {since}. {each['problem']}")
        elif each["mismatch"]:
            client.tell(each["mismatch"])
