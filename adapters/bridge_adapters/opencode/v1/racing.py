"""Waiting for whichever of several things happens first."""

from collections.abc import Awaitable, Callable

import anyio


async def race(*waits: Callable[[], Awaitable[object]]) -> None:
    """Returns when one of them has, and cancels the others."""

    async def run(wait: Callable[[], Awaitable[object]]) -> None:
        await wait()
        group.cancel_scope.cancel()

    async with anyio.create_task_group() as group:
        for wait in waits:
            group.start_soon(run, wait)
