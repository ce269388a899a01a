"""Telling the hub that the person is at this terminal, as a page of the panel does."""

import asyncio
import contextlib
import secrets

from bridge.cli.client import Client
from bridge.model.errors import BridgeError

_EVERY_SECONDS = 20


async def report_presence(client: Client, pressed: asyncio.Event) -> None:
    """Only keys count, since a terminal that stays attached all night is nobody."""
    page = f"terminal-{secrets.token_hex(4)}"
    while await pressed.wait():
        with contextlib.suppress(BridgeError):  # The stream of events tells of a hub that is gone.
            await client.call("PUT", "presence", {"page": page})
        await asyncio.sleep(_EVERY_SECONDS)
        pressed.clear()
