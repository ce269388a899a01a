"""The hub that a command brings up for itself when none is running."""

import contextlib
import os
import secrets
from collections.abc import AsyncIterator

from bridge.hub.context import Context
from bridge.hub.hub import open_hub
from bridge.hub.machine.upgrades import guarding_imports
from bridge.server.address import Address
from bridge.server.app import bind, serving


@contextlib.asynccontextmanager
async def private_hub() -> AsyncIterator[Address]:
    token = secrets.token_urlsafe(32)
    with guarding_imports() as guard, bind("127.0.0.1", 0) as listener:
        async with open_hub(Context.of(os.environ), lasting=False) as hub, serving(hub, listener, token):
            try:
                yield Address(f"http://127.0.0.1:{listener.getsockname()[1]}", token)
            finally:
                guard.is_closing = True
