"""Which host gets which server in one project, and why. The page and the sessions both ask here. Everything blocks."""

import importlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from bridge.hub.context import Context
from bridge.hub.git.layout import folders_down_to
from bridge.hub.mcp_servers.shares import SharedName, Shares
from bridge.model.adapter import Host
from bridge.model.calls import HUB_SERVER
from bridge.model.mcp_servers import HostServers, McpServer, ServerReach, UnreadableFile


@dataclass(frozen=True, slots=True)
class KnownServer:
    source: Host
    server: McpServer
    share: SharedName
    shared: bool

    @property
    def obstacle(self) -> str:
        """Why no other host can have it."""
        if self.server.name == HUB_SERVER:
            return f"bridge's own tools have the name {HUB_SERVER}."
        if not re.fullmatch(r"[A-Za-z0-9_-]+", self.server.name):
            return "Other hosts take only a name of letters, digits, `-` and `_`."
        return self.server.obstacle


def _module(host: Host) -> HostServers:
    return cast("HostServers", importlib.import_module(str(host.servers_module)))


class ServerCatalog:
    def __init__(self, context: Context, project: str | None, trusted: bool) -> None:
        self.hosts = [host for host in context.hosts if host.servers_module]
        self.folders = folders_down_to(Path(os.path.realpath(project))) if project else []
        self.known: list[KnownServer] = []
        """Each host's strongest first."""
        self.unreadable: list[tuple[Host, UnreadableFile]] = []
        self._trusted = trusted
        shares = Shares(context.data)
        for host in self.hosts:
            for found in _module(host).servers(context.env, self.folders):
                if isinstance(found, UnreadableFile):
                    self.unreadable.append((host, found))
                    continue
                share = SharedName(
                    host.name, found.name, found.scope, "" if found.scope == "user" else str(self.folders[0])
                )
                if all(each.share != share for each in self.known):
                    self.known.append(KnownServer(host, found, share, share in shares))

    def given_to(self, host: Host) -> list[KnownServer]:
        """Those of other hosts."""
        return [each for each in self.known if each.source is not host and self.reach(each, host).gets]

    def reach(self, known: KnownServer, host: Host) -> ServerReach:
        if host is known.source:
            refusal, why = self._off_at_home(known), "It was set up for this host."
        else:
            refusal, why = self._withheld(known, host) or self._taken(known, host), f"Shared from {known.source.title}."
        return ServerReach(host=host.name, gets=not refusal, why=refusal or why)

    def _off_at_home(self, known: KnownServer) -> str:
        if off := self._off(known):
            return off
        first = next(each for each in self._named(known) if each.source is known.source and self._counts(each))
        return "" if first is known else f"The entry in {first.server.file} ({first.server.scope}) takes its place."

    def _off(self, known: KnownServer) -> str:
        if not self._counts(known):
            return "It comes with the project, which is not trusted. Run `bridge trust` there."
        return "" if known.server.enabled else f"It is switched off in {known.source.title}."

    def _withheld(self, known: KnownServer, host: Host) -> str:
        own = (each for each in self._named(known) if each.source is host)
        if first := next(own, None):
            return f"{host.title} has its own {first.server.name}, in {first.server.file}."
        if obstacle := known.obstacle or _module(host).objection(known.server):
            return obstacle
        if not known.shared:
            return "It is not shared."
        if unread := next((each.file for owner, each in self.unreadable if owner in (host, known.source)), None):
            return f"{unread} cannot be read, and it may switch this server off or have one of the same name."
        # A project that switches the user's server off does so for all hosts.
        at_home = next(
            (each for each in self._named(known) if each.source is known.source and self._counts(each)), None
        )
        return self._off(known) or self._off(at_home or known)

    def _taken(self, known: KnownServer, host: Host) -> str:
        first = next(each for each in self._named(known) if not self._withheld(each, host))
        return "" if first is known else f"It gets the {first.server.name} in {first.server.file} instead."

    def _counts(self, known: KnownServer) -> bool:
        return self._trusted or known.server.scope != "project"

    def _named(self, known: KnownServer) -> list[KnownServer]:
        """Hosts respell `-` as `_` in tools' names, so those two would collide."""
        name = known.server.name.replace("-", "_")
        return [each for each in self.known if each.server.name.replace("-", "_") == name]
