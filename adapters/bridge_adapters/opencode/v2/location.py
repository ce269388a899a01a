"""A server with its one directory loaded, which OpenCode calls a location: its gate, agents and MCP servers."""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

import anyio

from bridge.model.adapter import HostContext, Link, SessionSpec
from bridge.model.calls import HUB_SERVER
from bridge.model.errors import HostError, Problem
from bridge.model.events import Notice
from bridge.sandbox.trees import remove_tree
from bridge_adapters.common.enclosure import SessionEnclosure
from bridge_adapters.common.instructions import with_files
from bridge_adapters.common.listener import Listener
from bridge_adapters.common.mcp_failures import server_failed
from bridge_adapters.common.schema import Json, as_object, as_objects, as_text, as_texts
from bridge_adapters.common.server_folder import folder_for
from bridge_adapters.opencode import locations
from bridge_adapters.opencode.calls import namespace_of
from bridge_adapters.opencode.gating import Answer
from bridge_adapters.opencode.models import Models
from bridge_adapters.opencode.picks import Picks
from bridge_adapters.opencode.project import OpenCodeProject
from bridge_adapters.opencode.servers import shared_entries
from bridge_adapters.opencode.v2 import launch
from bridge_adapters.opencode.v2.admission import Admission
from bridge_adapters.opencode.v2.models import read_models
from bridge_adapters.opencode.v2.project import with_all_parents
from bridge_adapters.opencode.v2.server import SessionServer
from bridge_adapters.opencode.v2.settings import read_settings, refuse_unread
from bridge_adapters.opencode.v2.storage import Storage

# A first load can wait for npm to install the user's plugins.
_LOAD_SECONDS = 300
_MCP_SECONDS = 35
_NAME_TAKEN = f"Your MCP server named {HUB_SERVER} is off, as the hub's tools have that name. Rename it to use it."
_ALLOW_GATE = (
    'If your own config denies `plugin.use`, add `{"action": "plugin.use", '
    f'"resource": "*/{launch.GATE_FOLDER}", "effect": "allow"}}` to the end of its `policies`.'
)


class Location:
    def __init__(
        self,
        context: HostContext,
        spec: SessionSpec,
        link: Link,
        project: OpenCodeProject,
        admission: Admission,
        on_event: Callable[[str, Json], None],
        on_lost: Callable[[str], None],
    ) -> None:
        self.project = project
        self.directory = str(project.directory)
        self.admission = admission
        self.storage = Storage(context, spec)
        self.context = replace(context, folder=Path(tempfile.mkdtemp(prefix="serve-", dir=context.folder)))
        self.server = SessionServer(self.context, self.directory, on_event, on_lost)
        self.enclosure: SessionEnclosure | None = None
        self.models = Models({}, Picks())
        self.configured_model: Json = {}
        """The settings' default, with its variant."""
        self.agents: dict[str, Json] = {}
        self.mcp_servers: dict[str, str] = {}
        """Each with the namespace of its tools."""
        self.notices: list[Notice] = []
        self.instructions = spec.instructions
        self._spec = spec
        self._link = link
        self._on_lost = on_lost
        self._listener = Listener()
        self._gate_is_up = self._loaded = False
        self._closed = asyncio.Event()

    async def start(self, on_packet: Callable[[Json], Awaitable[Answer]]) -> None:
        """Returns only once the gate is shown to be loaded."""
        context, with_project = self.context, self.admission.reads_project
        settings = await asyncio.to_thread(read_settings, self.project, context.env, with_project)
        library = self._spec.library
        settled = {os.path.realpath(path) for path in (*library.given_files, *library.refused_files)}
        texts = {path: text for path, text in settings.instructions.items() if os.path.realpath(path) not in settled}
        self.instructions = with_files(self.instructions, await self._link.mask(texts), self.project.folders[-1])
        settings = settings.without_agents(library.refused_agents)
        private = await self.storage.prepare()
        await self._listener.start()
        if context.has_sandbox:
            own = [*locations.own_state(context.env), *self.storage.kept]
            self.enclosure = SessionEnclosure(context, self._link, own)
            await self.enclosure.start()
        folders = [] if self.admission.trusted else with_all_parents(self.project).folders
        distrusted = sorted({each / ".opencode" for each in folders} - {*locations.user_folders(context.env)})
        url = self._listener.add(on_packet)
        env = launch.environment(context.folder, context.env, private, settings, url, with_project, distrusted)
        await self.server.start(env, self.enclosure.enclosure if self.enclosure else None)
        await self.storage.lend_logins()
        # Unlike the lists of plugins and MCP servers, this one waits until the plugins are loaded.
        agents = as_objects(await self.server.request("GET", "/agent", seconds=_LOAD_SECONDS))
        self.agents = {as_text(agent.get("id")): agent for agent in agents}
        failures = await self._failed_plugins()
        if not self._gate_is_up:
            ours = (error for source, error in failures.items() if launch.GATE_FOLDER in source)
            detail = f"OpenCode did not load bridge's gate plugin. {next(ours, _ALLOW_GATE)}"
            raise HostError(Problem.GATE_NOT_LOADED, detail)
        for source, error in failures.items():
            self.notices.append(Notice(level="warning", text=f"OpenCode did not load the plugin {source}. {error}"))
        self._loaded = True
        documents = await self._documents()
        await asyncio.to_thread(refuse_unread, settings.files, documents, context.env)
        for named in filter(None, (as_object(as_object(each.get("info")).get("model")) for each in documents)):
            self.configured_model = named | {"id": named.get("model")}
        self.models = await read_models(self.server, self.project, context.env)
        await self._await_mcp_servers()

    async def _failed_plugins(self) -> dict[str, str]:
        """Each one's error, by its path or package. Those written for version 1 are among them."""
        plugins = as_objects(await self.server.request("GET", "/plugin"))
        return {
            as_text(source.get("path") or source.get("target")): as_text(state.get("error"))
            for source, state in ((as_object(each.get("source")), as_object(each.get("state"))) for each in plugins)
            if state.get("status") == "failed"
        }

    async def _documents(self) -> list[Json]:
        return [each for each in as_objects(await self.server.request("GET", "/config")) if "info" in each]

    async def _await_mcp_servers(self) -> None:
        states: dict[str, object] = {}
        with anyio.move_on_after(_MCP_SECONDS):
            while True:
                listed = as_objects(await self.server.request("GET", "/mcp"))
                states = {as_text(each.get("name")): as_object(each.get("status")).get("status") for each in listed}
                if "pending" not in states.values():
                    break
                await asyncio.sleep(0.05)
        self.mcp_servers = {name: namespace_of(name) for name, state in states.items() if state != "disabled"}
        self.notices += [server_failed(name) for name in self.mcp_servers if states[name] != "connected"]

    async def answer(self, kind: str) -> Answer:
        """Takes the plugin's `setup`, `hello` and `bye`. They come again if a plugin has to be installed."""
        self._gate_is_up = kind == "hello"
        if self._loaded:
            self._on_lost("OpenCode unloaded bridge's gate, so bridge ended it.")
            await self._closed.wait()  # OpenCode runs no tool until it has an answer.
        return {"ok": True, **await self._setup()} if kind == "setup" else {"ok": True}

    async def _setup(self) -> Json:
        configs = [as_object(document.get("info")) for document in await self._documents()]
        tables = [as_object(as_object(config.get("mcp")).get("servers")) for config in configs]
        servers = {name: as_object(entry) for table in tables for name, entry in table.items()}
        self.notices = [Notice(level="warning", text=_NAME_TAKEN)] if HUB_SERVER in servers else []
        shared = shared_entries(self._spec, self.context.env, self.context.folder)
        return {
            "tools": launch.offered(self._link.tools),
            "hidden": launch.HIDDEN_TOOLS,
            "server": HUB_SERVER,
            "starter": [*self.enclosure.enclosure.spawner.client, "server"] if self.enclosure else [],
            "shared": shared,
            "folders": None if self.admission.trusted else self._server_folders(shared | servers),
        }

    def _server_folders(self, servers: dict[str, Json]) -> Json:
        """Where each MCP server must start, if not where its entry says."""

        def folder(entry: Json) -> str | None:
            env = {**self.context.env, **as_object(entry.get("environment"))}
            return folder_for(as_texts(entry.get("command")), env, as_text(entry.get("cwd")), self.context.folder)

        return {"named": {name: folder(entry) for name, entry in servers.items()}, "others": folder({})}

    async def follow(self) -> None:
        """Returns once the mode holds for the server. If it raises, the server must not go on."""
        if self.enclosure:
            await self.enclosure.follow()
            if self.enclosure.enclosure.leaks:
                detail = "OpenCode held a file of the workspace open for writing, so bridge ended it."
                self._on_lost(detail)
                await self.server.close()
                raise HostError(Problem.HOST_FAILED, detail)

    async def close(self) -> None:
        self._loaded = False
        with anyio.CancelScope(shield=True):
            async with contextlib.AsyncExitStack() as later:
                later.push_async_callback(asyncio.to_thread, remove_tree, self.context.folder)
                later.push_async_callback(self.storage.close)
                if self.enclosure:
                    later.push_async_callback(self.enclosure.close)
                later.push_async_callback(self._listener.close)
                later.callback(self._closed.set)
                await self.server.close()
