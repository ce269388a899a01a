"""Codex's app-servers, and the loopback listener that its sessions share.

With a sandbox, each session has its own app-server, in an enclosure that follows its mode. Without, they share one.
"""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from uuid import UUID

import anyio

from bridge.model.adapter import HostContext, HostSession, Link, ModelInfo, SessionSpec
from bridge.model.choices import EFFORTS, AgentInfo
from bridge.model.completions import Asker, Completion
from bridge.model.errors import HostError, Problem
from bridge.model.handback import Resumption
from bridge.model.usage_limits import UsageWindow
from bridge.sandbox.trees import remove_tree
from bridge_adapters.codex import completion
from bridge_adapters.codex.app_server import AppServer, RpcError
from bridge_adapters.codex.binary import native_program
from bridge_adapters.codex.catalogue import BareCatalogue, write_bare_catalogue
from bridge_adapters.codex.choices import efforts_of, own_agents
from bridge_adapters.codex.commands import SCRIPTS
from bridge_adapters.codex.home import codex_home, own_state
from bridge_adapters.codex.images import why_not_offered
from bridge_adapters.codex.library import STYLE
from bridge_adapters.codex.limits import windows_in
from bridge_adapters.codex.login import what_is_missing
from bridge_adapters.codex.own_git import with_guarded_git
from bridge_adapters.codex.own_sandbox import OwnSandbox
from bridge_adapters.codex.session import CodexSession
from bridge_adapters.codex.settings import CodexSettings
from bridge_adapters.codex.terminal import resumption
from bridge_adapters.codex.trust import trust_options
from bridge_adapters.common.blanking import with_blanked
from bridge_adapters.common.enclosure import SessionEnclosure
from bridge_adapters.common.listener import Listener
from bridge_adapters.common.schema import as_object, as_text
from bridge_adapters.common.strength import strength_of


class CodexAdapter:
    def __init__(self, context: HostContext) -> None:
        self._context = replace(context, executable=native_program(context.executable))
        self._own_sandbox = OwnSandbox(self._context)
        self._server: AppServer | None = None
        self._retired: list[AppServer] = []
        """Servers with a stale login, which take no new sessions."""
        self._enclosed: list[AppServer] = []
        self._answering: set[AppServer] = set()
        self._catalogue: BareCatalogue | None = None
        self._listener: Listener | None = None
        self._starting = asyncio.Lock()

    async def logged_in(self) -> bool:
        return await self._missing_login() is None

    async def _missing_login(self) -> str | None:
        """Codex reads its login at the start, so only a new process would see a new one."""
        earlier = self._server
        server, _ = await self._started()
        if not (missing := await what_is_missing(server, self._context.env)):
            return None
        if self._server is server:
            self._server = None
            self._retired.append(server)
            await self._close_retired()
        return await self._missing_login() if server is earlier else missing

    async def _close_retired(self) -> None:
        unused = [server for server in self._retired if not server.in_use]
        self._retired = [server for server in self._retired if server.in_use]
        await _close_all(unused)

    async def models(self) -> list[ModelInfo]:
        server, _ = await self._started()
        listed = [model for model in await server.pages("model/list", {}) if as_text(model.get("id"))]
        names = {model["id"]: as_text(model.get("displayName")) or model["id"] for model in listed}
        configured = as_text(as_object((await server.request("config/read", {})).get("config")).get("model"))
        default = configured or next((model["id"] for model in listed if model.get("isDefault")), None)
        if configured:
            names.setdefault(configured, configured)
        efforts = {model["id"]: efforts_of(model) for model in listed}
        blind = {model["id"] for model in listed if "image" not in (model.get("inputModalities") or ["image"])}
        return [
            ModelInfo(
                id=model,
                name=name,
                default=model == default,
                efforts=efforts.get(model, EFFORTS),
                sees_images=model not in blind,
                strength=strength_of(model),
            )
            for model, name in names.items()
        ]

    async def agents(self) -> list[AgentInfo]:
        return await asyncio.to_thread(own_agents, self._context.env)

    async def usage_windows(self) -> list[UsageWindow]:
        server, _ = await self._started()
        if as_object((await server.request("account/read", {})).get("account")).get("type") != "chatgpt":
            return []
        return windows_in(await server.request("account/rateLimits/read", {}))

    async def why_no_images(self, model: str | None) -> str | None:
        if missing := await self._missing_login():
            raise HostError(Problem.LOGGED_OUT, missing)
        server, _ = await self._started()
        return await why_not_offered(server, model)

    async def small_model(self, asker: Asker) -> str:
        async with self._visit() as server:
            return await completion.small_model(server, asker)

    async def complete(self, model: str, system: str, text: str) -> Completion:
        catalogue = self._catalogue = self._catalogue or await write_bare_catalogue(self._context)
        async with self._visit(
            "-c", f"model_catalog_json={json.dumps(str(catalogue.file), ensure_ascii=False)}"
        ) as server:
            effort = catalogue.least_effort.get(model)
            return await completion.complete(server, self._context.folder, model, effort, system, text)

    @contextlib.asynccontextmanager
    async def _visit(self, *options: str) -> AsyncIterator[AppServer]:
        """A server for one question, which ends with it."""
        personal = [codex_home(self._context.env) / name for name in STYLE.names]
        prefix = await asyncio.to_thread(with_blanked, self._context, personal)
        async with self._starting:
            server = await self._start_server(options=(*completion.OPTIONS, *options), prefix=prefix)
            self._answering.add(server)
        try:
            if missing := await what_is_missing(server, self._context.env):
                raise HostError(Problem.LOGGED_OUT, missing)
            yield server
        finally:
            self._answering.discard(server)
            await server.close()

    async def open(self, spec: SessionSpec, link: Link) -> HostSession:
        # Logged out, Codex starts a turn all the same and fails it only after its retries.
        if not self._context.has_sandbox:
            if missing := await self._missing_login():
                raise HostError(Problem.LOGGED_OUT, missing)
            return await self._open_on(*await self._started(), spec, link)
        server, listener = await self._start_enclosed(spec, link)
        try:
            if missing := await what_is_missing(server, self._context.env):
                raise HostError(Problem.LOGGED_OUT, missing)
            return await self._open_on(server, listener, spec, link)
        except BaseException:
            await server.close()
            raise

    async def _open_on(self, server: AppServer, listener: Listener, spec: SessionSpec, link: Link) -> HostSession:
        settings = CodexSettings.of(
            await server.request("config/read", {"cwd": str(spec.cwd), "includeLayers": True}),
            await server.request("hooks/list", {"cwds": [str(spec.cwd)]}),
        )
        session = CodexSession(server, listener, self._context, spec, link, settings, self._own_sandbox)
        try:
            await session.load()
        except BaseException:
            with anyio.CancelScope(shield=True):
                await session.close()
            raise
        return session

    async def delete(self, conversation: str) -> None:
        server, _ = await self._started()
        try:
            # It takes the subagents' threads along, and refuses while a fork has its start in this one.
            await server.request("thread/delete", {"threadId": conversation})
        except RpcError as error:
            if "no rollout found" not in str(error):
                raise
        await asyncio.to_thread(
            remove_tree, codex_home(self._context.env) / "generated_images" / str(UUID(conversation))
        )

    async def hand_back(self, conversation: str) -> Resumption:
        server, _ = await self._started()
        return await resumption(server, conversation, self._context.env)

    async def close(self) -> None:
        async with self._starting:
            servers, listener = [*self._retired, *self._enclosed, *self._answering, self._server], self._listener
            self._server, self._listener, self._retired, self._enclosed = None, None, [], []
            with anyio.CancelScope(shield=True):
                await _close_all([server for server in servers if server])
                await self._own_sandbox.close()
                if listener:
                    await listener.close()

    async def _started(self) -> tuple[AppServer, Listener]:
        async with self._starting:
            await self._close_retired()
            listener = await self._listening()
            if self._server and self._server.gone:
                await self._server.close()
            if self._server is None or self._server.gone:
                self._server = await self._start_server()
            return self._server, listener

    async def _start_enclosed(self, spec: SessionSpec, link: Link) -> tuple[AppServer, Listener]:
        enclosed = SessionEnclosure(self._context, link, own_state(self._context.env), reads_files=False)
        try:
            await enclosed.start()
            async with self._starting:  # The first start makes Codex's databases.
                listener = await self._listening()
                options = trust_options(spec.cwd, spec.trusted) if spec.trusted or spec.stranger else ()
                server = await self._start_server(enclosed, options)
                self._enclosed = [*(each for each in self._enclosed if not each.gone), server]
        except BaseException:
            await enclosed.close()
            raise
        return server, listener

    async def _start_server(
        self, enclosed: SessionEnclosure | None = None, options: Sequence[str] = (), prefix: Sequence[str] = ()
    ) -> AppServer:
        context = self._context
        env = with_guarded_git(context.env, context.folder)
        return await AppServer.start(context.executable, env, context.folder, enclosed, options, prefix)

    async def _listening(self) -> Listener:
        if self._listener is None:
            (self._context.folder / SCRIPTS).mkdir(mode=0o700, parents=True, exist_ok=True)
            listener = Listener()
            await listener.start()
            self._listener = listener
        return self._listener


async def _close_all(servers: list[AppServer]) -> None:
    async with anyio.create_task_group() as group:
        for server in servers:
            group.start_soon(server.close)
