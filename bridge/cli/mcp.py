"""The work of `bridge mcp`. It needs no running hub."""

import os
import sys

from bridge.cli.terminal import Terminal, one_line
from bridge.hub.context import Context
from bridge.hub.gate.commands import COMMAND_MARK
from bridge.hub.mcp_servers.listing import list_servers, share_server
from bridge.model.errors import Conflict
from bridge.model.mcp_servers import ServerListing, ServerScope, ShareServer


async def show_servers(project: str, as_json: bool) -> int:
    found = list_servers(Context.of(os.environ), project)
    if as_json:
        print(found.model_dump_json())
        return 0
    terminal = Terminal(sys.stdout)
    for server in found.servers:
        _print_server(server, terminal)
    if not found.servers:
        terminal.line("No host has an MCP server here. Add one with a host's own command, such as `claude mcp add`.")
    for problem in found.problems:
        Terminal(sys.stderr).line(problem)
    return 0


async def change_share(
    name: str, shared: bool, source: str | None, scope: ServerScope | None, project: str, as_json: bool
) -> int:
    if COMMAND_MARK in os.environ:
        raise Conflict("An agent cannot change what is shared. Ask the user to run this in their own terminal.")
    context = Context.of(os.environ)
    context.data.create()
    server = share_server(context, ShareServer(name=name, source=source, scope=scope, project=project, shared=shared))
    if as_json:
        print(server.model_dump_json())
    else:
        _print_server(server, Terminal(sys.stdout))
    return 0


def _print_server(server: ServerListing, terminal: Terminal) -> None:
    details = ", ".join(filter(None, (server.runs, server.scope, server.file)))
    terminal.line(f"{one_line(server.name)} ({details})", bold=True)
    width = max(len(each.host) for each in server.hosts)
    for each in server.hosts:
        terminal.line(f"  {each.host:{width}}  {'yes' if each.gets else 'no ':3}  {each.why}")
