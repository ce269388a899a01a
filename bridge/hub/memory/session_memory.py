"""The memory as one session sees it. Who the session is comes from its state, and never from an argument."""

import asyncio
import re
from typing import Literal

from bridge.hub.context import Context
from bridge.hub.gate.checking import Checker, McpCall, Subject
from bridge.hub.journal.history import history
from bridge.hub.journal.journal import Journal
from bridge.hub.keys.session_keys import SessionKeys
from bridge.hub.memory.cleaning import without_keys
from bridge.hub.memory.projects import project_of
from bridge.hub.memory.store import MemoryStore, Projects
from bridge.model.calls import HUB_SERVER
from bridge.model.decisions import Effect, Ruling
from bridge.model.errors import NotFound
from bridge.model.events import Decided, Notice
from bridge.model.memories import Memory, MemoryAuthor
from bridge.model.sessions import Session
from bridge.model.workers import Result
from bridge.store.log import EventLog

_TASK_CHARACTERS, _SUMMARY_CHARACTERS, _FILES_NAMED = 120, 500, 5
_OPENS_A_PAGE = re.compile(r"(?:^|[\W_])(?:browser|screenshot)(?:$|_)")
"""Each host has its own prefix for a tool's name."""


def _start_of(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[:most].rpartition(' ')[0] or line[:most]}…"


def _brings_outside_text(call: Decided) -> bool:
    """A local page counts too, since it shows whatever its server has fetched or its users have written."""
    return call.effect is Effect.NETWORK or _OPENS_A_PAGE.search(call.tool) is not None


def _has_read_outside_text(log: EventLog, session: Session) -> bool:
    """Itself or through a worker. What a running command downloads, such as packages, does not reach the model."""
    past = (each for id in (*session.earlier, session.id) for each in history(log, id, ("decision",)))
    outward = (each for each in past if isinstance(each, Decided) and _brings_outside_text(each))
    if any(each.decision is not Ruling.DENY and "/" not in each.call for each in outward):
        return True
    return any(each.stranger or _has_read_outside_text(log, each) for each in log.children(session.id))


class SessionMemory:
    def __init__(self, context: Context, journal: Journal, keys: SessionKeys) -> None:
        self._context = context
        self._journal = journal
        self._keys = keys
        self._store = MemoryStore(context.data.memories)
        self._project = project_of(journal.state.project, context.env)

    @property
    def _readable(self) -> Projects:
        """A phone can be stolen, so a chat gets nothing from beyond its project."""
        return (self._project,) if self._journal.state.channel else (self._project, None)

    def _author(self, by: Literal["agent", "worker"] = "agent") -> MemoryAuthor:
        state, title = self._journal.state, None
        if state.title:  # It is the start of a message, which can be anything.
            title = without_keys(state.title, self._keys.known.masks, strict=False)
        outside = _has_read_outside_text(self._journal.log, state)
        return MemoryAuthor(by=by, session=state.id, host=state.host, title=title, after_outside_text=outside)

    async def _would_pass(self, tool: str) -> bool:
        """What the hub does unasked is judged as the tool that does the same, by the user's rules too."""
        state, call = self._journal.state, Subject(mcp=McpCall(server=HUB_SERVER, tool=tool))
        checked = await asyncio.to_thread(lambda: Checker.in_session(self._context, state, state.call_mode).check(call))
        return checked.decision is Ruling.ALLOW

    async def cleaned(self, text: str) -> str:
        await self._keys.refresh()
        return without_keys(text, self._keys.known.masks)

    async def remember(self, text: str, for_all: bool) -> tuple[Memory, bool]:
        """Takes text that is `cleaned`. Also returns whether the memory is new."""
        return await asyncio.to_thread(self._store.add, text, None if for_all else self._project, self._author())

    async def recall(self, query: str, unasked: bool = False) -> list[Memory]:
        found = await asyncio.to_thread(self._store.relevant, query, self._readable, unasked)
        if not found or (unasked and not await self._would_pass("recall")):
            return []
        await self._keys.ready()  # A word can have become a key's value since it was stored.
        return [self._journal.masked(each) for each in found]

    async def find(self, name: str) -> Memory:
        return await asyncio.to_thread(self._store.find, name, self._readable)

    async def forget(self, memory: Memory) -> None:
        if memory.deleted_at:
            raise NotFound(f"Memory {memory.id} is already forgotten.")
        await asyncio.to_thread(self._store.delete, memory.id, self._author(), among=[memory.project])

    async def keep_result(self, result: Result) -> None:
        """Leaves the note of a worker that has finished its task."""
        state = self._journal.state
        if result.status != "done" or not (state.worker and result.summary.strip()) or state.untrusted:
            return
        if not await self._would_pass("remember"):
            return
        await self._keys.refresh()
        # Keys go first, since half of one would no longer be known for what it is.
        task, summary, files = (
            without_keys(each, self._keys.known.masks, strict=False)
            for each in (state.title or "", result.summary, ", ".join(result.files_changed[:_FILES_NAMED]))
        )
        text = f"{_start_of(task, _TASK_CHARACTERS)}: {_start_of(summary, _SUMMARY_CHARACTERS)}"
        if result.check and result.check.state == "failed":
            text += " (The project's check failed.)"
        if files:
            where = ", in its own copy" if state.worktree else ""
            text += f" (Changed{where}: {_start_of(files, _TASK_CHARACTERS)})"
        if memory := await asyncio.to_thread(self._store.add_for_worker, text, self._project, self._author("worker")):
            self._journal.record(Notice(text=f"It left memory {memory.id} for later sessions."))
