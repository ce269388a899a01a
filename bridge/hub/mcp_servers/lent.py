"""The servers that an editor lends to one session. They can hold keys, so they are kept in memory alone."""

import importlib
import re
from pathlib import Path
from typing import cast

from bridge.hub.context import Context
from bridge.hub.mcp_servers.catalog import ServerCatalog
from bridge.model.adapter import Host
from bridge.model.calls import HUB_SERVER
from bridge.model.mcp_servers import HostServers, LentServer, LocalServer, McpServer, RemoteServer

_by_session: dict[tuple[Path, str], tuple[LentServer, ...]] = {}


def lend(context: Context, session: str, servers: tuple[LentServer, ...]) -> None:
    _by_session.pop((context.data.root, session), None)
    if servers:
        _by_session[context.data.root, session] = servers


def lent_to(context: Context, session: str) -> tuple[LentServer, ...]:
    return _by_session.get((context.data.root, session), ())


def sorted_out(
    servers: tuple[LentServer, ...], catalog: ServerCatalog, host: Host
) -> tuple[dict[str, LocalServer | RemoteServer], list[str]]:
    """Those that the host gets, and a sentence for each of the others."""
    # One that the host has switched off counts too, since the editor's must not bring it back.
    own = [each for each in catalog.known if each.source.name == host.name]
    taken = {HUB_SERVER, *(each.server.name.replace("-", "_") for each in (*own, *catalog.given_to(host)))}
    unread = next((each.file for owner, each in catalog.unreadable if owner.name == host.name), None)
    given, refusals = {}, []
    for each in servers:
        name, transport = re.sub(r"[^A-Za-z0-9-]+", "_", each.name).strip("_"), _transport(each)
        if not name:
            why = "Its name needs a letter or a digit."
        elif name.replace("-", "_") in taken:
            why = f"The session has another server named {name}."
        elif transport is None:
            why = "It has neither a command nor an HTTP address."
        elif not host.servers_module:
            why = f"{host.title} takes no servers from bridge."
        elif unread:
            why = f"{unread} cannot be read, and it may have a server of the same name."
        else:
            module = cast("HostServers", importlib.import_module(host.servers_module))
            why = module.objection(McpServer(name, "user", Path(), transport))
        if transport and not why:
            given[name] = transport
            taken.add(name.replace("-", "_"))
        else:
            refusals.append(f"The editor's MCP server {each.name} is left out. {why}")
    return given, refusals


def _transport(server: LentServer) -> LocalServer | RemoteServer | None:
    if server.command and server.command[0]:
        return LocalServer(server.command, server.env)
    is_http = server.url.lower().startswith(("http://", "https://"))
    return RemoteServer(server.url, server.headers, server.sse) if is_http else None
