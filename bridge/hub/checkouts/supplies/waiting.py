"""Supplying a worktree in the background, and waiting for that."""

import asyncio
import threading
from collections.abc import Mapping
from concurrent.futures import Future

from bridge.hub.git import supplied
from bridge.hub.git.repository import Repository
from bridge.hub.journal.journal import Journal
from bridge.model.events import NoteForModel, Notice
from bridge.model.worktrees import Worktree

BRIEFLY = 2.0
"""Seconds for which the making of a session waits."""

_running: dict[str, Future[None]] = {}


def head_start(worktree: Worktree, origin: Repository) -> None:
    """For `worktrees.create`. The copying is loaded only once a worktree is made."""
    from bridge.hub.checkouts.supplies.head_start import begin

    begin(worktree, origin)


async def ready(worktree: Worktree | None, env: Mapping[str, str], seconds: float | None = None) -> bool:
    """Begins or resumes the copying, and returns whether it has ended within `seconds`. It goes on if not.

    It does not raise: `ready_for_turn` tells of what could not be copied.
    """
    if worktree is None or worktree.state != "open" or not supplied.due_mark(worktree.path).exists():
        return True
    if (job := _running.get(worktree.path)) is None:
        job = _running[worktree.path] = Future()
        job.set_running_or_notify_cancel()  # No waiter can cancel it now.
        # It takes no thread from the pool, and the hub's end does not wait for it, since the next turn resumes it.
        threading.Thread(target=_run, args=(worktree, env, job), daemon=True).start()
    try:
        await asyncio.wait_for(asyncio.wrap_future(job), seconds)
    except TimeoutError:
        return False
    return True


def _run(worktree: Worktree, env: Mapping[str, str], job: Future[None]) -> None:
    try:
        from bridge.hub.checkouts.supplies.supplying import supply

        supply(worktree, env)
    finally:
        del _running[worktree.path]
        job.set_result(None)


async def ready_for_turn(journal: Journal, env: Mapping[str, str]) -> None:
    """The host must not start earlier: it loads settings and servers, and an overlay would not show later files."""
    if (worktree := journal.state.worktree) is None:
        return
    if not await ready(worktree, env, BRIEFLY):
        journal.record(Notice(text="The project's dependencies are being copied into the worktree. The turn waits."))
        await ready(worktree, env)
    if problems := _take_problems(worktree):
        journal.record(Notice(level="warning", text=problems))
        journal.record(NoteForModel(text=problems))


def _take_problems(worktree: Worktree) -> str:
    """Sentences on what the worktree did not get. Only the first caller has them."""
    file = supplied.folder_of(worktree.path) / "problems"
    try:
        text = file.read_text()
        file.unlink()
    except OSError:
        return ""
    return text
