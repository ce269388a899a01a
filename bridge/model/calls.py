"""A tool call in terms that no host owns. Adapters translate into these and decide nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bridge.model.pushes import Push, RemoteRead, RemoteWrite

HUB_SERVER = "bridge"
"""The name of the hub's own MCP server on every host."""
UNKNOWN_ADDRESS = ""
"""For a page that a call names in a way that only the host's service can resolve, such as a link's number."""


@dataclass(frozen=True, slots=True)
class Shell:
    command: str
    cwd: str | None = None
    """Where it starts, if the host says. Otherwise the workspace."""


@dataclass(frozen=True, slots=True)
class Read:
    """A file tool that reads, lists or searches. Relative paths start at the workspace."""

    paths: tuple[str, ...]
    recursive: bool = False
    """It returns the contents of files below these paths, as a search does."""
    first_lines: int | None = None
    """How much of a file it shows from the start, if not all. 0 if it starts further down."""


@dataclass(frozen=True, slots=True)
class Replacement:
    old: str
    new: str
    everywhere: bool = False


@dataclass(frozen=True, slots=True)
class FileChange:
    """One file's change, in whichever form the host's tool states it."""

    path: str
    content: str | None = None
    replacements: tuple[Replacement, ...] = ()
    hunks: str | None = None
    delete: bool = False
    move_to: str | None = None


@dataclass(frozen=True, slots=True)
class Edit:
    changes: tuple[FileChange, ...]
    memory: str | None = None
    """The folder in which the host keeps its memory of this project, which counts as the workspace."""

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(path for change in self.changes for path in (change.path, change.move_to) if path is not None)


@dataclass(frozen=True, slots=True)
class Fetch:
    """The host's own web fetch, or its web search when there is no URL."""

    url: str | None = None
    more_urls: tuple[str, ...] = ()
    query: str = ""
    """What it searches for. One call can both search and fetch."""

    @property
    def urls(self) -> tuple[str, ...]:
        return () if self.url is None else (self.url, *self.more_urls)

    @property
    def searches(self) -> bool:
        return self.url is None or bool(self.query)


@dataclass(frozen=True, slots=True)
class Mcp:
    """A tool of one of the user's MCP servers."""

    server: str
    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    annotations: Mapping[str, Any] | None = None
    """The server's hints under the MCP specification's names (`readOnlyHint`), where the host shows them."""
    uploads: tuple[str, ...] = ()
    """Files on this machine that the host itself sends to the server with the call."""


@dataclass(frozen=True, slots=True)
class HubTool:
    """A tool of the hub's own MCP server."""

    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """An adapter leaves these out, and the gate takes them from the call's input."""

    def text(self, argument: str) -> str:
        value = self.arguments.get(argument)
        return value if isinstance(value, str) else ""


@dataclass(frozen=True, slots=True)
class MakeImage:
    """The host's own tool for making an image, which it saves in a folder of its own."""

    references: tuple[str, ...] = ()
    """Files on this machine that the host sends to its model with the prompt."""


@dataclass(frozen=True, slots=True)
class Grant:
    """A request for standing access, which later calls would use. A shape that cannot be read is `unreadable`."""

    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    network: bool = False
    unreadable: bool = False
    command: Shell | None = None
    """The command that carries the request, if one does."""


@dataclass(frozen=True, slots=True)
class RepositoryChange:
    """A host tool that adds branches, worktrees or scheduled tasks to the project."""

    what: str


@dataclass(frozen=True, slots=True)
class Remote:
    """A host tool that reaches beyond the session, such as one for the agents in the vendor's cloud."""

    what: str
    """A clause that can follow "it"."""
    read_only: bool = False


@dataclass(frozen=True, slots=True)
class Conversation:
    """A tool that touches only the conversation: a subagent, skill, todo list, question or plan."""

    what: str


@dataclass(frozen=True, slots=True)
class Unknown:
    """A tool or packet that the adapter cannot read."""

    why: str


@dataclass(frozen=True, slots=True)
class Forbidden:
    """A call that would get around the gate itself, such as one that takes over another session."""

    why: str


@dataclass(frozen=True, slots=True)
class Connect:
    """A connection that a running command makes through the hub's proxy."""

    host: str
    port: int
    private: tuple[str, ...] = ()
    """The addresses that it leads to, if they are known and none of them is public."""
    looked_up: bool = False
    """A name server gave those addresses, so whoever owns the name chose them."""
    given: bool = False
    """The person wrote the host, or those addresses, in a message."""
    own_registry: bool = False
    """It is one of the user's own mirrors or private registries."""
    redirected: bool = False
    """One of those sent the command here for a download."""
    lends: str | None = None
    """A clause that says which of the user's credentials the project's settings would have the hub send there."""
    sends: str | None = None
    """On a domain that is listed for download, a clause that says which request is more than that, and why."""
    only_credentials: bool = False
    """What it `sends` is a download, but with the command's own credentials."""
    approved: bool = False
    """A person has allowed this command the same before."""


Action = (
    Shell
    | Push
    | RemoteRead
    | RemoteWrite
    | Read
    | Edit
    | Fetch
    | Mcp
    | HubTool
    | MakeImage
    | Grant
    | RepositoryChange
    | Remote
    | Conversation
    | Unknown
    | Forbidden
    | Connect
)


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    tool: str
    """The host's own name for the tool."""
    action: Action
    input: Mapping[str, Any] = field(default_factory=dict)
    """The arguments as the model sent them."""
    agent: str | None = None
    """For a subagent's call, the id of the call that started that subagent."""
    refusal: str | None = None
    """Why the host cannot carry it out. The gate refuses it in these words, and opens no card."""
    within: str | None = None
    """For what a running command asks of the hub, the id of that command's call."""
    unrouted: bool = False
    """The hub marks a host's call that comes in a routed session's turn before its route."""

    def with_arguments(self) -> "Call":
        """As the policy needs it, which reads a hub tool's arguments."""
        if isinstance(self.action, HubTool):
            return replace(self, action=HubTool(self.action.name, self.input))
        return self
