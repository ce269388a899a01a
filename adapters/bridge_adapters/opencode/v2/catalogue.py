"""OpenCode 2 keeps the catalogue of models that it downloads in its database, so a new one would start without it.

One copy is kept beside the conversations' databases, and lent to each with the user's own settings. All of it blocks.
"""

import sqlite3
from pathlib import Path

from bridge_adapters.opencode.v2.database import compact, create_like, insert, reading, reading_users, writing

FILE_NAME = "catalogue.db"

_CATALOGUE = "key LIKE 'models-dev:%'"
_BORROWED = f"{_CATALOGUE} OR key LIKE 'wellknown:%'"
_SETTINGS = f"{_BORROWED} OR key LIKE 'websearch%'"


def lend(private: Path, users: Path, shared: Path) -> None:
    """Also gives a new database its tables, so that the server finds all this and the logins as it starts."""
    for opened, keys in ((reading_users(users), _SETTINGS), (reading(shared), _CATALOGUE)):
        with opened as source:
            if source:
                create_like(source, private)
                _copy_newer(source, private, keys)


def take_back(private: Path, shared: Path) -> None:
    """The catalogue is larger than most conversations, and an organisation's settings can hold keys."""
    with reading(private) as source:
        if source is None:
            return
        create_like(source, shared)
        _copy_newer(source, shared, _CATALOGUE)
    with writing(private) as db:
        db.execute(f"DELETE FROM kv WHERE {_BORROWED}")
    compact(private)


def _copy_newer(source: sqlite3.Connection, file: Path, keys: str) -> None:
    with writing(file) as db:
        had = dict(db.execute(f"SELECT key, time_updated FROM kv WHERE {keys}"))
        for key, updated in source.execute(f"SELECT key, time_updated FROM kv WHERE {keys}").fetchall():
            if updated > had.get(key, -1):
                db.execute("DELETE FROM kv WHERE key = ?", [key])
                insert(db, "kv", dict(source.execute("SELECT * FROM kv WHERE key = ?", [key]).fetchone()))
