"""The memories' SQLite file. It is open only during a call, so that any thread or process can use it."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from bridge.model.errors import StorageError

_FORMAT = 1
_LOCK_SECONDS = 5
_SCHEMA = (
    # `project` is empty for all projects. `gist` is the same for two texts that say the same.
    "CREATE TABLE memories (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, project TEXT NOT NULL,"
    " deleted INTEGER NOT NULL, gist TEXT NOT NULL, session TEXT, author TEXT NOT NULL, body TEXT NOT NULL)",
    "CREATE INDEX memories_by_project ON memories (project, deleted, author)",
    "CREATE INDEX memories_by_gist ON memories (gist)",
    "CREATE INDEX memories_by_session ON memories (session)",
    "CREATE TABLE revisions (memory INTEGER NOT NULL, body TEXT NOT NULL)",
    "CREATE INDEX revisions_by_memory ON revisions (memory)",
    # The text is split beforehand, by `words.py`, so the tokenizer has only to stem it.
    "CREATE VIRTUAL TABLE words USING fts5(text, tokenize = 'porter ascii', detail = none, columnsize = 0)",
    f"PRAGMA user_version = {_FORMAT}",
)


@contextlib.contextmanager
def transaction(file: Path, writes: bool = False, creates: bool = False) -> Iterator[sqlite3.Connection]:
    """Without `creates`, a file that is not there counts as empty, and is not made."""
    try:
        if creates:
            file.parent.mkdir(mode=0o700, exist_ok=True)
            if not file.exists():  # Closing a descriptor of the file would drop the locks of other threads.
                with contextlib.suppress(FileExistsError):
                    file.touch(mode=0o600, exist_ok=False)
        is_there = creates or (file.exists() and file.stat().st_size > 0)
        connection = sqlite3.connect(file if is_there else ":memory:", _LOCK_SECONDS, isolation_level=None)
        with contextlib.closing(connection) as db:
            db.execute("PRAGMA secure_delete = ON")
            db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            if (found := db.execute("PRAGMA user_version").fetchone()[0]) > _FORMAT:
                raise StorageError(f"{file} was written by a newer bridge. Upgrade bridge.")
            for statement in () if found else _SCHEMA:
                db.execute(statement)
            yield db
            db.execute("COMMIT")
    except (sqlite3.Error, OSError) as error:
        raise StorageError(
            f"Cannot use the memories in {file}: {getattr(error, 'strerror', None) or error}."
        ) from error
