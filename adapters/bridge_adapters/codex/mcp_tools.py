"""The MCP tools of one thread, by the names that hooks give them."""

import re
from collections.abc import Collection, Iterable

from bridge.model.calls import Action, Forbidden, HubTool, Mcp, Unknown
from bridge_adapters.codex.actions import MCP_PREFIX
from bridge_adapters.codex.app_server import AppServer
from bridge_adapters.codex.apps import APPS_SERVER, app_tool_name, uploads
from bridge_adapters.common.mcp_names import split_tool_name
from bridge_adapters.common.schema import Json, as_object, as_text

_DIGEST = re.compile(r"_[0-9a-f]{12}(?=__|$)")
"""Codex adds one to a name that is taken twice, or that it has to cut short."""


def spelled(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", name)


class McpTools:
    def __init__(self, servers: Iterable[str], hub_server: str, hub_tools: Collection[str]) -> None:
        self._hub_server = hub_server
        self._tools: dict[str, Json] = {server: {} for server in servers}
        self._tools[hub_server] = {tool: {} for tool in hub_tools}

    def add(self, status: Json) -> None:
        """Takes an entry of `mcpServerStatus/list`, or a notice that the server starts anew."""
        if (server := as_text(status.get("name"))) and server != self._hub_server:
            self._tools[server] = as_object(status.get("tools"))

    async def look_up(self, name: str, server: AppServer, thread: str) -> None:
        """Fetches what `action` needs for this name. Asking by server reuses the thread's own connection."""
        query = {"threadId": thread, "detail": "toolsAndAuthOnly"}
        missing = not self._matches(name)
        for candidate, _ in self._candidates(name):
            if candidate != self._hub_server and (missing or not self._tools[candidate]):
                for status in await server.pages("mcpServerStatus/list", {**query, "serverName": candidate}):
                    self.add(status)
        if not self._matches(name):
            for status in await server.pages("mcpServerStatus/list", query):
                self.add(status)

    def action(self, name: str, arguments: Json) -> Action:
        matches = self._matches(name)
        if not matches and any(server == self._hub_server for server, _ in self._candidates(name)):
            return Forbidden("that is not one of the tools that bridge offers")
        if len(matches) != 1:
            return Unknown(f"{name} names {'several' if matches else 'none'} of this session's MCP tools")
        server, tool = matches[0]
        if server == self._hub_server:
            return HubTool(tool)
        listed = as_object(self._tools[server][tool])
        sent = uploads(arguments, as_object(listed.get("_meta")))
        return Mcp(server, self._name(server, tool), arguments, as_object(listed.get("annotations")) or None, sent)

    def _name(self, server: str, tool: str) -> str:
        return (
            app_tool_name(tool, as_object(as_object(self._tools[server][tool]).get("_meta")))
            if server == APPS_SERVER
            else tool
        )

    def _candidates(self, name: str) -> list[tuple[str, str]]:
        # Codex drops the underscores on either side of the joint.
        return split_tool_name(name, self._tools, lambda server: f"{MCP_PREFIX}{spelled(server).rstrip('_')}__")

    def _matches(self, name: str) -> list[tuple[str, str]]:
        tools = [
            ((server, tool), spelled(self._name(server, tool)).lstrip("_"), rest.lstrip("_"))
            for server, rest in self._candidates(name)
            for tool in self._tools[server]
        ]
        if exact := [tool for tool, own, rest in tools if own == rest]:
            return exact
        cut = any(digest.end() == len(name) for digest in _DIGEST.finditer(name))
        starts = ((tool, own, _DIGEST.sub("", rest)) for tool, own, rest in tools)
        return [tool for tool, own, start in starts if own == start or (cut and own.startswith(start))]
