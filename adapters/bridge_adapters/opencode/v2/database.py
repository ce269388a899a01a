"""Opening OpenCode 2's databases: the user's, and the one that bridge keeps for each conversation. All of it blocks.

The user's background service resumes every unfinished turn that it finds in their database, with no gate. So no
server of bridge's ever opens that one.
"""

import contextlib
import re
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from bridge.model.adapter import HostContext
from bridge.model.errors import HostError, Problem
from bridge_adapters.opencode.database import open_to_read

VERSION_1_TABLES = ("session", "message", "part", "todo", "session_share")

_FAMILY = """
    WITH RECURSIVE family(id) AS (
        SELECT id FROM session_v2 WHERE id = ?
        UNION SELECT session_v2.id FROM session_v2 JOIN family ON parent_id = family.id
    ) SELECT id FROM family
"""


def store_of(context: HostContext) -> Path:
    return context.store or context.folder / "store"


def private_database(context: HostContext, conversation: str) -> Path:
    if not re.fullmatch(r"[\w-]{1,200}", conversation, re.ASCII):
        raise HostError(Problem.CANNOT_RESUME, f"{conversation!r} is not the id of a conversation.")
    return store_of(context) / conversation / "opencode.db"


def tables_of(db: sqlite3.Connection) -> set[str]:
    return {row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def reading_users(file: Path) -> contextlib.AbstractContextManager[sqlite3.Connection | None]:
    """As `reading`, but it leaves no file beside the database."""
    return reading(file, open_to_read)


def _open(file: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{file.absolute().as_uri()}?mode=rw", uri=True, timeout=30)


@contextlib.contextmanager
def reading(
    file: Path | None, opener: Callable[[Path], sqlite3.Connection] = _open
) -> Iterator[sqlite3.Connection | None]:
    """One moment of one of bridge's own databases, or None if version 2 has never used it."""
    if file is None or not file.is_file():
        yield None
        return
    with contextlib.closing(opener(file)) as db:
        db.row_factory = sqlite3.Row
        db.text_factory = lambda data: data.decode(errors="replace")
        db.execute("BEGIN")
        yield db if "session_v2" in tables_of(db) else None


@contextlib.contextmanager
def writing(file: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, in a database that exists."""
    with contextlib.closing(_open(file)) as db, db:
        db.row_factory = sqlite3.Row
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA secure_delete = ON")
        db.execute("BEGIN IMMEDIATE")
        yield db


def compact(file: Path) -> None:
    """Also drops what OpenCode has overwritten or deleted, which stays in a database's free pages."""
    with contextlib.closing(_open(file)) as db:
        db.execute("VACUUM")


def create_like(source: sqlite3.Connection, file: Path) -> None:
    """Makes an empty database of the same format, unless the file has tables by now."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(mode=0o600)
    schema = "SELECT tbl_name, sql FROM sqlite_master WHERE sql NOT NULL AND type IN ('table', 'index') ORDER BY rowid"
    with writing(file) as db:
        if tables_of(db):
            return
        for table, statement in source.execute(schema):
            if table not in VERSION_1_TABLES and not table.startswith(("sqlite_", "_")):
                db.execute(statement)
        for row in source.execute("SELECT * FROM migration"):
            insert(db, "migration", dict(row))


def conversion_time(db: sqlite3.Connection | None) -> int:
    """When version 2 finished converting version 1's conversations in it, in milliseconds since 1970, or 0."""
    query = "SELECT time_updated FROM kv WHERE key = 'migration.v1-v2' AND json_extract(value, '$.phase') = 'completed'"
    row = db and db.execute(query).fetchone()
    return row[0] if row else 0


def migrations_of(db: sqlite3.Connection) -> set[str]:
    return {row[0] for row in db.execute("SELECT id FROM migration")}


def insert(db: sqlite3.Connection, table: str, row: Mapping[str, Any], ending: str = "") -> None:
    """Leaves out the columns that this release's table does not have."""
    names = [name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [table]) if name in row]
    columns, marks = ", ".join(f'"{name}"' for name in names), ", ".join("?" * len(names))
    db.execute(f"INSERT INTO {table} ({columns}) VALUES ({marks}) {ending}", [row[name] for name in names])


def session_row(db: sqlite3.Connection | None, session: str) -> dict[str, Any] | None:
    row = db and db.execute("SELECT * FROM session_v2 WHERE id = ?", [session]).fetchone()
    return dict(row) if row else None


def family_of(db: sqlite3.Connection, conversation: str) -> list[str]:
    """The conversation and those of its subagents, each after its parent."""
    return [row[0] for row in db.execute(_FAMILY, [conversation])]
