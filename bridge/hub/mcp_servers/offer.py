"""The other hosts' and an editor's servers that a session gets. A tool that is off on its own host stays off."""

import fnmatch
import importlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import cast

from bridge.hub.context import Context
from bridge.hub.control.trust import is_trusted
from bridge.hub.mcp_servers.catalog import KnownServer, ServerCatalog
from bridge.hub.mcp_servers.lent import lend, lent_to, sorted_out
from bridge.hub.mcp_servers.shares import Shares
from bridge.hub.settings.registry import host_named
from bridge.model.adapter import Host
from bridge.model.calls import Call, Forbidden, Mcp
from bridge.model.decisions import Ruling
from bridge.model.host_rules import HostRule, HostRules
from bridge.model.mcp_servers import LendServers, LocalServer, McpServer, RemoteServer, ServersLent
from bridge.model.modes import Mode
from bridge.model.sessions import Session


@dataclass(frozen=True, slots=True)
class Offer:
    known: Mapping[str, KnownServer] = field(default_factory=dict)
    rules: Mapping[str, list[HostRule]] = field(default_factory=dict)
    """Those on MCP tools, by the host that has them."""
    sandboxed: bool = False
    lent: Mapping[str, LocalServer | RemoteServer] = field(default_factory=dict)

    def servers(self, mode: Mode) -> dict[str, LocalServer | RemoteServer]:
        running = (each.server for each in self.known.values() if runs_in(each.server, mode, self.sandboxed))
        return {**self.lent, **{server.name: server.transport for server in running if server.transport}}

    def restrict(self, call: Call, mode: Mode) -> Call:
        if not (isinstance(call.action, Mcp) and (known := self.known.get(call.action.server))):
            return call
        why = self._refusal(known, call.action.tool, mode)
        return replace(call, action=Forbidden(why)) if why else call

    def _refusal(self, known: KnownServer, tool: str, mode: Mode) -> str:
        server = known.server
        if not runs_in(server, mode, self.sandboxed):
            return "the project's own MCP servers are switched off in this mode"
        rules = self.rules[known.source.name]
        if server.only_tools is not None:
            if _plain(tool) not in map(_plain, server.only_tools):
                return f"it is not among the tools of {server.name} that {server.file} switches on"
            # The host's rules state that list as a denial of the whole server, which does not translate.
            rules = [each for each in rules if each.translation.rules or each.translation.reach != f"{server.name}.*"]
        name = _plain(f"{server.name}.{tool}")
        met = [each for each in rules if fnmatch.fnmatchcase(name, _plain(each.translation.reach))]
        ruling = max(met, key=lambda each: (each.rank, each.decision is Ruling.DENY), default=None)
        return f"{ruling.file} denies it ({ruling.text})" if ruling and ruling.decision is Ruling.DENY else ""


def runs_in(server: McpServer, mode: Mode, sandboxed: bool) -> bool:
    return server.scope != "project" or mode.can_write or (mode is Mode.PLAN and sandboxed)


def folder_of(session: Session) -> str:
    """The project whose servers it gets."""
    return session.cwd if session.worker and session.worker.isolated else session.project


def offer_to(context: Context, session: Session, host: Host) -> Offer:
    """Blocks."""
    lent = lent_to(context, session.id)
    if not (lent or Shares(context.data)):
        return Offer()
    catalog = ServerCatalog(context, folder_of(session), is_trusted(context, session))
    given = catalog.given_to(host)
    sources = {each.source.name: each.source for each in given}
    rules = {name: _rules_on_tools(source, context, catalog) for name, source in sources.items()}
    known = {each.server.name: each for each in given}
    return Offer(known, rules, context.sandbox.available, sorted_out(lent, catalog, host)[0])


def lend_to(context: Context, session: Session, request: LendServers) -> ServersLent:
    """Blocks."""
    catalog = ServerCatalog(context, folder_of(session), is_trusted(context, session))
    given, refusals = sorted_out(request.servers, catalog, host_named(session.host, context.hosts))
    lend(context, session.id, request.servers)
    return ServersLent(names=list(given), refusals=refusals)


def _rules_on_tools(host: Host, context: Context, catalog: ServerCatalog) -> list[HostRule]:
    module = host.rules_module and cast("HostRules", importlib.import_module(host.rules_module))
    return [
        rule
        for rule in (module.rules(context.env, catalog.folders) if module else ())
        # A rank below zero is for another agent than the host's usual one.
        if rule.translation.subject in ("mcp", "anything") and min(rule.rank, default=0) >= 0
        # Only what surely names a tool, and is the person's own word, can lift a denial.
        if rule.decision is Ruling.DENY or (rule.translation.rules and not rule.project)
    ]


def _plain(name: str) -> str:
    """Hosts respell the other characters of a tool's name, each in its own way."""
    return re.sub(r"[^A-Za-z0-9*]", "_", name)
