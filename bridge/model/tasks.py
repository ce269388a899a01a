"""How a long-lived object, such as a session, a host or a chat channel, owns the tasks that it starts.

The tasks run under anyio's cancellation, which differs from asyncio's: once a task is cancelled, each further `await`
in it is cancelled too. Cleanup that must wait for something goes inside `with anyio.CancelScope(shield=True)`.
"""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

import anyio
from anyio.abc import TaskGroup

log = logging.getLogger(__name__)


class Job:
    """A handle on one task of a `TaskScope`."""

    def __init__(self, work: Coroutine[Any, Any, object]) -> None:
        self._work = work
        self._scope: anyio.CancelScope | None = None
        self._cancelled = False
        self._ended = asyncio.Event()
        self._task: asyncio.Task[object] | None = None
        self._error: Exception | None = None

    @property
    def done(self) -> bool:
        return self._ended.is_set()

    def cancel(self) -> None:
        """A job that has not begun still runs up to its first wait, so its `finally` clauses are never skipped."""
        self._cancelled = True
        if self._scope:
            self._scope.cancel()

    async def wait(self) -> None:
        """Returns when the job has ended, in whatever way. Cancelling the waiter leaves the job running."""
        await self._ended.wait()

    async def join(self) -> None:
        """Waits as `wait` does, and then raises the error with which the job failed, if it did."""
        await self.wait()
        if self._error:
            raise self._error

    async def _run(self) -> None:
        self._task = asyncio.current_task()
        try:
            with anyio.CancelScope() as self._scope:
                if self._cancelled:
                    self._scope.cancel()
                await self._work
        except asyncio.CancelledError:
            pass  # The job awaited a cancelled future. If that got out, the group would cancel every other job.
        except Exception as error:
            self._error = error
            log.exception("The task %s failed", getattr(self._work, "__qualname__", self._work))
        finally:
            self._ended.set()


class TaskScope:
    """A task group whose life is an object's and not a block's. A job that fails is logged, and the others go on."""

    def __init__(self) -> None:
        self._jobs: list[Job] = []
        self._unstarted: list[Job] = []
        self._starter: asyncio.Task[None] | None = None
        self._group: TaskGroup | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._closed = False

    def spawn(self, work: Coroutine[Any, Any, object]) -> Job:
        """Starts `work` soon. Once the scope is closed, `work` never runs and the job is done at once."""
        job = Job(work)
        if self._closed:
            work.close()
            job._ended.set()
            return job
        self._jobs.append(job)
        self._unstarted.append(job)
        if asyncio.current_task() or not self._group:
            self._start()
        else:
            # Where sniffio is installed, anyio finds no event loop in a plain callback, such as a server's.
            self._starter = asyncio.create_task(self._start_from_a_task())
        return job

    def _start(self) -> None:
        while self._group and self._unstarted:
            self._group.start_soon(self._run, self._unstarted.pop(0))
        if self._unstarted and self._keeper is None:
            self._keeper = asyncio.create_task(self._keep())

    async def _start_from_a_task(self) -> None:
        self._start()

    async def wait(self) -> None:
        """Returns when no job is left, apart from the caller's own."""
        while others := self._others():
            await others[0].wait()

    async def close(self) -> None:
        """Cancels the jobs and waits for them. A job may close its own scope, and then runs on to its end."""
        self._closed = True
        for job in self._others():
            job.cancel()
        with anyio.CancelScope(shield=True):
            await self.wait()

    def _others(self) -> list[Job]:
        return [job for job in self._jobs if job._task is not asyncio.current_task()]

    async def _keep(self) -> None:
        """A group must be entered and left by one task, so it gets a task of its own for as long as it has jobs."""
        try:
            async with anyio.create_task_group() as self._group:
                self._start()
        finally:
            self._group = self._keeper = None

    async def _run(self, job: Job) -> None:
        try:
            await job._run()
        finally:
            self._jobs.remove(job)


async def cancel_once(work: Coroutine[Any, Any, None]) -> None:
    """Runs plain asyncio code from a job. It is cancelled only once, so its cleanup can wait without a shield."""
    task = asyncio.create_task(work)
    try:
        await asyncio.wait([task])
    finally:
        if task.cancel():
            with anyio.CancelScope(shield=True):
                await asyncio.wait([task])
    task.result()
