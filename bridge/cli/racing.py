"""Running a few things side by side in a task group, so that none outlives the call.

The groups are asyncio's, which cancel a task once. Under anyio's, each later wait would be cancelled too, and these
tasks wait while they clean up: prompt_toolkit restores the terminal, and a proof ends its hosts.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Coroutine, Iterable
from typing import Any, TypeVar

Result = TypeVar("Result")


async def first_of(*works: Coroutine[Any, Any, object]) -> None:
    """Waits until one is done, and cancels the others."""
    async with _task_group() as group:
        tasks = [group.create_task(work) for work in works]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()


async def all_of(works: Iterable[Coroutine[Any, Any, Result]]) -> list[Result]:
    async with _task_group() as group:
        tasks = [group.create_task(work) for work in works]
    return [task.result() for task in tasks]


@contextlib.asynccontextmanager
async def _task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """The first failure ends the other tasks, and is raised as itself so that the person gets its message."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
