"""Showing the servers, and sharing one. Everything blocks."""

import os
from urllib.parse import urlsplit

from bridge.hub.context import Context
from bridge.hub.control.trust import is_trusted_folder
from bridge.hub.git.differences import printable
from bridge.hub.machine.places import existing_folder
from bridge.hub.mcp_servers.catalog import KnownServer, ServerCatalog
from bridge.hub.mcp_servers.shares import Shares
from bridge.hub.settings.registry import host_named
from bridge.model.errors import Conflict, InvalidInput, NotFound
from bridge.model.mcp_servers import LocalServer, RemoteServer, ServerList, ServerListing, ShareServer


def list_servers(context: Context, project: str | None) -> ServerList:
    catalog = _catalog(context, project)
    return ServerList(
        servers=[_listing(catalog, each) for each in sorted(catalog.known, key=lambda each: each.server.name)],
        problems=[printable(f"{each.file} cannot be read: {each.cause}") for _, each in catalog.unreadable],
    )


def share_server(context: Context, request: ShareServer) -> ServerListing:
    known = _find(context, _catalog(context, request.project), request)
    if request.shared and known.obstacle:
        raise Conflict(f"{request.name} cannot be shared. {known.obstacle}")
    Shares(context.data).set(known.share, request.shared)
    catalog = _catalog(context, request.project)
    return _listing(catalog, next((each for each in catalog.known if each.share == known.share), known))


def _catalog(context: Context, project: str | None) -> ServerCatalog:
    folder = None if project is None else existing_folder(project, "project", context.env)
    return ServerCatalog(context, folder, folder is not None and is_trusted_folder(context, folder))


def _find(context: Context, catalog: ServerCatalog, request: ShareServer) -> KnownServer:
    source = host_named(request.source, context.hosts) if request.source else None
    named = [
        each
        for each in catalog.known
        if each.server.name == request.name and source in (None, each.source)
        if request.scope in (None, each.server.scope)
    ]
    if not request.shared:
        named = [each for each in named if each.shared] or named[:1]
    if not named:
        unread = "".join(f" {each.file} cannot be read: {each.cause}." for _, each in catalog.unreadable)
        raise NotFound(printable(f"No such MCP server: {request.name!r}. `bridge mcp list` shows them.{unread}"))
    if len(sources := dict.fromkeys(each.source.name for each in named)) > 1:
        raise InvalidInput(f"`source`: {' and '.join(sources)} each have a server named {request.name}. Name the host.")
    # The name alone must not pick what a stranger's project has put in the place of the person's own.
    return next((each for each in named if catalog.reach(each, each.source).gets), named[-1])


def _listing(catalog: ServerCatalog, known: KnownServer) -> ServerListing:
    server = known.server
    return ServerListing(
        name=printable(server.name),
        source=known.source.name,
        scope=server.scope,
        file=printable(str(server.file)),
        runs=printable(_what_runs(server.transport)),
        shared=known.shared,
        obstacle=known.obstacle,
        hosts=[catalog.reach(known, host) for host in catalog.hosts],
    )


def _what_runs(transport: LocalServer | RemoteServer | None) -> str:
    if isinstance(transport, LocalServer):
        return os.path.basename(transport.command[0].partition(" ")[0])
    try:
        return (transport and urlsplit(transport.url).hostname) or ""
    except ValueError:
        return ""
