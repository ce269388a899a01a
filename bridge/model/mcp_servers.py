"""The MCP servers that a person has set up for a host, in terms that no host owns, and offering them to the others."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from pydantic import Field

from bridge.model.records import Record, Request

ServerScope = Literal["user", "local", "project"]
"""For all projects, the person's own for one project, or in a project's files."""


@dataclass(frozen=True, slots=True)
class LocalServer:
    command: tuple[str, ...] = field(repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: str = ""
    inherits: frozenset[str] | None = None
    """The names of the host's variables that it gets. None stands for all."""


@dataclass(frozen=True, slots=True)
class RemoteServer:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    sse: bool = False
    """It speaks the transport that came before streamable HTTP."""


@dataclass(frozen=True, slots=True)
class McpServer:
    """The host's own placeholders are filled in, so it can hold keys, and must reach neither a door nor the log."""

    name: str
    scope: ServerScope
    file: Path
    transport: LocalServer | RemoteServer | None
    """None if only its own host can reach it."""
    obstacle: str = ""
    """Why there is no transport, as a sentence."""
    enabled: bool = True
    only_tools: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class UnreadableFile:
    file: Path
    cause: str


class HostServers(Protocol):
    """A module."""

    def servers(self, env: Mapping[str, str], folders: Sequence[Path]) -> Iterator[McpServer | UnreadableFile]:
        """The strongest first. `folders` go from a project's top down. Blocks, and starts no process."""

    def objection(self, server: McpServer) -> str:
        """Why this host cannot take another's server, as a sentence. Empty if it can."""


class ServerReach(Record):
    host: str
    gets: bool
    why: str


class ServerListing(Record):
    name: str
    source: str = Field(description="The host for which it was set up.")
    scope: ServerScope
    file: str
    runs: str = Field(description="Its program or its site, without the arguments and the path, which can hold keys.")
    shared: bool
    obstacle: str = Field(default="", description="Why it cannot be shared.")
    hosts: list[ServerReach]


class ServerList(Record):
    servers: list[ServerListing]
    problems: list[str] = Field(description="The files of settings that could not be read.")


class ServerQuery(Request):
    project: str | None = Field(default=None, description="A folder. Without it, only the servers for all projects.")


class ShareServer(Request):
    name: str
    source: str | None = Field(default=None, description="The host that has it. Needed only if several do.")
    scope: ServerScope | None = Field(default=None, description="Left out, the one that its host uses in `project`.")
    project: str | None = None
    shared: bool = Field(default=True, description="False takes the offer back.")


class LentServer(Request):
    name: str = Field(max_length=200)
    command: tuple[str, ...] = Field(default=(), repr=False, description="A local one's program and arguments.")
    env: dict[str, str] = Field(default_factory=dict, repr=False)
    url: str = Field(default="", repr=False, description="A remote one's address.")
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    sse: bool = Field(default=False, description="It speaks the transport that came before streamable HTTP.")


class LendServers(Request):
    servers: tuple[LentServer, ...] = Field(max_length=100, description="All of them. Empty takes them back.")


class ServersLent(Record):
    names: list[str] = Field(description="Those that the host gets, as its tools and the rules name them.")
    refusals: list[str] = Field(description="A sentence for each of the others.")
