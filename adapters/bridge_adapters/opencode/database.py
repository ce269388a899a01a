"""Carrying one conversation between the user's database and the sandboxed server's own.

The user's database names programs and remote settings that OpenCode runs, so a server that runs a project's code
cannot share it. Nor is that server's file ever opened again: its conversation comes back from its events. All blocks.
"""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bridge_adapters.common.schema import as_list, as_object, as_text
from bridge_adapters.opencode.project import OpenCodeProject

Event = tuple[str, dict[str, Any]]

KEPT_EVENTS = (
    *("session.created", "session.updated", "todo.updated"),
    *("message.updated", "message.removed", "message.part.updated", "message.part.removed"),
)
_READ_LOCK_SECONDS = 0.5
_WHOLE_TABLES = ("migration", "data_migration", "project")
_LOGIN_TABLES = ("account", "account_state", "control_account", "credential")
_FAMILY = """WITH RECURSIVE family(id) AS (
    SELECT ? UNION SELECT session.id FROM users.session JOIN family ON parent_id = family.id
) SELECT id FROM family"""


def open_to_read(file: Path) -> sqlite3.Connection:
    path = Path(os.path.realpath(file))
    # With no log beside it nobody has it open, and even a read-only opening would leave one there.
    options = "mode=ro" if os.path.exists(f"{path}-wal") else "mode=ro&immutable=1"
    return sqlite3.connect(f"{path.as_uri()}?{options}", uri=True, timeout=_READ_LOCK_SECONDS)


def seed(users: Path, private: Path, conversation: str | None, converting: bool = False) -> None:
    """Makes a database with the conversation and those of its subagents, and the logins unless it is `converting`."""
    with contextlib.closing(sqlite3.connect(private.as_uri(), timeout=30, uri=True)) as db, db:
        db.execute("ATTACH ? AS users", [f"{users.as_uri()}?mode=ro"])
        db.execute("BEGIN")
        schema = "SELECT name, sql FROM users.sqlite_master WHERE sql NOT NULL AND name NOT LIKE 'sqlite_%'"
        statements = dict(db.execute(schema))
        for statement in statements.values():
            db.execute(statement)
        for table in filter(statements.__contains__, _WHOLE_TABLES if converting else _WHOLE_TABLES + _LOGIN_TABLES):
            db.execute(f"INSERT INTO main.{table} SELECT * FROM users.{table}")
        for table in ("session", "message", "part", "todo"):
            rows = f"SELECT * FROM users.{table} WHERE {'id' if table == 'session' else 'session_id'} IN ({_FAMILY})"
            db.execute(f"INSERT INTO main.{table} {rows}", [conversation])


def store(users: Path, project: OpenCodeProject, conversation: str, events: Iterable[Event], new: bool = False) -> None:
    """Writes what the events say of this conversation and its subagents, and nothing about any other."""
    with contextlib.closing(sqlite3.connect(users, timeout=30)) as db, db:
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("BEGIN IMMEDIATE")
        if new and db.execute("SELECT 1 FROM session WHERE id = ?", [conversation]).fetchone():
            raise sqlite3.IntegrityError(f"the new conversation has the id of an old one, {conversation}")
        family = {row[0] for row in db.execute(_FAMILY.replace("users.", ""), [conversation])}
        for kind, event in events:
            session, info = as_text(event.get("sessionID")), as_object(event.get("info"))
            # A row's parent can be gone, as when a message was removed while a part of it was being written.
            with contextlib.suppress(sqlite3.IntegrityError):
                if kind == "session.created" and (as_text(info.get("parentID")) in family or session == conversation):
                    _add_session(db, project, session, info, is_main=session == conversation)
                    family.add(session)
                elif session in family:
                    _apply(db, session, kind, event)


def _insert(db: sqlite3.Connection, table: str, row: dict[str, object], ending: str = "") -> None:
    now = int(time.time() * 1000)
    row = {"time_created": now, "time_updated": now} | row
    db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) {ending}", [*row.values()])


def _add_session(
    db: sqlite3.Connection, project: OpenCodeProject, session: str, info: dict[str, Any], is_main: bool
) -> None:
    owner, top = as_text(info.get("projectID")), project.folders[-1]
    worktree = "/" if owner == "global" else str(top)
    _insert(db, "project", {"id": owner, "worktree": worktree, "sandboxes": "[]"}, "ON CONFLICT DO NOTHING")
    denials = [
        {"permission": as_text(rule.get("permission")), "pattern": as_text(rule.get("pattern")), "action": "deny"}
        for rule in map(as_object, as_list(info.get("permission")))
        if rule.get("action") == "deny"
    ]
    row: dict[str, object] = {name: as_text(info.get(name)) for name in ("slug", "title", "version")}
    row |= {"id": session, "project_id": owner, "parent_id": None if is_main else as_text(info.get("parentID"))}
    row |= {"directory": str(project.directory), "path": "/".join(project.directory.relative_to(top).parts)}
    _insert(db, "session", row | {"permission": json.dumps(denials) if denials else None})


def _apply(db: sqlite3.Connection, session: str, kind: str, event: dict[str, Any]) -> None:
    match kind:
        case "session.updated":
            db.execute("UPDATE session SET time_updated = ? WHERE id = ?", [int(time.time() * 1000), session])
        case "message.updated":
            created = as_object((info := as_object(event.get("info"))).get("time")).get("created")
            known = isinstance(created, int) and 0 < created < 1 << 53
            _upsert(db, "message", session, info, {"time_created": created} if known else {})
        case "message.part.updated":
            message = as_text((part := as_object(event.get("part"))).get("messageID"))
            if db.execute("SELECT 1 FROM message WHERE id = ? AND session_id = ?", [message, session]).fetchone():
                _upsert(db, "part", session, part, {"message_id": message})
        case "message.removed":
            db.execute(
                "DELETE FROM message WHERE id = ? AND session_id = ?", [as_text(event.get("messageID")), session]
            )
        case "message.part.removed":
            db.execute("DELETE FROM part WHERE id = ? AND session_id = ?", [as_text(event.get("partID")), session])
        case "todo.updated":
            db.execute("DELETE FROM todo WHERE session_id = ?", [session])
            for position, todo in enumerate(map(as_object, as_list(event.get("todos")))):
                row: dict[str, object] = {name: as_text(todo.get(name)) for name in ("content", "status", "priority")}
                _insert(db, "todo", row | {"session_id": session, "position": position})


def _upsert(db: sqlite3.Connection, table: str, session: str, item: dict[str, Any], more: dict[str, object]) -> None:
    data = {key: value for key, value in item.items() if key not in ("id", "sessionID", "messageID")}
    update = "SET data = excluded.data, time_updated = excluded.time_updated WHERE session_id = excluded.session_id"
    row = {"id": as_text(item.get("id")), "session_id": session, "data": json.dumps(data), **more}
    _insert(db, table, row, f"ON CONFLICT DO UPDATE {update}")
