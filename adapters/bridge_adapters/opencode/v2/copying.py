"""Carrying a conversation between its private database and the user's, as a merge of messages. All of it blocks.

The private database lists the messages that it has seen in each other copy. That tells one that was undone there from
one that was added here. Only finished messages travel, and no job, schedule or waiting prompt, so nothing that arrives
in the user's database gives their background service a turn to resume.
"""

import heapq
import sqlite3
from collections.abc import Iterable
from typing import Any, Literal

from bridge_adapters.opencode.v2 import messages
from bridge_adapters.opencode.v2.database import family_of, insert, session_row, tables_of
from bridge_adapters.opencode.v2.messages import MessageRow, messages_of

Copy = Literal["version 1", "version 2"]

# OpenCode passes over tables whose names start with an underscore.
_SEEN = "_bridge_seen"
_CARRIED = (
    *("id", "parent_id", "slug", "title", "version", "metadata", "agent", "model", "cost", "time_created"),
    *("time_updated", "time_idle", "idle_outcome", "tokens_input", "tokens_output", "tokens_reasoning"),
    *("tokens_cache_read", "tokens_cache_write"),
)
_PLACE = ("project_id", "directory", "path")


def seen_in(private: sqlite3.Connection | None, copy: Copy, session: str) -> set[str]:
    if private is None or _SEEN not in tables_of(private):
        return set()
    query = f"SELECT message FROM {_SEEN} WHERE copy = ? AND session = ?"
    return {row[0] for row in private.execute(query, [copy, session])}


def note_seen(private: sqlite3.Connection, copy: Copy, session: str, ids: Iterable[str], anew: bool = False) -> None:
    private.execute(f"CREATE TABLE IF NOT EXISTS {_SEEN} (copy, session, message, UNIQUE (copy, session, message))")
    if anew:
        private.execute(f"DELETE FROM {_SEEN} WHERE copy = ? AND session = ?", [copy, session])
    private.executemany(f"INSERT OR IGNORE INTO {_SEEN} VALUES (?, ?, ?)", [(copy, session, id) for id in ids])


def merged(
    session: str, private: sqlite3.Connection | None, users: sqlite3.Connection | None, older: list[MessageRow]
) -> list[MessageRow]:
    """The conversation with what all its copies have added. `older` is what version 1 has, once converted."""
    own, theirs = messages_of(private, session), messages_of(users, session)
    seen = seen_in(private, "version 2", session)
    undone = seen - {each.id for each in theirs} if session_row(users, session) else set()
    found = {each.id: each for each in own if each.id not in undone}
    for each in heapq.merge(theirs, older, key=lambda each: each.created):
        if each.id not in undone:
            found.setdefault(each.id, each)
    return list(found.values())


def take_in(
    private: sqlite3.Connection,
    conversation: str,
    users: sqlite3.Connection | None,
    converted: sqlite3.Connection | None,
    older: dict[str, list[MessageRow]],
) -> None:
    """Brings the conversation and those of its subagents up to date. `older` is by session."""
    sources = [each for each in (users, converted) if each and session_row(each, conversation)]
    is_here = session_row(private, conversation)
    place = _place_of(private, conversation) if is_here else _add_project(private, sources[0], conversation)
    for source in sources:
        for session in family_of(source, conversation):
            if not session_row(private, session):
                _add_session(private, source, session, place, with_rules=True)
    for session in family_of(private, conversation):
        whole, had = merged(session, private, users, older.get(session, [])), messages.ids_of(private, session)
        finished = {each.id for each in messages_of(private, session)}
        messages.remove(private, session, finished - {each.id for each in whole})
        messages.append(private, session, [each for each in whole if each.id not in had])
        if session_row(users, session):
            note_seen(private, "version 2", session, (each.id for each in messages_of(users, session)), anew=True)


def take_settings(db: sqlite3.Connection, session: str, source: dict[str, Any]) -> None:
    """Gives a session that was just created the model, the agent and the rules of the one that it goes on from."""
    settings = "model = coalesce(model, :model), agent = coalesce(agent, :agent), permission = :permission"
    db.execute(f"UPDATE session_v2 SET {settings} WHERE id = :id", source | {"id": session})


def give_out(private: sqlite3.Connection, conversation: str, users: sqlite3.Connection) -> dict[str, list[str]]:
    """Adds to the user's copy, or makes one. Returns the ids that it added, by session, for `note_seen`."""
    is_there, given = session_row(users, conversation), {}
    place = _place_of(users, conversation) if is_there else _add_project(users, private, conversation)
    for session in family_of(private, conversation):
        had = messages.ids_of(users, session)
        if session_row(users, session):
            had |= seen_in(private, "version 2", session)
        else:
            # The rules that bridge gave it are for its own server.
            _add_session(users, private, session, place, with_rules=False)
        if new := [each for each in messages_of(private, session) if each.id not in had]:
            _end_undo(users, session)
            messages.append(users, session, new)
            update = "UPDATE session_v2 SET time_updated = max(time_updated, ?) WHERE id = ?"
            users.execute(update, [new[-1].created, session])
            given[session] = [each.id for each in new]
    return given


def _end_undo(db: sqlite3.Connection, session: str) -> None:
    """As a prompt does. Otherwise the new messages would count as undone too."""
    if (first := messages.first_undone(db, session)) is not None:
        undone = db.execute("SELECT id FROM session_message WHERE session_id = ? AND seq >= ?", [session, first])
        messages.remove(db, session, [row[0] for row in undone])
        db.execute("UPDATE session_v2 SET revert = NULL WHERE id = ?", [session])


def _place_of(db: sqlite3.Connection, session: str) -> dict[str, Any]:
    row = session_row(db, session)
    assert row
    return {name: row[name] for name in _PLACE}


def _add_project(db: sqlite3.Connection, source: sqlite3.Connection, session: str) -> dict[str, Any]:
    """Returns the session's place."""
    place = _place_of(source, session)
    for project in source.execute("SELECT * FROM project WHERE id = ?", [place["project_id"]]):
        insert(db, "project", dict(project), "ON CONFLICT DO NOTHING")
    return place


def _add_session(
    db: sqlite3.Connection, source: sqlite3.Connection, session: str, place: dict[str, Any], with_rules: bool
) -> None:
    row = session_row(source, session) or {}
    names = (*_CARRIED, "permission") if with_rules else _CARRIED
    insert(db, "session_v2", {name: row[name] for name in names if name in row} | place)


def delete(db: sqlite3.Connection, conversation: str) -> None:
    """With its subagents' conversations. The foreign keys take their messages and events along."""
    family, tables = [(id,) for id in family_of(db, conversation)], tables_of(db)
    images = "SELECT hash FROM blob_ref WHERE session_id = ?"
    hashes = [tuple(row) for id in family for row in db.execute(images, id)] if "blob" in tables else []
    db.executemany("DELETE FROM event_sequence WHERE aggregate_id = ?", family)
    db.executemany("DELETE FROM session_v2 WHERE id = ?", family)
    if "job" in tables:
        db.executemany("DELETE FROM job WHERE session_id = ?", family)
    if hashes:
        db.executemany("DELETE FROM blob WHERE hash = ? AND hash NOT IN (SELECT hash FROM blob_ref)", hashes)
