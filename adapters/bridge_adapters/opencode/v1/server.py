"""One `opencode serve` process, as a rule with the gate plugin in it: its requests, and its stream of events."""

import asyncio
import json
import re
import secrets
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import aiohttp

from bridge.model.adapter import HostContext
from bridge.model.calls import HUB_SERVER
from bridge.model.errors import HostError, Problem
from bridge.sandbox.host.enclosure import HostEnclosure
from bridge.sandbox.host.spawner import Spawner
from bridge.sandbox.processes import Child
from bridge_adapters.common.lines import lines
from bridge_adapters.common.schema import as_list, as_object, as_text
from bridge_adapters.opencode import mistakes
from bridge_adapters.opencode.http_server import START_SECONDS, HttpServer, past_proxies
from bridge_adapters.opencode.http_server import ServerError as ServerError
from bridge_adapters.opencode.programs import install, install_copier
from bridge_adapters.opencode.project import inline_config
from bridge_adapters.opencode.versions import refuse_later_versions

EventHandler = Callable[[str, str, dict[str, Any]], None]
"""Takes an event's directory, type and properties."""

_LISTENING = re.compile(rb"listening on (http://127\.0\.0\.1:\d+)")
_SWITCHES = {
    "OPENCODE_SERVER_USERNAME": "opencode",
    "OPENCODE_ENABLE_QUESTION_TOOL": "true",
    # The first would write plans into the workspace, and the second would hide MCP tools behind a script runner.
    "OPENCODE_EXPERIMENTAL_PLAN_MODE": "false",
    "OPENCODE_EXPERIMENTAL_CODE_MODE": "false",
    # The hub gives the model a CLAUDE.md, with the files that it imports, which OpenCode would leave out.
    "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT": "true",
}


class Server(HttpServer):
    def __init__(self, context: HostContext, on_event: EventHandler, on_lost: Callable[[str], None]) -> None:
        super().__init__(context, on_lost)
        self._on_event = on_event
        self.spawner: Spawner | None = None
        """Given if the hub starts the commands and the MCP servers."""

    async def start(self, gate_url: str, enclosure: HostEnclosure | None = None, prefix: Sequence[str] = ()) -> None:
        """`prefix` goes before the server's command line, to run all of it in a sandbox that has no way to the hub."""
        self.spawner = enclosure.spawner if enclosure and not prefix else None
        starter = [*self.spawner.client, "server"] if self.spawner else []
        await refuse_later_versions(self.context)
        folder = Path(tempfile.mkdtemp(prefix="serve-", dir=self.context.folder))
        await self._launch(self._environment(_install_gate(folder, gate_url, starter)), folder, enclosure, prefix)

    async def start_bare(self, env: dict[str, str], prefix: Sequence[str]) -> None:
        """With no gate, for sessions that have no tools."""
        await refuse_later_versions(self.context)
        await self._launch(env | _SWITCHES, self.context.folder, prefix=prefix)

    async def _launch(
        self, env: dict[str, str], folder: Path, enclosure: HostEnclosure | None = None, prefix: Sequence[str] = ()
    ) -> None:
        password = secrets.token_urlsafe(24)
        env = env | {"OPENCODE_SERVER_PASSWORD": password}
        argv = [*prefix, self.context.executable, "serve", "--hostname", "127.0.0.1", "--port", "0"]
        child = await (enclosure.start_host if enclosure else Child.start)(argv, env, folder)
        self._resources.push_async_callback(child.end)
        try:
            async with asyncio.timeout(START_SECONDS):
                await self._connect(child, password)
        except (TimeoutError, aiohttp.ClientError, StopAsyncIteration):
            report = await child.exit_report()
            detail = f"OpenCode did not start. {mistakes.in_output(report) or report}"
            raise HostError(Problem.HOST_FAILED, detail) from None

    def _environment(self, plugin: list[Any]) -> dict[str, str]:
        env = {**self.context.env, **_SWITCHES}
        try:
            config = inline_config(env)
        except ValueError as error:
            raise HostError(Problem.HOST_FAILED, f"OPENCODE_CONFIG_CONTENT cannot be read: {error}") from None
        # Snapshots serve OpenCode's own undo, which bridge does not offer, and they run git at every step.
        config |= {"plugin": [*as_list(config.get("plugin")), plugin], "snapshot": False}
        # A project's `"share": "auto"` would publish the conversation.
        config["share"] = "disabled"
        env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
        return env | past_proxies(env)

    async def _connect(self, child: Child, password: str) -> None:
        output = lines(child.stdout)
        while not (listening := _LISTENING.search(await anext(output))):
            pass
        await self._attach(listening[1].decode(), password, output)
        self.version = as_text(as_object(await self.request("GET", "/global/health")).get("version"))
        await self._follow(child, "/global/event", "/global/health", self._unwrap)

    def _unwrap(self, event: dict[str, Any]) -> None:
        payload = as_object(event.get("payload"))
        directory, kind = as_text(event.get("directory")), as_text(payload.get("type"))
        self._on_event(directory, kind, as_object(payload.get("properties")))

    async def request(
        self, method: str, path: str, directory: str | None = None, body: object = None, seconds: float | None = 120
    ) -> Any:
        return await self._exchange(method, path, {"directory": directory} if directory else None, body, seconds)


def _install_gate(folder: Path, url: str, starter: list[str]) -> list[Any]:
    """Returns the plugin's entry for the config. OpenCode describes the shell to the model by its file name."""
    plugin, shell = folder / "gate.js", folder / "bash"
    install("v1/gate.js", plugin)
    install("v1/web.js", folder / "web.js")
    for name in ("bash", "zsh", "sh", "dash"):
        install("shell.sh", folder / name)
    install_copier(folder / "copier", takes_arguments=True)
    return [plugin.as_uri(), {"url": url, "shell": str(shell), "server": HUB_SERVER, "starter": starter}]
