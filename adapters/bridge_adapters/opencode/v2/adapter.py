"""The adapter for version 2. Its sessions share nothing, so it only keeps count of them."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

import anyio

from bridge.model.adapter import HostContext, HostSession, Link, ModelInfo, SessionSpec
from bridge.model.choices import AgentInfo
from bridge.model.completions import Asker, Completion
from bridge.model.errors import HostError, Problem
from bridge.model.handback import Resumption
from bridge.sandbox.trees import remove_tree
from bridge_adapters.common.schema import as_object, as_objects, as_text
from bridge_adapters.opencode import small
from bridge_adapters.opencode.models import Models
from bridge_adapters.opencode.picks import is_unused, read_project_choices
from bridge_adapters.opencode.project import OpenCodeProject
from bridge_adapters.opencode.v2 import storage
from bridge_adapters.opencode.v2.choices import leading_agents
from bridge_adapters.opencode.v2.completion import Version2Answers
from bridge_adapters.opencode.v2.images import why_not_offered
from bridge_adapters.opencode.v2.launch import sessionless_environment
from bridge_adapters.opencode.v2.models import read_models
from bridge_adapters.opencode.v2.project import with_all_parents
from bridge_adapters.opencode.v2.server import SessionServer
from bridge_adapters.opencode.v2.session import OpenCode2Session
from bridge_adapters.opencode.v2.settings import refuse_unread, users_files


class OpenCode2Adapter:
    def __init__(self, context: HostContext) -> None:
        self._context = context
        self._live: set[OpenCode2Session | SessionServer] = set()
        self._answers = small.AnswerServers(lambda resources: Version2Answers(context).start(resources))

    async def logged_in(self) -> bool:
        """The free models that OpenCode lists for everybody count only once the person has picked one."""
        return not await asyncio.to_thread(is_unused, self._context.env) and bool((await self._models()).default)

    async def models(self) -> list[ModelInfo]:
        return (await self._models()).described()

    async def agents(self) -> list[AgentInfo]:
        async with self._visit() as server:
            listed = {as_text(each.get("id")): each for each in as_objects(await server.request("GET", "/agent"))}
        leading = leading_agents(listed).items()
        return [AgentInfo(name=name, description=as_text(agent.get("description"))) for name, agent in leading]

    async def why_no_images(self, model: str | None) -> str | None:
        """Its image models are apart from the session's, so that one does not matter."""
        if await asyncio.to_thread(is_unused, self._context.env):
            raise HostError(Problem.LOGGED_OUT, "OpenCode is not logged in.")
        async with self._visit() as server:
            folder = Path(server.directory)
            models = await read_models(server, OpenCodeProject(folder, (folder,), None), self._context.env)
            configs = [as_object(each.get("info")) for each in as_objects(await server.request("GET", "/config"))]
        return why_not_offered(models.image_models, configs)

    async def _models(self) -> Models:
        async with self._visit() as server:
            folder = Path(server.directory)
            return await read_models(server, OpenCodeProject(folder, (folder,), None), self._context.env)

    @contextlib.asynccontextmanager
    async def _visit(self) -> AsyncIterator[SessionServer]:
        """A server that is only asked questions."""
        folder = Path(tempfile.mkdtemp(prefix="visit-", dir=self._context.folder)).resolve()
        database = storage.Storage(self._context, None)
        server = SessionServer(replace(self._context, folder=folder), str(folder), lambda *_: None, lambda _: None)
        self._live.add(server)
        try:
            await server.start(sessionless_environment(self._context.env, await database.prepare()))
            await database.lend_logins()
            sources = as_objects(await server.request("GET", "/config"))
            await asyncio.to_thread(refuse_unread, users_files(self._context.env), sources, self._context.env)
            yield server
        finally:
            with anyio.CancelScope(shield=True):
                await server.close()
                await database.close()
                await asyncio.to_thread(remove_tree, folder)
            self._live.discard(server)

    async def small_model(self, asker: Asker) -> str:
        env = self._context.env
        project = await asyncio.to_thread(
            read_project_choices, with_all_parents(await OpenCodeProject.at(asker.cwd, env)), env
        )
        async with self._answers.borrow() as server:
            return small.choose(server, asker, project)

    async def complete(self, model: str, system: str, text: str) -> Completion:
        async with self._answers.borrow() as server:
            return await server.complete(model, system, text)

    async def open(self, spec: SessionSpec, link: Link) -> HostSession:
        session = OpenCode2Session(self._context, spec, link, self._live.discard)
        self._live.add(session)
        try:
            await session.start()
        except BaseException as error:
            await session.close()
            if isinstance(error, OSError):
                raise HostError(Problem.HOST_FAILED, f"Could not prepare OpenCode's session: {error}") from error
            raise
        return session

    async def delete(self, conversation: str) -> None:
        await storage.delete(self._context, conversation)

    async def hand_back(self, conversation: str) -> Resumption:
        return await storage.hand_back(self._context, conversation)

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            await asyncio.gather(self._answers.close(), *(live.close() for live in self._live))
