"""The event log: one SQLite database in WAL mode, which several processes can write at once."""

import contextlib
import functools
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from pydantic import TypeAdapter, ValidationError

from bridge.model import sessions
from bridge.model.errors import StorageError
from bridge.model.events import Event, SessionCreated, TaggedEvent
from bridge.model.sessions import Session
from bridge.store import schema

PAGE_EVENTS = 1000
_PAGE_BYTES = 4 << 20
_LOCK_SECONDS = 5
_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some disk space.",
    sqlite3.SQLITE_BUSY: "Close the program that holds it.",
    sqlite3.SQLITE_CORRUPT: "Move it away to start an empty one; `sqlite3 FILE .recover` can save what is left.",
    sqlite3.SQLITE_NOTADB: "Move it away to start an empty one.",
}


class Stored(NamedTuple):
    seq: int
    json: bytes
    """As clients get it. Serving a page parses nothing."""

    def parse(self) -> Event:
        return _event_reader().validate_json(self.json)


@functools.cache
def _event_reader() -> TypeAdapter[Event]:
    return TypeAdapter(TaggedEvent)


def _stored(seq: int, body: str) -> Stored:
    return Stored(seq, b'{"seq":%d,%s' % (seq, body[1:].encode()))


@dataclass(frozen=True, slots=True)
class DecisionSearch:
    """Every condition that is given must hold."""

    before: int | None = None
    session: str | None = None
    host: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    """Exact values of the event's own fields."""
    paths: Sequence[str] = ()
    """One of these, or something below one."""
    text: str | None = None
    since: float | None = None
    until: float | None = None
    outcome: str | None = None


class FoundDecision(NamedTuple):
    event: Stored
    host: str
    outcome: str
    closing: str | None
    """The `card.closed` event of its card, as JSON."""


def _next_of_call(column: str, types: str) -> str:
    """A column of the first event of these types that follows decision `d` and belongs to its call."""
    return f"""(SELECT {column} FROM events e INDEXED BY events_by_session
        WHERE e.session = d.session AND e.seq > d.seq AND e.type IN ({types})
        AND json_extract(e.body, '$.call') = json_extract(d.body, '$.call') ORDER BY e.seq LIMIT 1)"""


_ASKED = """instr(d.body, '"decision":"ask"')"""
_CLOSING = f"""CASE WHEN {_ASKED} THEN {_next_of_call("e.body", "'card.closed'")} END"""
# An allowed card is not the last word: the gate looks again, and logs a refusal if things have changed.
_OUTCOME = f"""CASE
    WHEN instr(d.body, '"decision":"allow"') THEN 'allow'
    WHEN NOT {_ASKED} THEN 'deny'
    ELSE CASE {_next_of_call("json_extract(e.body, '$.outcome') = 'allow'", "'card.closed'")}
        WHEN 0 THEN 'deny'
        WHEN 1 THEN CASE {_next_of_call("json_extract(e.body, '$.decision')", "'decision', 'tool.finished'")}
            WHEN 'deny' THEN 'deny' ELSE 'allow' END
        ELSE 'pending' END
    END"""
_HOST = "(SELECT json_extract(body, '$.host') FROM events WHERE session = d.session ORDER BY seq LIMIT 1)"


def _in_json(text: str) -> str:
    return orjson.dumps(text).decode()[1:-1]


def _like(text: str) -> str:
    return "%" + text.replace("!", "!!").replace("%", "!%").replace("_", "!_") + "%"


def _conditions(search: DecisionSearch) -> Iterator[tuple[str, *tuple[object, ...]]]:
    """Each with its values, cheapest first: searching a body as text is several times quicker than parsing it."""
    yield ("d.type = 'decision'",)
    if search.before is not None:
        yield "d.seq < ?", search.before
    if search.session is not None:
        yield "d.session = ?", search.session
    if search.host is not None:
        created = "SELECT session FROM events WHERE type = 'session.created' AND json_extract(body, '$.host') = ?"
        yield f"d.session IN ({created})", search.host
    for name, value in search.fields.items():
        yield "instr(d.body, ?)", f'"{name}":"{_in_json(value)}"'  # exact, since a quote within a string is escaped
    if search.paths:
        folders = [path.rstrip("/") for path in search.paths]
        yield " OR ".join(["instr(d.body, ?)"] * len(folders)), *(f'"{_in_json(folder)}' for folder in folders)
        below = " OR ".join(["instr(value || '/', ? || '/') = 1"] * len(folders))
        yield f"EXISTS (SELECT 1 FROM json_each(d.body, '$.paths') WHERE {below})", *folders
    if search.text is not None:
        yield "d.body LIKE ? ESCAPE '!'", _like(_in_json(search.text))
        shown = " || ' ' || ".join(f"json_extract(d.body, '$.{name}')" for name in ("tool", "title", "reason"))
        yield f"{shown} LIKE ? ESCAPE '!'", _like(search.text)
    if search.since is not None:
        yield "json_extract(d.body, '$.time') >= ?", search.since
    if search.until is not None:
        yield "json_extract(d.body, '$.time') < ?", search.until
    if search.outcome is not None:
        yield f"{_OUTCOME} = ?", search.outcome


class EventLog:
    def __init__(self, path: Path) -> None:
        self._path = path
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
        if version < schema.VERSION:
            with self._transaction():
                schema.migrate(self._db, str(self._path))

    def close(self) -> None:
        self._db.close()

    def create(self, event: SessionCreated, owner: str) -> tuple[Stored, Session]:
        session = sessions.created(event)
        with self._transaction():
            stored = self._insert(event)
            self._db.execute("INSERT INTO sessions VALUES (?, ?, ?)", (session.id, owner, session.model_dump_json()))
        return stored, session

    def append(self, session: Session, event: Event) -> tuple[Stored, Session]:
        """Stores the event and the state that follows from it, both or neither."""
        with self._transaction():
            stored = self._insert(event)
            after = sessions.advance(session, event.model_copy(update={"seq": stored.seq}))
            if after is not session:
                self._db.execute("UPDATE sessions SET state = ? WHERE id = ?", (after.model_dump_json(), session.id))
        return stored, after

    def _insert(self, event: Event) -> Stored:
        body = event.model_dump_json(exclude={"seq"})
        insert = "INSERT INTO events (session, type, body) VALUES (?, ?, ?)"
        return _stored(self._db.execute(insert, (event.session, event.type, body)).lastrowid or 0, body)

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
                page.append(_stored(seq, body))
                size += len(body)
                if size > _PAGE_BYTES:
                    break
        return page

    def replay(self, session: str | None = None, types: Sequence[str] = (), after: int = 0) -> Iterator[Event]:
        while page := self.page(after, session, types):
            yield from (stored.parse() for stored in page)
            after = page[-1].seq

    def decisions(self, search: DecisionSearch, limit: int) -> list[FoundDecision]:
        """Newest first."""
        conditions = list(_conditions(search))
        where = " AND ".join(f"({condition[0]})" for condition in conditions)
        index = "events_by_type" if search.session is None else "events_by_session"
        query = (
            f"SELECT d.seq, d.body, {_HOST}, {_OUTCOME}, {_CLOSING} FROM events d INDEXED BY {index}"
            f" WHERE {where} ORDER BY d.seq DESC LIMIT ?"
        )
        rows = self._rows(query, *(value for condition in conditions for value in condition[1:]), limit)
        return [FoundDecision(_stored(seq, body), *rest) for seq, body, *rest in rows]

    def event(self, seq: int) -> Event:
        return self.page(seq - 1, limit=1)[0].parse()

    def last_seq(self) -> int:
        return int(self._rows("SELECT coalesce(max(seq), 0) FROM events")[0][0])

    def sessions(self) -> list[Session]:
        return [self._state(*row) for row in self._rows("SELECT id, state FROM sessions ORDER BY rowid")]

    def session(self, session: str) -> Session | None:
        rows = self._rows("SELECT id, state FROM sessions WHERE id = ?", session)
        return self._state(*rows[0]) if rows else None

    def _state(self, session: str, state: str) -> Session:
        try:
            return Session.model_validate_json(state)
        except ValidationError:
            return self.rebuild(session)

    def rebuild(self, session: str) -> Session:
        """The session's state from its events alone."""
        events = self.replay(session)
        first = next(events, None)
        if not isinstance(first, SessionCreated):
            raise StorageError(f"{self._path} has lost the start of session {session}.")
        return functools.reduce(sessions.advance, events, sessions.created(first))

    def owners(self) -> dict[str, str]:
        """The owner of each session that has one."""
        return dict(self._rows("SELECT id, owner FROM sessions WHERE owner IS NOT NULL"))

    def hand_over(self, session: str, old: str | None, new: str | None) -> bool:
        """False if another process changed the owner first."""
        with self._transaction():
            update = "UPDATE sessions SET owner = ? WHERE id = ? AND owner IS ?"
            return self._db.execute(update, (new, session, old)).rowcount == 1

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._explained():
            return self._db.execute(query, values).fetchall()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._explained():
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "")
            raise StorageError(f"Cannot use the event log {self._path}: {error}. {remedy}".strip()) from error
