"""Which major version of OpenCode a home belongs to."""

import contextlib
import sqlite3
from collections.abc import Mapping

from bridge_adapters.opencode import database, locations


def major_in_use(env: Mapping[str, str]) -> str | None:
    """Version 2 adds its tables to version 1's database, and keeps no `auth.json` of its own."""
    tables: set[str] = set()
    with contextlib.suppress(sqlite3.Error), contextlib.closing(database.open_to_read(locations.database(env))) as db:
        tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if "session_v2" in tables:
        return "2"
    return "1" if "session" in tables or (locations.data_folder(env) / "auth.json").exists() else None
