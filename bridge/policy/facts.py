"""What the policy is told about the session and the disk. It looks at nothing itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from bridge.model.addresses import GivenAddresses
from bridge.model.calls import Call
from bridge.model.capabilities import Capability
from bridge.model.decisions import Ruling
from bridge.model.files import FileFacts, Guards
from bridge.model.host_rules import HostRule
from bridge.model.modes import Mode
from bridge.model.places import Places
from bridge.model.rules import StandingRule
from bridge.model.tool_kinds import Kind


class Disk(Protocol):
    def trail(self, path: str) -> Sequence[str]:
        """An absolute path as each link in turn rewrites it. The last is the real path."""

    def expand(self, pattern: str, dotted: bool = False) -> Sequence[str] | None:
        """The paths that an absolute glob matches, or None if too many. With `dotted`, `*` also matches `.env`."""

    def below(self, folder: str) -> Sequence[str]:
        """The nearest paths in a folder, but not dependencies and git's own."""

    def search(self, folder: str, piece: str, thorough: bool) -> tuple[Sequence[str], bool]:
        """The paths below a folder that have `piece` in them, in any case of letters, and whether those are all."""

    def exists(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...


@dataclass(frozen=True, slots=True)
class PeerFacts:
    url: str
    read: bool = False
    """The user declared that asking it changes nothing."""


@dataclass(frozen=True, slots=True)
class PageFacts:
    """The page that the session's browser has open."""

    url: str
    unconfined: bool = False
    """It can reach a server that runs outside the sandbox."""


@dataclass(frozen=True, slots=True)
class Facts:
    places: Places
    disk: Disk
    return_mode: Mode = Mode.ASK
    sandboxed: bool = False
    """Whether commands run in the hub's sandbox. If not, only the gate stands before them."""
    lacks: frozenset[Capability] = frozenset()
    """What the sandbox could not prove on this machine."""
    lists_writes: bool = True
    """Whether the sandbox tells the hub each path that a confined command changes."""
    search_path: Sequence[str] = ()
    """The folders of the user's PATH."""
    private_paths: tuple[str, ...] = ()
    """Paths that exist only in the session's sandbox."""
    external_directory: Ruling = Ruling.ASK
    mcp_declarations: Mapping[str, Mapping[str, Kind]] = field(default_factory=dict)
    """The user's word on tools, by server and then by tool name or glob."""
    rules: Sequence[StandingRule] = ()
    """The user's standing rules that hold in this project."""
    tool_rules: Sequence[HostRule] = ()
    """The rules on a host's tools that the host itself cannot see, as in a worktree."""
    call: Call | None = None
    """As the host sent it, for `tool_rules`."""
    rules_unknown: bool = False
    """A rules file is broken, with no earlier rules to go by."""
    guards: Guards = field(default_factory=Guards)
    files: FileFacts = field(default_factory=FileFacts)
    given: GivenAddresses = field(default_factory=GivenAddresses)
    scope: Sequence[str] | None = None
    scope_fixed: bool = False
    stranger: bool = False
    """The code is a stranger's, so nothing is done with the user's credentials unasked."""
    research: bool = False
    """It is a research worker, which reads what strangers wrote."""
    untrusted: bool = False
    """The turn stems from text that the person only forwarded."""
    page: PageFacts | None = None
    peers: Mapping[str, PeerFacts] = field(default_factory=dict)
    domains: Sequence[str] | None = None
    """The allowlist, if there is one."""
    chat_domains: Sequence[str] | None = None
    """For a session that began in chat, and its workers: all that it may contact."""
