"""Forking a conversation into another folder, by copying its rows. All of it blocks.

OpenCode's own fork stays in its source's folder. Even a question about the source makes the server load that folder,
and run its plugins with nobody to check them. So the server hears only of the copy.
"""

import contextlib
import json
import secrets
import sqlite3
import time
from collections.abc import Mapping
from typing import Any

from bridge.model.errors import HostError, Problem
from bridge.model.forks import ForkPoint
from bridge_adapters.common.history import parsed
from bridge_adapters.common.schema import as_objects
from bridge_adapters.opencode import locations
from bridge_adapters.opencode.project import OpenCodeProject

_RANDOM_END = 14
"""An id ends in this many random characters. What comes before them gives the order."""


def copy_if_elsewhere(env: Mapping[str, str], project: OpenCodeProject, point: ForkPoint, title: str) -> str | None:
    """Returns the copy's id, or None if the conversation is in this folder."""
    try:
        address = f"{locations.database(env).as_uri()}?mode=rw"
        with contextlib.closing(sqlite3.connect(address, uri=True, timeout=30)) as db, db:
            db.row_factory = sqlite3.Row
            db.execute("BEGIN IMMEDIATE")
            if not (source := db.execute("SELECT * FROM session WHERE id = ?", [point.conversation]).fetchone()):
                raise HostError(Problem.CANNOT_RESUME, f"It no longer has the conversation {point.conversation}.")
            if source["directory"] == str(project.directory):
                return None
            copy = _copy_session(db, source, project, title)
            _copy_messages(db, source, copy, point)
            return copy
    except (sqlite3.Error, IndexError, ValueError) as error:
        raise HostError(Problem.CANNOT_RESUME, f"Its conversation could not be copied: {error}") from None


def _copy_session(db: sqlite3.Connection, source: sqlite3.Row, project: OpenCodeProject, title: str) -> str:
    denials = [rule for rule in as_objects(json.loads(source["permission"] or "[]")) if rule.get("action") == "deny"]
    now, path = int(time.time() * 1000), "/".join(project.directory.relative_to(project.folders[-1]).parts)
    row = {name: source[name] for name in ("project_id", "slug", "version", "agent", "model")}
    row |= {"id": _like(source["id"]), "title": title, "directory": str(project.directory), "path": path}
    row |= {"permission": json.dumps(denials) if denials else None, "time_created": now, "time_updated": now}
    _insert(db, "session", row)
    return str(row["id"])


def _copy_messages(db: sqlite3.Connection, source: sqlite3.Row, copy: str, point: ForkPoint) -> None:
    undone, ids = parsed(source["revert"]).get("messageID"), dict[Any, str]()
    messages = db.execute("SELECT * FROM message WHERE session_id = ? ORDER BY time_created, id", [source["id"]])
    for message in messages.fetchall():
        is_prompt = parsed(message["data"]).get("role") == "user"
        if message["id"] == undone or (is_prompt and point.leaves_out(message["time_created"] / 1000)):
            break
        new = ids[message["id"]] = _like(message["id"])
        data = _relinked(message["data"], "parentID", ids)
        _insert(db, "message", {**message, "id": new, "session_id": copy, "data": data})
    for part in db.execute("SELECT * FROM part WHERE session_id = ?", [source["id"]]).fetchall():
        if owner := ids.get(part["message_id"]):
            data = _relinked(part["data"], "tail_start_id", ids)
            _insert(
                db, "part", {**part, "id": _like(part["id"]), "session_id": copy, "message_id": owner, "data": data}
            )


def _relinked(data: str, field: str, ids: Mapping[Any, str]) -> str:
    """Has a field that names a message name its copy."""
    record = parsed(data)
    named = record.get(field)
    return json.dumps(record | {field: ids[named]}) if isinstance(named, str) and named in ids else data


def _like(id: str) -> str:
    return id[:-_RANDOM_END] + secrets.token_hex(_RANDOM_END // 2)


def _insert(db: sqlite3.Connection, table: str, row: Mapping[str, object]) -> None:
    db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()])
