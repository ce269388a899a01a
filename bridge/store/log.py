"""The event log: one SQLite database in WAL mode, which several processes can write at once."""

import asyncio
import contextlib
import functools
import itertools
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from bridge.model import sessions
from bridge.model.errors import NotFound, StorageError
from bridge.model.events import Event, SessionCreated, SessionDeleted, TaggedEvent
from bridge.model.sessions import Session
from bridge.store import schema

PAGE_EVENTS = 1000
_PAGE_BYTES = 4 << 20
_LOCK_SECONDS = 5
_BLOCKING_MILLISECONDS = 250
"""Long enough for another bridge process to commit. Nothing else in the hub runs meanwhile."""
_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some disk space.",
    sqlite3.SQLITE_IOERR: "Check the disk, its free space and your quota.",
    sqlite3.SQLITE_READONLY: "Check the permissions of the file and its folder.",
    sqlite3.SQLITE_CANTOPEN: "Check the free space, and the permissions of the file and its folder.",
    sqlite3.SQLITE_BUSY: "Close the program that holds it.",
    sqlite3.SQLITE_CORRUPT: "Move it away to start an empty one; `sqlite3 FILE .recover` can save what is left.",
    sqlite3.SQLITE_NOTADB: "Move it away to start an empty one.",
}
UNFINISHED = (
    "json_valid(state) AND (json_extract(state, '$.worker.state') != 'finished'"
    " OR json_array_length(state, '$.queue') OR json_extract(state, '$.pause') IS NOT NULL)"
)
"""The condition for a row of `sessions` whose work a hub may have to take up."""


class Stored(NamedTuple):
    seq: int
    json: bytes
    """As clients get it. Serving a page parses nothing."""

    def parse(self) -> Event:
        try:
            return _event_reader().validate_json(self.json)
        except ValidationError:
            remedy = _REMEDIES[sqlite3.SQLITE_CORRUPT]
            raise StorageError(f"Event {self.seq} of the event log is damaged. {remedy}") from None


@functools.cache
def _event_reader() -> TypeAdapter[Event]:
    return TypeAdapter(TaggedEvent)


def stored_event(seq: int, body: str) -> Stored:
    return Stored(seq, b'{"seq":%d,%s' % (seq, body[1:].encode()))


class EventLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._locked_out = False
        with self._explained():
            # Made here to be private; SQLite gives its side files the same permissions.
            with contextlib.suppress(FileExistsError):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            self._db = sqlite3.connect(path, timeout=_LOCK_SECONDS, isolation_level=None)
            try:
                self._prepare()
            except BaseException:
                self._db.close()
                raise

    def _prepare(self) -> None:
        version = schema.checked_version(self._db, str(self._path))
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                # This statement does not wait for the lock, and two first runs can start together.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        # A commit survives the death of the process without waiting for the disk.
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._db.execute("PRAGMA secure_delete = ON")  # A deleted session's text must not stay in free pages.
        if version < schema.VERSION:
            with self._transaction():
                schema.migrate(self._db, str(self._path))
        self._note_lock(False)

    def _note_lock(self, locked_out: bool) -> None:
        """Once a wait for the lock has failed, writes fail at once until one gets through."""
        self._locked_out = locked_out
        self._db.execute(f"PRAGMA busy_timeout = {0 if locked_out else _BLOCKING_MILLISECONDS}")

    async def wait_for_lock(self) -> None:
        """Gives another program a few seconds to let go of the database, without holding up the hub."""
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            with contextlib.suppress(StorageError), self._transaction():
                pass
            if not self._locked_out or time.monotonic() > deadline:
                return
            await asyncio.sleep(0.05)

    def close(self) -> None:
        self._db.close()

    def create(self, event: SessionCreated, owner: str) -> tuple[Stored, Session]:
        with self._transaction():
            return self._create(event, owner)

    def append(self, session: Session, event: Event) -> tuple[Stored, Session]:
        """Stores the event and the state that follows from it, both or neither."""
        with self._transaction():
            return self._append(session, event)

    def append_all(self, before: Iterable[Session], events: Iterable[Event]) -> tuple[list[Stored], dict[str, Session]]:
        """Stores events of several sessions, all or none. A session that they create has no owner yet."""
        states, stored = {session.id: session for session in before}, []
        with self._transaction():
            for event in events:
                if isinstance(event, SessionCreated):
                    one, states[event.session] = self._create(event, None)
                else:
                    one, states[event.session] = self._append(states[event.session], event)
                stored.append(one)
        return stored, states

    def _create(self, event: SessionCreated, owner: str | None) -> tuple[Stored, Session]:
        # A chat's session has its id from a message, which can come again after the session was deleted.
        gone = "DELETE FROM events INDEXED BY events_by_session WHERE session = ? AND type = 'session.deleted'"
        self._db.execute(gone, (event.session,))
        session, stored = sessions.created(event), self._insert(event)
        row = (session.id, session.parent, owner, session.model_dump_json())
        self._db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?)", row)
        return stored, session

    def _append(self, session: Session, event: Event) -> tuple[Stored, Session]:
        if not self._db.execute("SELECT 1 FROM sessions WHERE id = ?", (session.id,)).fetchone():
            raise NotFound(f"Session {session.id} was deleted.")
        stored = self._insert(event)
        after = sessions.advance(session, event.model_copy(update={"seq": stored.seq}))
        if after is not session:
            self._db.execute("UPDATE sessions SET state = ? WHERE id = ?", (after.model_dump_json(), session.id))
        if after.parent != session.parent:
            self._db.execute("UPDATE sessions SET parent = ? WHERE id = ?", (after.parent, session.id))
        return stored, after

    def _insert(self, event: Event) -> Stored:
        body = event.model_dump_json(exclude={"seq"})
        insert = "INSERT INTO events (session, type, body) VALUES (?, ?, ?)"
        return stored_event(self._db.execute(insert, (event.session, event.type, body)).lastrowid or 0, body)

    def delete(self, sessions: Iterable[str], handed_on: Sequence[Event]) -> list[Stored]:
        """All or none. One event takes the place of each session's, so a client that was away hears of it.

        Each of `handed_on` is for a session that stays, and replaces the event with its `seq`. It must change no state.
        """
        stored, move = [], "UPDATE events SET session = ?, type = ?, body = ? WHERE seq = ?"
        rows = [(each.session, each.type, each.model_dump_json(exclude={"seq"}), each.seq) for each in handed_on]
        with self._transaction():
            self._db.executemany(move, rows)
            for session in sessions:
                self._db.execute("DELETE FROM events WHERE session = ?", (session,))
                self._db.execute("DELETE FROM sessions WHERE id = ?", (session,))
                stored.append(self._insert(SessionDeleted(session=session, time=time.time())))
        return stored

    def page(
        self, after: int, session: str | None = None, types: Sequence[str] = (), limit: int = PAGE_EVENTS
    ) -> list[Stored]:
        """The next events, oldest first. A page of large events is cut short; only an empty one means the end."""
        conditions, values = ["seq > ?"], list[Any]([after])
        if session is not None:
            conditions.append("session = ?")
            values.append(session)
        if types:
            conditions.append(f"type IN ({','.join('?' * len(types))})")
            values += types
        query = f"SELECT seq, body FROM events WHERE {' AND '.join(conditions)} ORDER BY seq LIMIT ?"
        page, size = [], 0
        with self._explained(), contextlib.closing(self._db.execute(query, (*values, limit))) as rows:
            for seq, body in rows:
                page.append(stored_event(seq, body))
                size += len(body)
                if size > _PAGE_BYTES:
                    break
        return page

    def replay(self, session: str | None = None, types: Sequence[str] = (), after: int = 0) -> Iterator[Event]:
        while page := self.page(after, session, types):
            yield from (stored.parse() for stored in page)
            after = page[-1].seq

    def event(self, seq: int) -> Event:
        return self.page(seq - 1, limit=1)[0].parse()

    def has_message(self, session: str, message: str) -> bool:
        query = (
            "SELECT 1 FROM events INDEXED BY events_by_session"
            " WHERE session = ? AND type IN ('message', 'reasoning') AND json_extract(body, '$.id') = ? LIMIT 1"
        )
        return bool(self.rows(query, session, message))

    def last_seq(self) -> int:
        return int(self.rows("SELECT coalesce(max(seq), 0) FROM events")[0][0])

    def children(self, session: str) -> list[Session]:
        query = "SELECT id, state FROM sessions WHERE parent = ? ORDER BY rowid"
        return [self._state(*row) for row in self.rows(query, session)]

    def sessions(self) -> list[Session]:
        return [self._state(*row) for row in self.rows("SELECT id, state FROM sessions ORDER BY rowid")]

    def unfinished(self) -> list[Session]:
        query = f"SELECT id, state FROM sessions WHERE {UNFINISHED} ORDER BY rowid"
        return [self._state(*row) for row in self.rows(query)]

    def session(self, session: str) -> Session | None:
        rows = self.rows("SELECT id, state FROM sessions WHERE id = ?", session)
        return self._state(*rows[0]) if rows else None

    def _state(self, session: str, state: str) -> Session:
        try:
            return Session.model_validate_json(state)
        except ValidationError:
            return self.rebuild(session)

    def rebuild(self, session: str) -> Session:
        """The session's state from its events alone."""
        # What a deleted session handed on can come earlier, and changes no state.
        events = itertools.dropwhile(lambda each: not isinstance(each, SessionCreated), self.replay(session))
        first = next(events, None)
        if not isinstance(first, SessionCreated):
            raise StorageError(f"{self._path} has lost the start of session {session}.")
        return functools.reduce(sessions.advance, events, sessions.created(first))

    def owners(self) -> dict[str, str]:
        """The owner of each session that has one."""
        return dict(self.rows("SELECT id, owner FROM sessions WHERE owner IS NOT NULL"))

    def hand_over(self, session: str, old: str | None, new: str | None) -> bool:
        """False if another process changed the owner first."""
        with self._transaction():
            update = "UPDATE sessions SET owner = ? WHERE id = ? AND owner IS ?"
            return self._db.execute(update, (new, session, old)).rowcount == 1

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._explained():
            return self._db.execute(query, values).fetchall()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._explained():
            try:
                self._db.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                self._note_lock(error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY)
                raise
            if self._locked_out:
                self._note_lock(False)
            with self._db:
                yield

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "")
            raise StorageError(f"Cannot use the event log {self._path}: {error}. {remedy}".strip()) from error
