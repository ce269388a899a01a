"""The database's layout and its version."""

import sqlite3

from bridge.model.errors import StorageError

APPLICATION_ID = 0x42524447  # "BRDG"

# Step N takes version N to N + 1. A released step never changes.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE events (seq INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL, type TEXT NOT NULL,"
        " body TEXT NOT NULL)",
        "CREATE INDEX events_by_session ON events (session, seq)",
        "CREATE INDEX events_by_type ON events (type, seq)",
        # `state` is the fold of the session's events, kept so that a long log opens as fast as a short one.
        # `owner` is the process that drives the session now.
        "CREATE TABLE sessions (id TEXT PRIMARY KEY, parent TEXT, owner TEXT, state TEXT NOT NULL)",
        "CREATE INDEX sessions_by_parent ON sessions (parent)",
    ),
)
VERSION = len(MIGRATIONS)


def migrate(db: sqlite3.Connection, name: str) -> None:
    """Brings the database to `VERSION`, within the caller's transaction."""
    version = checked_version(db, name)
    for step in MIGRATIONS[version:]:
        for statement in step:
            db.execute(statement)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {VERSION}")


def checked_version(db: sqlite3.Connection, name: str) -> int:
    """Refuses a database that this release must not touch."""
    query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
    version, application, tables = db.execute(query).fetchone()
    if tables and application != APPLICATION_ID:
        raise StorageError(f"{name} is not a bridge database. Move it away, or set BRIDGE_HOME to another folder.")
    if version > VERSION:
        raise StorageError(
            f"{name} was written by a newer bridge (format {version}; this one reads up to {VERSION}). Upgrade bridge."
        )
    return int(version)
