"""The adapter. Sessions share a server, with a second one for as long as some of them may write and others may not.

A session that must not write, where OpenCode would run an untrusted project's code, gets a confined server of its own.
"""

import asyncio
import sqlite3
from dataclasses import replace
from pathlib import Path

import anyio

from bridge.model.adapter import HostContext, HostSession, Link, ModelInfo, SessionSpec
from bridge.model.choices import AgentInfo
from bridge.model.completions import Asker, Completion
from bridge.model.errors import Conflict, HostError, Problem
from bridge.model.events import Notice
from bridge.model.handback import Resumption
from bridge.model.modes import Mode
from bridge.sandbox.whole_process import can_enclose
from bridge_adapters.common.schema import as_text
from bridge_adapters.opencode import locations, small
from bridge_adapters.opencode.agents import leading
from bridge_adapters.opencode.history import folder_of, saved_files
from bridge_adapters.opencode.models import Models
from bridge_adapters.opencode.picks import is_unused, read_project_choices
from bridge_adapters.opencode.project import OpenCodeProject
from bridge_adapters.opencode.v1.completion import Version1Answers
from bridge_adapters.opencode.v1.confinement import ServerConfinement, find_database
from bridge_adapters.opencode.v1.copying import copy_if_elsewhere
from bridge_adapters.opencode.v1.engine import Engine
from bridge_adapters.opencode.v1.moving import MovingSession
from bridge_adapters.opencode.v1.session import OpenCodeSession
from bridge_adapters.opencode.v2 import downgrading, storage
from bridge_adapters.opencode.versions import database_setting, login_advice, refuse_later_versions

_NEEDS_TRUST = (
    "This project has code that OpenCode runs, and is not trusted, so all of OpenCode is in the sandbox. "
    "Before you approve a plan or raise the mode, run `bridge trust` there or use the panel's Rules page."
)


class OpenCodeAdapter:
    def __init__(self, context: HostContext) -> None:
        self._context = replace(context, env={**context.env, **database_setting(context.env)})
        self._engines: list[Engine] = []
        self._confined: list[Engine] = []
        self._database: Path | None = None
        self._answers = small.AnswerServers(lambda resources: Version1Answers(self._context).start(resources))

    def _engine(self, mode: Mode | None = None) -> Engine:
        """With no mode, any will do."""
        self._engines = [engine for engine in self._engines if not engine.closed]
        fitting = [engine for engine in self._engines if (engine.takes(mode) if mode else engine.alive)]
        if not fitting:
            self._engines.append(Engine(self._context))
        return min(fitting or self._engines[-1:], key=lambda engine: engine.unused)

    async def _close_spare(self) -> None:
        """A server takes hundreds of megabytes, so only the last is kept while no session uses it."""
        alive = sorted((engine for engine in self._engines if engine.alive), key=lambda engine: engine.unused)
        await asyncio.gather(*[engine.begin_closing().wait() for engine in alive[1:] if engine.unused])

    async def logged_in(self) -> bool:
        """The free models that OpenCode lists for everybody count only once the person has picked one."""
        await refuse_later_versions(self._context)
        # A first start waits for npm, which with no network takes over a minute.
        if not await asyncio.to_thread(is_unused, self._context.env) and (await self._models()).default:
            return True
        if advice := login_advice(self._context):
            raise HostError(Problem.LOGGED_OUT, advice)
        return False

    async def models(self) -> list[ModelInfo]:
        return (await self._models()).described()

    async def agents(self) -> list[AgentInfo]:
        async with self._engine().visit(self._no_project()) as instance:
            found = leading(instance.agents).items()
        return [AgentInfo(name=name, description=as_text(agent.get("description"))) for name, agent in found]

    async def _models(self) -> Models:
        async with self._engine().visit(self._no_project()) as instance:
            return instance.models

    async def delete(self, conversation: str) -> None:
        env = {**self._context.env, "OPENCODE_DB": str(downgrading.version_2_database(self._context))}
        await storage.delete(replace(self._context, env=env), conversation)

    async def hand_back(self, conversation: str) -> Resumption:
        await self._bring_back(conversation)
        # Given an id that it does not know, OpenCode's terminal shows only an error.
        if await asyncio.to_thread(folder_of, self._context.env, conversation) is None:
            raise Conflict(f"OpenCode no longer has the conversation {conversation}.")
        return Resumption(("--session", conversation), locations.moved_by(self._context.env))

    async def _bring_back(self, conversation: str) -> None:
        """Takes in the turns that were held under version 2."""
        try:
            if await asyncio.to_thread(downgrading.is_in_version_2, self._context, conversation):
                database = await self._users_database()
                await asyncio.to_thread(downgrading.bring_back, self._context, conversation, database)
        except (OSError, sqlite3.Error) as error:
            raise HostError(Problem.HOST_FAILED, f"Could not read the conversation from OpenCode 2: {error}") from None

    async def _users_database(self) -> Path:
        if self._database is None or not self._database.exists():
            self._database = await find_database(self._context)
        return self._database

    def _no_project(self) -> Path:
        # An empty repository keeps OpenCode from looking further up for a project's settings.
        folder = self._context.folder / "no-project"
        for name in ("objects", "refs"):
            (folder / ".git" / name).mkdir(parents=True, exist_ok=True)
        if not (head := folder / ".git" / "HEAD").exists():
            head.write_text("ref: refs/heads/main\n")
        return folder

    async def small_model(self, asker: Asker) -> str:
        env = self._context.env
        project = await asyncio.to_thread(read_project_choices, await OpenCodeProject.at(asker.cwd, env), env)
        async with self._answers.borrow() as server:
            return small.choose(server, asker, project)

    async def complete(self, model: str, system: str, text: str) -> Completion:
        async with self._answers.borrow() as server:
            return await server.complete(model, system, text)

    async def open(self, spec: SessionSpec, link: Link) -> HostSession:
        if earlier := spec.fork.conversation if spec.fork else spec.conversation:
            await self._bring_back(earlier)
            for path in await asyncio.to_thread(saved_files, self._context.env, earlier):
                link.saved(path)
        # Asked about a conversation of another folder, the server would load that folder and run its plugins.
        if spec.conversation and (folder := await asyncio.to_thread(folder_of, self._context.env, spec.conversation)):
            if folder != str((await OpenCodeProject.at(spec.cwd, self._context.env)).directory):
                raise HostError(Problem.CANNOT_RESUME, f"OpenCode would run this conversation in {folder}.")
        elif spec.fork:
            env, title = self._context.env, f"bridge {spec.id}"
            project = await OpenCodeProject.at(spec.cwd, env)
            if copy := await asyncio.to_thread(copy_if_elsewhere, env, project, spec.fork, title):
                link.remember(copy)
                spec = replace(spec, conversation=copy, fork=None)
        return MovingSession(await self._place(spec, link), link, self._place)

    async def _place(self, spec: SessionSpec, link: Link) -> OpenCodeSession:
        spec = replace(spec, trusted=await link.trusted())  # The person may have given it while reading a plan.
        try:
            return await self._engine(link.mode).open(spec, link, self._close_spare)
        except HostError as error:
            can_confine = not link.mode.can_write and self._context.bubblewrap and can_enclose()
            if error.problem is not Problem.UNSAFE_PROJECT or not can_confine:
                raise
        database = await self._users_database()
        project = await OpenCodeProject.at(spec.cwd, self._context.env)
        engine = Engine(self._context, ServerConfinement(self._context, spec, project, database))
        self._confined = [*(each for each in self._confined if not each.closed), engine]
        try:
            session = await engine.open(spec, link, self._close_spare)
        except BaseException:
            await engine.close()
            raise
        if not spec.trusted:
            link.emit(Notice(text=_NEEDS_TRUST))
        return session

    async def close(self) -> None:
        engines, self._engines, self._confined = [*self._engines, *self._confined], [], []
        with anyio.CancelScope(shield=True):
            await asyncio.gather(self._answers.close(), *(engine.close() for engine in engines))
