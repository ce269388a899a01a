"""Whether the hub at a link's far end is at work."""

import asyncio
import contextlib

import anyio

from bridge.machines.http import HubRequest, exchange
from bridge.machines.near_end import NearEnd
from bridge.machines.replies import printable, read_reply
from bridge.model.errors import BridgeError
from bridge.model.records import Record

_WATCH_SECONDS = 15


class _Health(Record):
    version: str


async def version_of(end: NearEnd) -> str:
    reply = await exchange(end.connect(), HubRequest("GET", "/api/health"))
    return printable(read_reply(_Health, reply).version, 40)


async def responds(end: NearEnd, seconds: float) -> bool:
    """The relay answers pings even for a hub that hangs."""
    with anyio.move_on_after(seconds), contextlib.suppress(ConnectionError, BridgeError):
        await version_of(end)
        return True
    return False


async def watch_hub(end: NearEnd) -> None:
    """One failure is let pass: a hub that is stopping takes no requests, and its stream will tell that it stopped."""
    failures = 0
    while failures < 2:
        await asyncio.sleep(_WATCH_SECONDS)
        failures = 0 if await responds(end, _WATCH_SECONDS) else failures + 1
    raise TimeoutError
