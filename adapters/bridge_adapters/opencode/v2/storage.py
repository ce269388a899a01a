"""The database of one server: that of its conversation, which lasts, or a throwaway for a server with no session."""

import asyncio
import contextlib
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any, Protocol

import anyio

from bridge.model.adapter import HostContext, Link, SessionSpec
from bridge.model.errors import HostError, Problem
from bridge.model.events import Notice
from bridge.model.handback import Resumption
from bridge.model.tasks import Job, TaskScope
from bridge.sandbox.trees import remove_tree
from bridge_adapters.common.schema import as_object
from bridge_adapters.opencode import locations
from bridge_adapters.opencode.deleting import delete_conversation
from bridge_adapters.opencode.v2 import catalogue, copying, loans, messages, renewals, terminal, upgrading
from bridge_adapters.opencode.v2.database import (
    private_database,
    reading,
    reading_users,
    session_row,
    store_of,
    tables_of,
    writing,
)
from bridge_adapters.opencode.v2.logins import LentLogins
from bridge_adapters.opencode.v2.saved import saved_in
from bridge_adapters.opencode.versions import database_setting

_UNFINISHED_WORK = {"session_inbox", "job", "schedule", "permission"}
"""A server would act on these by itself. The hub sends again what was queued, and no approval is for always."""
_OTHER_DATABASE = (
    "OpenCode did not use the database that bridge gave it, so your background service could resume this session's "
    "turns with no gate. If a script starts OpenCode, have it pass `OPENCODE_DB` on unchanged."
)


class Requests(Protocol):
    async def request(
        self, method: str, path: str, body: Any = None, query: Mapping[str, str] | None = None
    ) -> Any: ...


@contextlib.contextmanager
def _failing_as(words: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, sqlite3.Error) as error:
        raise HostError(Problem.HOST_FAILED, f"{words}: {error}") from None


class Storage:
    def __init__(self, context: HostContext, spec: SessionSpec | None) -> None:
        self._context = context
        self._spec = spec
        self._id = (spec and spec.conversation) or messages.new_id("ses", int(time.time() * 1000), descending=True)
        self._source = spec and (spec.fork.conversation if spec.fork else spec.conversation)
        self._users = locations.database(context.env)
        self._catalogue = store_of(context) / catalogue.FILE_NAME
        if spec:
            self._file = private_database(context, self._id)
        else:
            self._file = Path(tempfile.mkdtemp(prefix="database-", dir=context.folder), "opencode.db")
        self.kept = [self._file.parent]
        """What the server must be able to write, should the workspace hold it."""
        self._lasts = self._file.exists()
        self._logins = LentLogins(context.env, self._file)
        self._loan = contextlib.ExitStack()
        self._converted: upgrading.Converted | None = None
        self._link: Link | None = None
        self._warned = False
        self._tasks = TaskScope()
        self._following: Job | None = None

    async def prepare(self) -> dict[str, str]:
        """For before the server starts. Returns the variables that it needs."""
        with _failing_as(f"Could not set up OpenCode's database from {self._users}"):
            if self._source:
                held = private_database(self._context, self._source)
                self._converted = await upgrading.convert(self._context, self._source, held)
            await asyncio.to_thread(self._prepare)
        return {"OPENCODE_DB": str(self._file)}

    def _prepare(self) -> None:
        if self._source and not self._converted:
            with reading(private_database(self._context, self._source)) as own, reading_users(self._users) as users:
                if not (session_row(own, self._source) or session_row(users, self._source)):
                    raise HostError(Problem.CANNOT_RESUME, f"It no longer has the conversation {self._source}.")
        for folder in (self._catalogue.parent, self._file.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._loan.enter_context(loans.in_use(self._file))
        catalogue.lend(self._file, self._users, self._catalogue)
        self._logins.exchange()
        if self._lasts and self._spec:
            with writing(self._file) as db:
                for table in (tables := tables_of(db)) & _UNFINISHED_WORK:
                    db.execute(f"DELETE FROM {table}")
                if "session_v2" in tables:
                    # Asked about a session of another folder, the server would load that one and run its plugins.
                    update = "UPDATE session_v2 SET time_suspended = NULL, directory = ?"
                    db.execute(update, [str(self._spec.cwd.resolve())])

    async def lend_logins(self) -> None:
        """For once the server is up, since the very first one makes the tables itself."""
        if self._following is None:
            with _failing_as(f"Could not read OpenCode's logins from {self._users.parent}"):
                await asyncio.to_thread(self._logins.exchange)
            self._following = self._tasks.spawn(renewals.follow(self._logins))

    async def open_conversation(self, server: Requests, link: Link, create: dict[str, Any]) -> str:
        """Starts, resumes or forks it. `create` is the body that would create a new one."""
        await self.lend_logins()
        with _failing_as(f"Could not load the conversation into {self._file}"):
            if is_new := not await asyncio.to_thread(self._is_stored):
                created = await server.request("POST", "/session", create | {"id": self._id})
                if as_object(created).get("id") != self._id:
                    raise HostError(Problem.HOST_FAILED, "OpenCode did not create a session.")
                if not await asyncio.to_thread(self._is_stored):
                    await server.request("DELETE", f"/session/{self._id}")
                    raise HostError(Problem.HOST_FAILED, _OTHER_DATABASE)
            if self._source:
                for path in await asyncio.to_thread(self._fill, self._source, is_new):
                    link.saved(path)
        self._link, self._lasts = link, True
        return self._id

    def _is_stored(self) -> bool:
        with reading(self._file) as db:
            return session_row(db, self._id) is not None

    def _fill(self, source: str, is_new: bool) -> list[str]:
        """Returns the files that the conversation has saved."""
        fork, converted = self._spec and self._spec.fork, self._converted
        with contextlib.ExitStack() as stack:
            db, users = stack.enter_context(writing(self._file)), stack.enter_context(reading_users(self._users))
            own = stack.enter_context(reading(private_database(self._context, source))) if fork else None
            older = stack.enter_context(reading(converted.file)) if converted else None
            news = converted.news(older, source) if converted and older else {}
            if fork:
                whole = copying.merged(source, own, users, news.get(source, []))
                begins = ("user", "compaction")  # A turn of `/compact` has no message of the user's.
                kept = takewhile(lambda row: row.type not in begins or not fork.leaves_out(row.created / 1000), whole)
                messages.append(db, self._id, kept, fork_of=source)
            else:
                copying.take_in(db, source, users, older, news)
                copying.note_seen(db, "version 1", source, converted.ids if converted else ())
            if is_new and (row := session_row(own, source) or session_row(users, source) or session_row(older, source)):
                copying.take_settings(db, self._id, row)
            return list(saved_in(db, self._id))

    async def turn_ended(self, server: Requests) -> None:
        """If the conversation is in the user's database too, their terminal gets the turn. Never raises."""
        with anyio.CancelScope(shield=True):
            await self._share()

    async def _share(self) -> None:
        if self._link is None:
            return
        try:
            await asyncio.to_thread(self._logins.exchange)
            await asyncio.to_thread(terminal.keep_up, self._file, self._id, self._users)
        except (OSError, ValueError, sqlite3.Error) as error:
            if not self._warned:
                self._warned = True
                words = (
                    f"OpenCode's terminal lacks this turn, or a renewed login. Cannot change {self._users}: {error}."
                )
                self._link.emit(Notice(level="warning", text=f"{words} bridge tries again after each turn."))

    async def close(self) -> None:
        """For when the server has ended."""
        with anyio.CancelScope(shield=True):
            await self._tasks.close()
            await asyncio.to_thread(self._close)

    def _close(self) -> None:
        # What fails here is done when the conversation is next opened.
        with self._loan, contextlib.suppress(OSError, ValueError, sqlite3.Error):
            loans.end(self._logins, self._file, self._catalogue)
            if self._link:
                terminal.keep_up(self._file, self._id, self._users)
        if self._converted:
            remove_tree(self._converted.file.parent)
        if not self._lasts:
            remove_tree(self._file.parent)


async def hand_back(context: HostContext, conversation: str) -> Resumption:
    private, users = private_database(context, conversation), locations.database(context.env)
    with _failing_as(f"Could not copy the conversation to {users}"):
        converted = await upgrading.convert(context, conversation, private)
        try:
            await asyncio.to_thread(terminal.hand_over, private, conversation, users, converted)
        finally:
            if converted:
                await asyncio.to_thread(remove_tree, converted.file.parent)
    return Resumption(("--session", conversation), locations.moved_by(context.env))


async def delete(context: HostContext, conversation: str) -> None:
    """From all its copies, under both versions."""
    await asyncio.to_thread(_delete, context, conversation)


def _delete(context: HostContext, conversation: str) -> None:
    private, users = private_database(context, conversation), locations.database(context.env)
    delete_conversation({**context.env, **database_setting(context.env)}, conversation)
    with _failing_as(f"Cannot change {users}"):
        with reading_users(users) as db:
            is_there = session_row(db, conversation)
        if is_there:
            with writing(users) as db:
                copying.delete(db, conversation)
        remove_tree(private.parent)
        remove_tree(locations.images_folder(context.env, conversation))
