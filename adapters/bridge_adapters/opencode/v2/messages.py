"""The messages in a database of OpenCode 2. An answer holds its calls with their results, so each stands alone.

All of it blocks.
"""

import json
import secrets
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from bridge_adapters.common.history import parsed
from bridge_adapters.opencode.v2.database import insert, session_row, tables_of

_FINISHED = """
    SELECT id, type, time_created, time_updated, seq FROM session_message WHERE session_id = ? AND CASE
        WHEN NOT json_valid(data) THEN 0
        WHEN type = 'assistant' THEN json_extract(data, '$.time.completed') IS NOT NULL
        WHEN type IN ('shell', 'compaction') THEN json_extract(data, '$.status') IS NOT 'running'
        ELSE 1
    END ORDER BY seq
"""
_TIME_BITS = (1 << 48) - 1


@dataclass(frozen=True, slots=True)
class MessageRow:
    """Its content is read only when it is needed."""

    db: sqlite3.Connection = field(repr=False)
    id: str
    type: str
    created: int
    """In milliseconds since 1970."""
    updated: int

    def data(self) -> dict[str, Any]:
        data = parsed(self.db.execute("SELECT data FROM session_message WHERE id = ?", [self.id]).fetchone()[0])
        if self.type == "assistant" and not data.get("content") and "session_part" in tables_of(self.db):
            parts = self.db.execute("SELECT data FROM session_part WHERE message_id = ? ORDER BY ordinal", [self.id])
            data["content"] = [parsed(part) for (part,) in parts]
        return data

    def blobs(self, session: str) -> list[dict[str, Any]]:
        """Its images, where they are stored apart."""
        query = "SELECT blob.* FROM blob JOIN blob_ref USING (hash) WHERE session_id = ? AND message_id = ?"
        return list(map(dict, self.db.execute(query, [session, self.id]))) if "blob" in tables_of(self.db) else []


def messages_of(db: sqlite3.Connection | None, session: str) -> list[MessageRow]:
    """The finished ones, oldest first, less those that an undo keeps only for a redo."""
    if db is None:
        return []
    undone = first_undone(db, session)
    rows = db.execute(_FINISHED, [session])
    return [MessageRow(db, *row[:4]) for row in rows if undone is None or row[4] < undone]


def first_undone(db: sqlite3.Connection, session: str) -> int | None:
    """Its `seq`."""
    undone = parsed((session_row(db, session) or {}).get("revert")).get("messageID")
    found = db.execute("SELECT seq FROM session_message WHERE id = ? AND session_id = ?", [undone, session]).fetchone()
    return found[0] if found else None


def ids_of(db: sqlite3.Connection, session: str) -> set[str]:
    return {row[0] for row in db.execute("SELECT id FROM session_message WHERE session_id = ?", [session])}


def append(db: sqlite3.Connection, session: str, messages: Iterable[MessageRow], fork_of: str | None = None) -> None:
    """A fork's messages get ids of their own, since it may come to lie in one database with its source."""
    counter = db.execute("SELECT seq FROM event_sequence WHERE aggregate_id = ?", [session]).fetchone()
    seq, ids = counter[0] if counter else 0, dict[str, str]()
    for seq, message in enumerate(messages, seq + 1):  # noqa: B020
        id = ids[message.id] = new_id("msg", message.created, seq) if fork_of else message.id
        data = message.data()
        if message.type == "compaction" and (kept := (data.get("metadata") or {}).get("keepID")) in ids:
            data["metadata"]["keepID"] = ids[kept]
        row = {"id": id, "session_id": session, "type": message.type, "seq": seq, "data": json.dumps(data)}
        insert(db, "session_message", row | {"time_created": message.created, "time_updated": message.updated})
        for blob in message.blobs(fork_of or session):
            insert(db, "blob", blob, "ON CONFLICT DO NOTHING")
            reference = {"session_id": session, "message_id": id, "hash": blob["hash"], "seq": seq}
            insert(db, "blob_ref", reference, "ON CONFLICT DO NOTHING")
    # OpenCode numbers its next message from this.
    insert(db, "event_sequence", {"aggregate_id": session, "seq": seq}, "ON CONFLICT DO UPDATE SET seq = excluded.seq")


def remove(db: sqlite3.Connection, session: str, ids: Iterable[str]) -> None:
    rows = [(session, id) for id in ids]
    db.executemany("DELETE FROM session_message WHERE session_id = ? AND id = ?", rows)
    db.executemany("DELETE FROM blob_ref WHERE session_id = ? AND message_id = ?", rows)
    if rows:
        # It says what the model has been told, in messages that may now be gone. OpenCode makes it anew.
        db.execute("DELETE FROM instruction_state WHERE session_id = ?", [session])


def new_id(prefix: str, milliseconds: int, count: int = 0, descending: bool = False) -> str:
    """OpenCode's ids sort by time: messages and their parts the oldest first, and sessions the newest."""
    order = milliseconds * 0x1000 + count % 0x1000
    return f"{prefix}_{(~order if descending else order) & _TIME_BITS:012x}{secrets.token_hex(7)}"
