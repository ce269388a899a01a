"""What a server needs in order to run the code of a project that nobody has trusted, for one session."""

import asyncio
import json
import os
import sqlite3
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import anyio

from bridge.model.adapter import HostContext, SessionSpec
from bridge.model.errors import HostError, Problem
from bridge.model.tasks import Job, TaskScope
from bridge.sandbox.processes import run_briefly
from bridge.sandbox.trees import remove_tree
from bridge.sandbox.whole_process import Enclosure, enclosing_prefix
from bridge_adapters.opencode import database, locations
from bridge_adapters.opencode.project import OpenCodeProject
from bridge_adapters.opencode.v1.logins import Logins
from bridge_adapters.opencode.v1.relay import OutputRelay

_DATABASE = "opencode.db"
# The model is given paths in these, which its commands and later turns must find too.
_SHARED_DATA = ("tool-output", "plans")


async def find_database(context: HostContext) -> Path:
    """Its name depends on the build. Asking also creates it, or brings its format up to date."""
    argv = [context.executable, "db", "SELECT file FROM pragma_database_list WHERE name = 'main'", "--format", "json"]
    _, output = await run_briefly(argv, context.env, context.folder, seconds=60)
    try:
        if (path := Path(json.loads(output)[0]["file"])).is_file():
            return path
    except (ValueError, LookupError, TypeError):
        pass
    raise HostError(Problem.HOST_FAILED, "OpenCode did not say where its database is. Try `opencode db path`.")


class ServerConfinement:
    def __init__(self, context: HostContext, spec: SessionSpec, project: OpenCodeProject, users_database: Path) -> None:
        self._outside = context
        self._spec = spec
        self._project = project
        self._database = users_database
        self._folder = Path(tempfile.mkdtemp(prefix="confined-", dir=context.folder))
        self._data, self._temporary, programs = (self._folder / name for name in ("data", "tmp", "programs"))
        for folder in (self._data, self._temporary, programs):
            folder.mkdir()
        env = {**context.env, "OPENCODE_DB": _DATABASE, "TMPDIR": str(self._temporary)}
        self.context = replace(context, env=env, folder=programs)
        self.relay = OutputRelay(context.env, programs)
        self._shared = [locations.data_folder(context.env) / name for name in _SHARED_DATA]
        for folder in self._shared:
            folder.mkdir(parents=True, exist_ok=True)
        # The hub keeps a session's scratch folder in its data folder, which is the first of the hidden ones.
        self._shared += [Path(folder, "scratch", spec.id) for folder in context.hidden[:1]]
        self.kept = [str(path) for path in (self._folder, *self._shared)]
        """All that the server needs of the real disk, should the workspace hold it."""
        self._conversation = spec.conversation
        self._logins: Logins | None = None
        self._unsaved: list[database.Event] = []
        self._saving = asyncio.Lock()
        self._tasks = TaskScope()
        self._saver: Job | None = None

    async def start(self, covered: Sequence[str]) -> list[str]:
        """Returns what goes before the server's command line, in an enclosure that has `covered` these folders."""
        try:
            await self.relay.start()
            return await asyncio.to_thread(self._prepare, covered)
        except (OSError, sqlite3.Error) as error:
            raise HostError(Problem.HOST_FAILED, f"Could not set up OpenCode's sandbox: {error}") from None

    def _prepare(self, covered: Sequence[str]) -> list[str]:
        outside, project = self._outside, self._project
        data = locations.data_folder(outside.env)
        self._logins = Logins(data, self._data)
        fork = self._spec.fork
        database.seed(self._database, self._data / _DATABASE, fork.conversation if fork else self._spec.conversation)
        program = Path(outside.executable)
        enclosure = Enclosure(
            hidden=outside.hidden,
            needed=[
                *(self.context.folder, project.directory, project.folders[-1]),
                *(program.resolve(), *(up for up in program.parents if up.name == "node_modules")),
                *(Path(sys.base_prefix), *filter(os.path.isfile, locations.user_config_files(outside.env))),
            ],
            writable=[self._temporary, *self._shared, *map(Path, covered)],
            throwaway=[*locations.working_folders(outside.env), *project.config_folders(outside.env)],
            replaced={data: self._data},
        )
        return enclosing_prefix(str(outside.bubblewrap), enclosure, self._folder)

    async def begin(self, created: dict[str, Any]) -> None:
        """Takes the session that the server has just made."""
        await self._store(created["id"], [("session.created", {"sessionID": created["id"], "info": created})], new=True)
        self._conversation = created["id"]
        await self.save()

    def note(self, kind: str, event: dict[str, Any]) -> None:
        # A fork's messages are copied before its id is known.
        if (self._conversation or self._spec.fork) and kind in database.KEPT_EVENTS:
            self._unsaved.append((kind, event))
            if self._saver is None or self._saver.done:
                self._saver = self._tasks.spawn(self._save_soon())

    async def _save_soon(self) -> None:
        while self._unsaved and self._conversation:
            await asyncio.sleep(0.5)
            try:
                await self.save()
            except HostError:
                return  # The events are kept, and the turn's end reports the error.

    async def save(self) -> None:
        """Brings the user's own data up to date."""
        with anyio.CancelScope(shield=True):
            await self._save()

    async def _save(self) -> None:
        async with self._saving:
            if self._conversation:
                events = list(self._unsaved)
                await self._store(self._conversation, events)
                del self._unsaved[: len(events)]

    async def _store(self, conversation: str, events: list[database.Event], new: bool = False) -> None:
        try:
            if events:
                await asyncio.to_thread(database.store, self._database, self._project, conversation, events, new)
            if self._logins:
                await asyncio.to_thread(self._logins.return_renewals)
        except (OSError, ValueError, sqlite3.Error) as error:
            raise HostError(Problem.HOST_FAILED, f"Could not save to {self._database}: {error}") from None

    async def close(self) -> None:
        """For when the server has ended."""
        await self._tasks.close()
        await self.relay.close()
        try:
            await self.save()
        finally:
            await asyncio.to_thread(remove_tree, self._folder)
