"""OpenCode's instance for one directory: its config, plugins and MCP processes, shared by the sessions there."""

import asyncio
import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import anyio

from bridge.model.adapter import SessionSpec, ToolSpec
from bridge.model.calls import HUB_SERVER
from bridge.model.cards import Reply
from bridge.model.errors import HostError, Problem
from bridge.model.events import Notice
from bridge.model.modes import Mode
from bridge_adapters.common import mcp
from bridge_adapters.common.mcp_failures import server_failed
from bridge_adapters.common.schema import as_list, as_object, as_text, as_texts
from bridge_adapters.common.server_folder import folder_for
from bridge_adapters.opencode import schemas
from bridge_adapters.opencode.agents import hidden_tools_notice, main_agent
from bridge_adapters.opencode.calls import Catalog, custom_tools
from bridge_adapters.opencode.models import Models
from bridge_adapters.opencode.picks import Picks, read_picks
from bridge_adapters.opencode.project import OpenCodeProject, project_code, user_hooks
from bridge_adapters.opencode.servers import shared_entries
from bridge_adapters.opencode.v1.confinement import ServerConfinement
from bridge_adapters.opencode.v1.server import Server
from bridge_adapters.opencode.v1.sharing import Sharing
from bridge_adapters.opencode.v1.traces import Traces

# The first load waits for npm to install OpenCode's plugin SDK, or to give up.
_LOAD_SECONDS = 300
_PRIVATE = {"OPENCODE_SERVER_PASSWORD": "", "OPENCODE_CONFIG_CONTENT": ""}


class Instance:
    def __init__(
        self,
        server: Server,
        project: OpenCodeProject,
        env: Mapping[str, str],
        tools: Sequence[ToolSpec],
        confinement: ServerConfinement | None,
        sharing: Sharing | None,
    ) -> None:
        self.sharing = sharing
        """Given if there is a sandbox."""
        self._is_enclosed = bool(sharing and server.context.bubblewrap)
        """Other back ends hold its MCP servers, but not what runs in its own process."""
        self._stopped_servers: list[str] = []
        self.shared_servers: dict[str, object] = {}
        """The entries of other hosts' MCP servers that any session here was given."""
        self.server = server
        self.confinement = confinement
        """Given if the whole server is in the sandbox."""
        self.directory = str(project.directory)
        self.users = 0
        self.tools_url = ""
        self.hello: schemas.Hello | None = None
        self.complaint = ""
        """The last error that OpenCode reported outside any session."""
        self.warm = asyncio.Event()
        """A turn has got as far as the model. An abort before that makes OpenCode abort every later turn here."""
        self.disposed = asyncio.Event()
        self.catalog = Catalog()
        self.notices: list[Notice] = []
        """What each session here is told of the settings."""
        self.models = Models({}, Picks())
        self.agents: list[Any] = []
        self.main_agent: dict[str, Any] = {}
        self.code: list[str] = []
        """Files that OpenCode may have run outside the gate. Deleting one does not unload it."""
        self.project = project
        self.env = env
        self._tools = tools
        self._trusted = False

    async def request(self, method: str, path: str, body: object = None, seconds: float | None = 120) -> Any:
        return await self.server.request(method, path, self.directory, body, seconds)

    def follows(self, mode: Mode) -> bool:
        """Whether what the server can write is right for this mode."""
        return self.sharing is None or self.sharing.follows(mode)

    async def switch_servers(self, on: bool) -> None:
        """For the time in which the sessions here may not write, and wait to move to a server that cannot."""
        if on:
            names, self._stopped_servers = self._stopped_servers, []
        else:
            names = [name for name in self.catalog.servers if name not in self._stopped_servers]
            self._stopped_servers += names
        paths = (f"/mcp/{quote(name, safe='')}/{'connect' if on else 'disconnect'}" for name in names)
        await asyncio.gather(*(self.request("POST", path) for path in paths))

    async def add_shared_servers(self, spec: SessionSpec) -> list[Notice]:
        """They stay for the instance's life, since another session may be using them."""
        if not spec.servers:
            return []
        entries = await asyncio.to_thread(shared_entries, spec, self.env, self.server.context.folder)
        own = set(self.catalog.servers) - self.shared_servers.keys()
        new = {
            name: each for name, each in entries.items() if name not in own and self.shared_servers.get(name) != each
        }
        self.shared_servers |= new
        self.catalog = replace(self.catalog, servers=[*own, *self.shared_servers])
        starter = [*self.server.spawner.client, "server"] if self.server.spawner else []

        async def connects(name: str, entry: dict[str, Any]) -> bool:
            if "command" in entry:
                entry = entry | {"command": [*starter, *entry["command"]], "environment": _PRIVATE}
            states = as_object(await self.request("POST", "/mcp", {"name": name, "config": entry}))
            return as_object(states.get(name)).get("status") == "connected"

        connected = await asyncio.gather(*map(connects, new, new.values()))
        failed = [name for name, ok in zip(new, connected, strict=True) if not ok]
        self.shared_servers |= dict.fromkeys(failed)  # The next session tries them again.
        return list(map(server_failed, failed))

    async def admit(self, mode: Mode, trusted: bool) -> None:
        """Raises if a session in this mode cannot keep its promise here."""
        self._trusted = trusted
        if self.confinement or (self._is_enclosed and trusted):
            return
        try:
            found = await asyncio.to_thread(project_code, self.project, self.env)
        except (OSError, ValueError) as error:
            found = [f"settings that bridge cannot read ({error})"]
        if found and mode.can_write and not trusted:
            raise HostError(
                Problem.UNSAFE_PROJECT,
                f"This project is not trusted, and in {mode} mode OpenCode would run its code outside the sandbox. "
                f"These hold code or cannot be parsed: {', '.join(found)}. "
                "To trust it, run `bridge trust` there or use the panel's Rules page. Then send a message again.",
            )
        try:
            found += [] if self._is_enclosed else await asyncio.to_thread(user_hooks, self.env)
        except (OSError, ValueError) as error:
            found.append(f"settings that bridge cannot read ({error})")
        code = list(dict.fromkeys([*self.code, *found]))
        if code and not mode.can_write:
            raise HostError(
                Problem.UNSAFE_PROJECT,
                f"OpenCode would run plugins, tools or commands here, and {mode} mode has no sandbox to confine them: "
                f"{', '.join(code)}.",
            )
        self.code = code

    def server_folders(self, servers: object) -> dict[str, str | None]:
        """Where each of these local MCP servers must start, if not where its entry says."""
        if self._trusted or self.confinement:
            return {}
        entries = {name: as_object(entry) for name, entry in as_object(servers).items()}
        return {
            name: folder_for(
                as_texts(entry.get("command")),
                {**self.env, **as_object(entry.get("environment"))},
                as_text(entry.get("cwd")),
                self.server.context.folder,
            )
            for name, entry in entries.items()
        }

    async def load(self, mode: Mode) -> None:
        if in_the_way := self.project.folders_named_as_configs():
            detail = f"OpenCode cannot open a project in which {in_the_way[0]} is a folder. Rename or remove it."
            raise HostError(Problem.HOST_FAILED, detail)
        leaves_traces = not (self._is_enclosed or mode.can_write)
        traces = await asyncio.to_thread(Traces, self.project, self.env) if leaves_traces else None
        try:
            servers = as_object(await self.request("GET", "/mcp", seconds=_LOAD_SECONDS))
        finally:
            if traces:
                with anyio.CancelScope(shield=True):
                    await asyncio.to_thread(traces.remove)
        if self.hello is None:
            hint = "OPENCODE_PURE is set, which turns plugins off." if self.env.get("OPENCODE_PURE") else ""
            detail = f"OpenCode did not load bridge's gate plugin. {self.complaint or hint}"
            raise HostError(Problem.GATE_NOT_LOADED, detail.strip())
        if as_object(hub := servers.pop(HUB_SERVER, None)).get("status") != "connected":
            raise HostError(Problem.HOST_FAILED, f"OpenCode could not reach bridge's tools: {hub}")
        registry = as_list(await self.request("GET", "/experimental/tool/ids", seconds=_LOAD_SECONDS))
        if "bash" not in registry:
            raise HostError(Problem.GATE_NOT_LOADED, "OpenCode did not list its tools, so none can be told apart.")
        self.catalog = Catalog(
            self.directory,
            custom=custom_tools([as_text(name) for name in registry]),
            servers=[name for name, state in servers.items() if as_object(state).get("status") != "disabled"],
            hub_tools=[tool.name for tool in self._tools],
        )
        self.agents = as_list(await self.request("GET", "/agent"))
        self.main_agent = main_agent(self.agents, self.agent)
        listing = await self.request("GET", "/config/providers")
        config = self.hello.model_dump()
        picks = await asyncio.to_thread(read_picks, config, self.main_agent, listing, self.project, self.env)
        self.models = Models(listing, picks)
        self.notices = list(self._missing_tools(servers))

    def _missing_tools(self, servers: Mapping[str, Any]) -> Iterator[Notice]:
        if self.hello and self.hello.displaced:
            words = (
                f"Your MCP server named {HUB_SERVER} is off, as the hub's tools have that name. Rename it to use it."
            )
            yield Notice(level="warning", text=words)
        for name, state in servers.items():
            if as_object(state).get("status") not in ("connected", "disabled"):
                yield server_failed(name)
        if hidden := hidden_tools_notice(self.main_agent, [tool.name for tool in self._tools]):
            yield hidden

    @property
    def agent(self) -> str | None:
        """The agent to ask for, where the user's default is OpenCode's own plan mode."""
        return "build" if self.hello and self.hello.agent == "plan" else None

    async def serve_tools(self, message: dict[str, Any]) -> dict[str, Any] | None:
        return await mcp.answer(message, self._tools, _placeholder)

    async def dispose(self) -> None:
        with contextlib.suppress(HostError, TimeoutError):
            async with asyncio.timeout(15):
                await self.request("POST", "/instance/dispose")
                # It answers first and disposes afterwards.
                await self.disposed.wait()


async def _placeholder(name: str, arguments: dict[str, Any], meta: Mapping[str, Any]) -> Reply:
    """The gate plugin runs the tool next, for the session that it knows called, and replaces this result."""
    return Reply(True, f"{name} did not run.")
