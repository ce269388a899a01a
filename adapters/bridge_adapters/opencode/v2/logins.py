"""Lending the user's logins to a private database, for as long as its server runs, and returning renewed tokens."""

import hashlib
import json
import sqlite3
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bridge.model import textfiles
from bridge_adapters.common.history import parsed
from bridge_adapters.common.schema import as_count, as_object, as_text
from bridge_adapters.opencode import locations
from bridge_adapters.opencode.v2.database import compact, insert, reading, reading_users, tables_of, writing

Row = dict[str, Any]

_LENT = "_bridge_lent"
_TOKENS = ("access", "refresh", "expires")
_METHODS = {"openai": "chatgpt-browser", "github-copilot": "device", "opencode": "device", "xai": "device"}
"""The ways of logging in that OpenCode 2 ascribes to version 1's logins."""
_DUE_SECONDS = 360
"""OpenCode renews a token that has five minutes left."""
_exchanging = threading.Lock()


def users_logins(env: Mapping[str, str]) -> tuple[list[Row], list[str]]:
    """Rows of `credential`, and the addresses of the organisations whose settings come with a login. Blocks."""
    with reading_users(locations.database(env)) as db:
        rows = list(map(dict, db.execute("SELECT * FROM credential"))) if db else []
        stored = db and db.execute("SELECT value FROM kv WHERE key = 'wellknown:sources'").fetchone()
        sources = json.loads(stored[0]) if stored else []
        # Converting took in version 1's logins, so one that is missing now was logged out.
        if db and "session" in tables_of(db):
            return rows, sources
    known = {row["integration_id"] for row in rows}
    for name, login in _version_1_logins(env).items():
        if (provider := name.rstrip("/")) not in known and (value := _converted(provider, as_object(login))):
            id, label = f"cred_{_digest(provider)[:26]}", "OAuth" if value["type"] == "oauth" else "API key"
            row = {"id": id, "integration_id": provider, "label": label, "value": json.dumps(value)}
            rows.append(row | {"time_created": 0, "time_updated": 0})
            sources += [provider] if login["type"] == "wellknown" else []
    return rows, sources


def brings_settings(env: Mapping[str, str]) -> bool:
    """Whether a login comes with settings from a server, as an organisation's or OpenCode Console's does. Blocks."""
    rows, sources = users_logins(env)
    return bool(sources or env.get("OPENCODE_API_KEY") or any(row["integration_id"] == "opencode" for row in rows))


def _version_1_logins(env: Mapping[str, str]) -> dict[str, Any]:
    try:
        return parsed(textfiles.decode(locations.version_1_logins(env).read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def _converted(provider: str, login: Mapping[str, Any]) -> Row | None:
    match login:
        case {"type": "api", "key": str(key)}:
            return {"type": "key", "key": key} | ({"metadata": login["metadata"]} if login.get("metadata") else {})
        case {"type": "wellknown", "token": str(key)}:
            return {"type": "key", "key": key}
        case {"type": "oauth", "access": str(), "refresh": str(), "expires": int()}:
            about = {"accountID": login.get("accountId"), "enterpriseUrl": login.get("enterpriseUrl")}
            value = {"type": "oauth", "methodID": _METHODS.get(provider, "oauth")} | {k: login[k] for k in _TOKENS}
            return value | ({"metadata": {k: v for k, v in about.items() if v}} if any(about.values()) else {})
    return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _mark(login: Mapping[str, Any]) -> str:
    """Tells one set of tokens from the next. Both versions give them the same names."""
    return _digest(json.dumps([login.get(name) for name in _TOKENS])) if login.get("type") == "oauth" else ""


class LentLogins:
    def __init__(self, env: Mapping[str, str], private: Path) -> None:
        self._env = env
        self._private = private
        self._lent: tuple[list[Row], list[str]] | None = None
        self._expiries: dict[str, float] = {}
        self._is_over = False
        self.locks = locations.locks(env)

    def exchange(self) -> None:
        """Returns what the server has renewed, and then gives it the user's logins as they are now. Blocks."""
        with _exchanging:
            if self._is_over:
                return
            had = self._return_renewals()
            rows, sources = logins = users_logins(self._env)
            if had is None or (logins == self._lent and had == {row["id"]: row["value"] for row in rows}):
                return
            with writing(self._private) as db:
                if _values(db) != had:
                    return  # It has just renewed one, which the next exchange returns.
                db.execute(f"CREATE TABLE IF NOT EXISTS {_LENT} (id PRIMARY KEY, mark)")
                _clear(db)
                for row in rows:
                    insert(db, "credential", row)
                    db.execute(f"INSERT INTO {_LENT} VALUES (?, ?)", [row["id"], _mark(parsed(row["value"]))])
                db.execute("INSERT OR REPLACE INTO kv VALUES ('wellknown:sources', ?, 0, 0)", [json.dumps(sources)])
            self._lent = logins
            expiries = {row["id"]: as_count(parsed(row["value"]).get("expires")) / 1000 for row in rows}
            self._expiries = {id: expiry for id, expiry in expiries.items() if expiry}

    def take_back(self) -> None:
        """For when the server has ended. No login stays in the private database. Blocks."""
        with _exchanging:
            self._is_over = True
            if self._return_renewals() is not None:
                with writing(self._private) as db:
                    _clear(db)

    def due_locks(self) -> list[Path]:
        """The locks under which any OpenCode would renew the logins that are about to expire."""
        due = (id for id, expiry in self._expiries.items() if expiry - time.time() < _DUE_SECONDS)
        names = (hashlib.sha1(f"credential-refresh:{id}".encode(), usedforsecurity=False).hexdigest() for id in due)
        return [self.locks / f"{name}.lock" for name in names]

    def _return_renewals(self) -> dict[str, str] | None:
        """Gives the private logins by id, or None if the server has not made its tables yet."""
        with reading(self._private) as db:
            if db is None:
                return None
            values = _values(db)
            lent = dict(db.execute(f"SELECT id, mark FROM {_LENT}")) if _LENT in tables_of(db) else {}
        for id, value in values.items():
            if (old := lent.get(id)) and _mark(parsed(value)) not in (old, ""):
                self._replace_in_database(id, old, value)
                self._replace_in_file(old, parsed(value))
        return values

    def _replace_in_database(self, id: str, old: str, value: str) -> None:
        """Only the tokens that were lent are replaced, so a newer login or a logout stands."""
        with reading_users(file := locations.database(self._env)) as db:
            stored = _values(db).get(id) if db else None
        if stored and _mark(parsed(stored)) == old:
            with writing(file) as db:
                update = "UPDATE credential SET value = ?, time_updated = ? WHERE id = ? AND value = ?"
                db.execute(update, [value, int(time.time() * 1000), id, stored])

    def _replace_in_file(self, old: str, renewed: Mapping[str, Any]) -> None:
        logins = _version_1_logins(self._env)
        if stale := [login for login in map(as_object, logins.values()) if _mark(login) == old]:
            for login in stale:
                login.update({name: renewed[name] for name in _TOKENS if name in renewed})
            textfiles.write_atomically(locations.version_1_logins(self._env).resolve(), json.dumps(logins, indent=2))


def _values(db: sqlite3.Connection) -> dict[str, str]:
    return {id: as_text(value) for id, value in db.execute("SELECT id, value FROM credential")}


def wipe_copy(file: Path) -> None:
    """Takes the logins, and the settings that came with them, out of a copy of a private database. Blocks."""
    with writing(file) as db:
        _clear(db)
        if "kv" in tables_of(db):
            db.execute("DELETE FROM kv WHERE key LIKE 'wellknown:%'")
    compact(file)


def _clear(db: sqlite3.Connection) -> None:
    for table in tables_of(db) & {"credential", _LENT}:
        db.execute(f"DELETE FROM {table}")
