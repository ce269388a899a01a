"""The room that the log takes: measuring it, giving it back, and copying it while it is in use."""

import contextlib
import sqlite3
from pathlib import Path

from bridge.store.log import UNFINISHED, EventLog

_WORTH_COMPACTING = 0.25
"""Rewriting the whole file holds up the hub, and new events fill free pages anyway."""


def _reading(path: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=5))


def bytes_by_session(path: Path) -> dict[str, int]:
    """Reads the whole log, on a connection of its own so that a thread can do it."""
    with _reading(path) as db:
        return dict(db.execute("SELECT session, sum(length(CAST(body AS BLOB))) FROM events GROUP BY session"))


def bytes_of(log: EventLog, session: str) -> int:
    return int(log.rows("SELECT total(length(CAST(body AS BLOB))) FROM events WHERE session = ?", session)[0][0])


def last_event_times(log: EventLog) -> dict[str, float]:
    last = "SELECT json_extract(body, '$.time') FROM events WHERE session = s.id ORDER BY seq DESC LIMIT 1"
    return dict(log.rows(f"SELECT id, ifnull(({last}), 0) FROM sessions s"))


def spare_bytes(log: EventLog) -> int:
    """What `compact` would give back, or 0 if that is not worth it."""
    ((free, pages, size),) = log.rows("SELECT * FROM pragma_freelist_count, pragma_page_count, pragma_page_size")
    return int(free * size) if free >= pages * _WORTH_COMPACTING else 0


def compact(log: EventLog) -> None:
    log.rows("VACUUM")
    flush(log)


def flush(log: EventLog) -> None:
    """Empties the write-ahead log, which still has the text of what was deleted. A reader can put that off."""
    log.rows("PRAGMA wal_checkpoint(TRUNCATE)")


def snapshot(path: Path, copy: Path) -> None:
    """Copies any SQLite database as it was at one moment, with the commits that only its write-ahead log has."""
    with _reading(path) as db, contextlib.closing(sqlite3.connect(copy)) as target:
        db.backup(target)


def disown(copy: Path) -> None:
    """Makes a log's copy resume nothing, since the original goes on with that work and it would be done twice."""
    with contextlib.closing(sqlite3.connect(copy)) as db, db:
        db.execute(f"UPDATE sessions SET owner = 'backup' WHERE owner IS NOT NULL OR {UNFINISHED}")


def counts(path: Path) -> tuple[int, int]:
    """Those of a log's sessions and events."""
    with _reading(path) as db:
        sessions, events = db.execute("SELECT (SELECT count(*) FROM sessions), count(*) FROM events").fetchone()
    return sessions, events
