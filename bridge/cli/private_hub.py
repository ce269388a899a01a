"""The hub that a command brings up for itself when none is running."""

import asyncio
import contextlib
import os
import secrets
from collections.abc import AsyncIterator

from bridge.hub.context import Context
from bridge.hub.machine.upgrades import guarding_imports
from bridge.server.address import Address


@contextlib.asynccontextmanager
async def private_hub(for_a_turn: bool = False) -> AsyncIterator[Address]:
    token = secrets.token_urlsafe(32)
    with guarding_imports() as guard:
        context = Context.of(os.environ)
        # The sandbox's trial runs in other processes, so the hub can load meanwhile.
        trial = asyncio.get_running_loop().run_in_executor(None, lambda: for_a_turn and context.sandbox)
        from bridge.hub.hub import open_hub
        from bridge.server.app import bind, serving

        await trial
        with bind("127.0.0.1", 0) as listener:
            async with open_hub(context, lasting=False) as hub, serving(hub, listener, token):
                try:
                    yield Address(f"http://127.0.0.1:{listener.getsockname()[1]}", token)
                finally:
                    guard.is_closing = True
