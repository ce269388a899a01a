"""The conversations of OpenCode 2's own terminal, as `bridge.model.history.History` describes them."""

import contextlib
import sqlite3
from collections.abc import Iterator, Mapping
from itertools import islice

from bridge.model.history import PastConversation, PastMessage
from bridge_adapters.common.history import as_title, joined
from bridge_adapters.common.schema import as_count, as_objects, as_text
from bridge_adapters.opencode import locations
from bridge_adapters.opencode.v2.database import conversion_time, reading_users
from bridge_adapters.opencode.v2.messages import MessageRow, messages_of

_UNTITLED = "New session - "

_SESSIONS = """
    SELECT id, directory, title, time_updated FROM session_v2 WHERE parent_id IS NULL AND time_archived IS NULL
"""
_FIRST_PROMPTS = """
    SELECT id, type, time_created, time_updated FROM session_message WHERE session_id = ? AND type = 'user' ORDER BY seq
"""


def conversations(env: Mapping[str, str], limit: int) -> list[PastConversation]:
    found: list[PastConversation] = []
    with contextlib.suppress(sqlite3.Error), reading_users(locations.database(env)) as db:
        if db:
            sessions = db.execute(f"{_SESSIONS} ORDER BY time_updated DESC")
            found.extend(islice(filter(None, (_describe(db, each) for each in sessions)), max(limit, 0)))
    return found


def conversation(env: Mapping[str, str], id: str) -> tuple[PastConversation, list[PastMessage]] | None:
    with contextlib.suppress(sqlite3.Error, UnicodeError), reading_users(locations.database(env)) as db:
        if db and (session := db.execute(f"{_SESSIONS} AND id = ?", [id]).fetchone()):
            past = _describe(db, session)
            return (past, [said for each in messages_of(db, id) for said in _said(each)]) if past else None
    return None


def last_said_at(env: Mapping[str, str], id: str) -> float:
    query = "SELECT max(time_created) FROM session_message WHERE session_id = ? AND type IN ('user', 'assistant')"
    with contextlib.suppress(sqlite3.Error, UnicodeError), reading_users(locations.database(env)) as db:
        return as_count(db and db.execute(query, [id]).fetchone()[0]) / 1000
    return 0


def converted_at(env: Mapping[str, str]) -> float:
    with contextlib.suppress(sqlite3.Error), reading_users(locations.database(env)) as db:
        return conversion_time(db) / 1000
    return 0


def _describe(db: sqlite3.Connection, session: sqlite3.Row) -> PastConversation | None:
    id, cwd, title = as_text(session["id"]), as_text(session["directory"]), as_text(session["title"]).strip()
    prompts = (MessageRow(db, *row) for row in db.execute(_FIRST_PROMPTS, [id]))
    if not (id and cwd and (first := next((said.text for each in prompts for said in _said(each)), None))):
        return None
    title = as_title(first if not title or title.startswith(_UNTITLED) else title)
    updated = as_count(session["time_updated"]) / 1000
    return PastConversation(host="opencode", id=id, cwd=cwd, title=title, updated_at=updated)


def _said(message: MessageRow) -> Iterator[PastMessage]:
    time = as_count(message.created) / 1000
    if message.type == "user":
        data = message.data()
        has_image = any(as_text(each.get("mime")).startswith("image/") for each in as_objects(data.get("files")))
        if text := as_text(data.get("text")).strip() or ("[Image]" if has_image else ""):
            yield PastMessage("user", text, time)
    elif message.type == "assistant":
        parts = as_objects(message.data().get("content"))
        if text := joined([as_text(each.get("text")) for each in parts if each.get("type") == "text"]):
            yield PastMessage("assistant", text, time)
