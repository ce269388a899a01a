"""Living beside OpenCode 2, which has version 1's program name and data folder, and none of its routes or hooks."""

import contextlib
import os
import re
import shlex
import sqlite3
from collections.abc import Mapping

from bridge.model.adapter import HostContext
from bridge.model.errors import HostError, Problem
from bridge.sandbox.processes import run_briefly
from bridge_adapters.opencode import database, locations

_VERSION = r"((\d+)\.\d+\S*)"
_versions: dict[tuple[str, int], str] = {}


async def later_version(context: HostContext) -> str:
    """The program's version if that is 2 or later, and else empty. Asking takes half a second, so it is kept."""
    path = os.path.realpath(context.executable)
    if "/node_modules/@opencode/cli/" in path:
        return "2"
    file = path, os.stat(path).st_ctime_ns
    if file not in _versions or _is_launcher(path):
        _, output = await run_briefly([context.executable, "--version"], context.env, context.folder)
        # A launcher may print lines of its own, with the versions of other programs.
        version = re.search(rf"^(?:opencode )?v?{_VERSION}\s*$", output, re.MULTILINE) or re.search(_VERSION, output)
        _versions[file] = version[1] if version and int(version[2]) > 1 else ""
    return _versions[file]


def _is_launcher(path: str) -> bool:
    """A script or a version manager stays the same file when the version behind it changes."""
    if "/node_modules/opencode-ai/" in path:
        return False
    with open(path, "rb") as program:
        return program.read(2) == b"#!" or "opencode" not in os.path.basename(path)


async def refuse_later_versions(context: HostContext) -> None:
    """The program may have been upgraded in place, and version 2's server would convert the user's database."""
    if version := await later_version(context):
        raise HostError(Problem.GATE_NOT_LOADED, f"OpenCode has changed from version 1 to {version}.")


def database_setting(env: Mapping[str, str]) -> dict[str, str]:
    """Version 1 does not start on a database that version 2 has made, so there it gets one of its own."""
    with contextlib.suppress(sqlite3.Error), contextlib.closing(database.open_to_read(locations.database(env))) as db:
        if _made_by_version_2(db):
            return {"OPENCODE_DB": locations.SECOND_DATABASE}
    return {}


def open_database(env: Mapping[str, str]) -> sqlite3.Connection:
    """Opens version 1's database to read. Every turn waits for this, so the usual one is opened only once."""
    with contextlib.ExitStack() as stack:
        usual = stack.enter_context(contextlib.closing(database.open_to_read(locations.database(env))))
        if not _made_by_version_2(usual):
            stack.pop_all()
            return usual
    return database.open_to_read(locations.data_folder(env) / locations.SECOND_DATABASE)


def _made_by_version_2(db: sqlite3.Connection) -> bool:
    tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    return bool(tables) and "session" not in tables


def login_advice(context: HostContext) -> str:
    """Where version 2 made the home, the `opencode` on PATH would store a login where version 1 never looks."""
    if context.env.get("OPENCODE_DB") != locations.SECOND_DATABASE:
        return ""
    command = f"OPENCODE_DB={locations.SECOND_DATABASE} {shlex.quote(context.executable)} auth login"
    return f"bridge runs OpenCode 1, which cannot read the logins of OpenCode 2. Log in to it with `{command}`."
