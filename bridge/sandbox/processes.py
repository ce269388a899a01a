"""Starting child processes, and ending them with everything that they started.

Commands outlive their host and lose their parent, so the hub marks them with an environment variable whose value
nobody else uses. Only processes that carry such a mark, and their descendants, are ever ended.
"""

import asyncio
import contextlib
import re
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import anyio
import psutil

from bridge.model.errors import HostError, Problem
from bridge.model.tasks import Job, TaskScope
from bridge.sandbox.process_table import UNREADABLE, ProcessRow, process_table

RUN_MARK = "BRIDGE_RUN"
CHILD_MARK = "BRIDGE_CHILD"
_GRACE_SECONDS = 1.0
_KILL_SECONDS = 3.0
_STDERR_KEPT = 4000
_ENDERS = ThreadPoolExecutor(128, "ending")
"""Ending is mostly waiting. In asyncio's few threads, sessions that close together would queue."""
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def every_process() -> Iterator[psutil.Process]:
    """`psutil.process_iter` keeps its objects, and one whose id was reused since counts as gone and takes no signal."""
    for pid in psutil.pids():
        with contextlib.suppress(*UNREADABLE):
            yield psutil.Process(pid)


def end_marked(name: str, wanted: Callable[[str], bool], roots: Iterable[int] = ()) -> None:
    """Ends each process whose variable `name` has a wanted value, and `roots`, with their descendants. Blocks."""
    first = set(roots)

    def find() -> list[psutil.Process]:
        nonlocal first
        known, first = first, set()
        return _with_descendants(name, wanted, known)

    end_found(find)


async def ending_marked(name: str, wanted: Callable[[str], bool], roots: Iterable[int] = ()) -> None:
    """`end_marked`, for the event loop."""
    await asyncio.get_running_loop().run_in_executor(_ENDERS, end_marked, name, wanted, roots)


async def descendants(pid: int) -> list[psutil.Process]:
    found = await asyncio.get_running_loop().run_in_executor(_ENDERS, _with_descendants, "", lambda _: False, {pid})
    return [each for each in found if each.pid != pid]


def _end_unmarked(roots: Collection[int]) -> None:
    """Nothing tells a child that is forked as its parent ends, so each process is stopped before the next look."""
    stopped: dict[int, psutil.Process] = {}
    while new := [
        each for each in _with_descendants("", lambda _: False, {*roots, *stopped}) if each.pid not in stopped
    ]:
        _signal(new, psutil.Process.suspend)
        _wait_while(_is_moving, _GRACE_SECONDS, new)
        stopped |= {each.pid: each for each in new}
    _signal(list(stopped.values()), psutil.Process.terminate)
    _signal(list(stopped.values()), psutil.Process.resume)
    end_marked("", lambda _: False, stopped)


def _is_moving(process: psutil.Process) -> bool:
    with contextlib.suppress(*UNREADABLE):
        return process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
    return False


def end_found(find: Callable[[], list[psutil.Process]]) -> bool:
    """Ends what `find` gives, until it gives no more. False if that never came about. Blocks."""
    doomed = find()
    _signal(doomed, psutil.Process.terminate)
    doomed = _wait_while(is_alive, _GRACE_SECONDS, doomed)
    # Look again: a process can fork between being found and being ended.
    for _ in range(10):
        left = {process.pid for process in doomed if is_alive(process)}
        doomed = [*find(), *(_with_descendants("", lambda _: False, left) if left else ())]
        if not doomed:
            return True
        _signal(doomed, psutil.Process.kill)
        time.sleep(0.01)
    return False


def _wait_while(
    holds: Callable[[psutil.Process], bool], seconds: float, processes: list[psutil.Process]
) -> list[psutil.Process]:
    deadline = time.monotonic() + seconds
    while (processes := list(filter(holds, processes))) and time.monotonic() < deadline:
        time.sleep(0.01)
    return processes


def cut_loose(names: Collection[str]) -> None:
    """Kills the scripts whose first argument is one of these. What they started thus leaves its host. Blocks."""
    scripts = []
    for process in every_process():
        with contextlib.suppress(*UNREADABLE):
            scripts += [process] if any(word in names for word in process.cmdline()[2:4]) else []
    _signal(scripts, psutil.Process.suspend)  # None may act on the end of another.
    _signal(scripts, psutil.Process.kill)
    _wait_while(is_alive, _KILL_SECONDS, scripts)  # Until a script is gone, what it started is still its host's.


def any_marked(name: str, wanted: Callable[[str], bool]) -> bool:
    return bool(_with_descendants(name, wanted, set()))


def marked(name: str, wanted: Callable[[str], bool]) -> list[psutil.Process]:
    return _with_descendants(name, wanted, set())


def _with_descendants(name: str, wanted: Callable[[str], bool], roots: set[int]) -> list[psutil.Process]:
    children: dict[int, list[ProcessRow]] = {}
    found: dict[int, ProcessRow] = {}
    for row in process_table():
        children.setdefault(row.parent, []).append(row)
        if row.pid in roots or any(map(wanted, row.marks(name))):
            found[row.pid] = row
    unvisited = list(found)
    while unvisited:
        for child in children.pop(unvisited.pop(), []):
            found[child.pid] = child
            unvisited.append(child.pid)
    return [process for row in found.values() if (process := row.process()) and is_alive(process)]


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _signal(processes: list[psutil.Process], send: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            send(process)


async def start_process(*argv: str, env: Mapping[str, str], **options: Any) -> asyncio.subprocess.Process:
    """Takes asyncio's options. Cancelled halfway, asyncio would kill the process alone, and wait for its children."""
    started: list[asyncio.subprocess.Process] = []
    errors: list[Exception] = []

    async def start() -> None:
        try:
            started.append(await asyncio.create_subprocess_exec(*argv, env=env, **options))
        except Exception as error:
            errors.append(error)

    starting = TaskScope().spawn(start())
    try:
        await starting.wait()
    except asyncio.CancelledError:
        with anyio.CancelScope(shield=True):
            await starting.wait()
            roots = [each.pid for each in started if each.returncode is None]
            await asyncio.to_thread(_end_unmarked, roots)
        raise
    if errors:
        raise errors[0]
    return started[0]


class Child:
    """A host process with its three pipes. Its stderr is drained, and the end of it kept for error messages."""

    def __init__(self, process: asyncio.subprocess.Process, mark: str) -> None:
        assert process.stdin and process.stdout and process.stderr  # noqa: PT018
        self.process = process
        self.stdin = process.stdin
        self.stdout = process.stdout
        self._mark = mark
        self._stderr = b""
        self._tasks = TaskScope()
        self._draining = self._tasks.spawn(self._drain(process.stderr))
        self._ending: Job | None = None

    @classmethod
    async def start(cls, argv: Sequence[str], env: Mapping[str, str], cwd: Path) -> "Child":
        mark, pipe = uuid.uuid4().hex, asyncio.subprocess.PIPE
        try:
            # A session of its own keeps the terminal's Ctrl-C for the hub, which then stops the host in order.
            process = await start_process(
                *argv,
                env={**env, CHILD_MARK: mark},
                cwd=cwd,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
            )
        except OSError as error:
            raise HostError(Problem.HOST_FAILED, f"Could not start {argv[0]}: {error}") from error
        return cls(process, mark)

    async def _drain(self, stderr: asyncio.StreamReader) -> None:
        while chunk := await stderr.read(1 << 16):
            self._stderr = (self._stderr + chunk)[-_STDERR_KEPT:]

    async def exit_report(self) -> str:
        """For a process whose output has ended: its exit status and last words."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(1):
                await self._draining.wait()
                await self.process.wait()
        code = self.process.returncode
        how = "stopped answering" if code is None else f"got signal {-code}" if code < 0 else f"exited with {code}"
        words = _COLOUR.sub("", self._stderr.decode(errors="replace")).strip()
        return f"The process {how}: {words}" if words else f"The process {how}."

    async def end(self) -> None:
        """Ends the process and all that it started, even if the caller is cancelled meanwhile."""
        self._ending = self._ending or self._tasks.spawn(self._end())
        await self._ending.join()

    async def _end(self) -> None:
        roots = [self.process.pid] if self.process.returncode is None else []
        await ending_marked(CHILD_MARK, self._mark.__eq__, roots)
        self.stdin.close()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(1):
                # Unread output would keep the pipe, and so the wait, open.
                with contextlib.suppress(RuntimeError):  # its owner is still reading, and will see the end
                    await self.stdout.read()
                await self.process.wait()
        await self._tasks.close()


async def run_briefly(argv: Sequence[str], env: Mapping[str, str], cwd: Path, seconds: float = 30) -> tuple[int, str]:
    """Runs a program that prints something and exits. Returns its exit status and stdout."""
    child = await Child.start(argv, env, cwd)
    try:
        async with asyncio.timeout(seconds):
            child.stdin.close()
            output = await child.stdout.read()
            return await child.process.wait(), output.decode(errors="replace")
    except TimeoutError:
        raise HostError(Problem.HOST_FAILED, f"{argv[0]} gave no answer in {seconds:g} s.") from None
    finally:
        if child.process.returncode is None:
            await child.end()
