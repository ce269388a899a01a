"""Other machines, each with a hub of its own, which this hub reaches over SSH."""

from typing import Annotated, Literal

from pydantic import Field

from bridge.model.cards import Card
from bridge.model.errors import RemoteError
from bridge.model.records import Record, Request
from bridge.model.sessions import Session
from bridge.model.validation import must_be

NAME_PATTERN = r"^[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?$"

MachineName = Annotated[
    str, Field(pattern=NAME_PATTERN), must_be("1 to 32 small letters, digits or hyphens, such as build-1")
]
# Before version 9.6, ssh puts a target's characters into a ProxyCommand as they are.
SshTarget = Annotated[
    str,
    Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.@:/%+\[\]-]{0,254}$"),
    must_be("a host of your SSH config, USER@HOST or ssh://USER@HOST:PORT, with no options"),
]
# Shells differ in how they quote the characters that are left out.
RemotePath = Annotated[
    str,
    Field(pattern=r"^~?/[^'\\!\x00-\x1f\x7f]{1,1000}$"),
    must_be("a path on that machine that begins with / or ~/, and has no ', \\ or !"),
]

LinkState = Literal["connecting", "up", "down"]
LinkFault = Literal[
    "unreachable", "host_key", "login", "no_ssh", "not_installed", "version", "hub_stopped", "hub_failed", "bad_reply"
]


class NewMachine(Request):
    name: MachineName
    target: SshTarget
    program: RemotePath | None = Field(default=None, description="Where `bridge` is there, if it is not found.")
    data_folder: RemotePath | None = Field(default=None, description="Its `BRIDGE_HOME`, if that is not the usual.")


class MachineStatus(Record):
    name: str
    target: str
    program: str | None = None
    data_folder: str | None = None
    state: LinkState = Field(description="`connecting` only until the first try has ended.")
    since: float = Field(description="When it came into this state.")
    fault: LinkFault | None = None
    problem: str | None = Field(default=None, description="Why the link is down, and what to do.")
    version: str | None = Field(default=None, description="Of the hub there, when it was last reached.")
    mismatch: str | None = Field(default=None, description="Names both versions, if they differ.")
    round_trip: float | None = Field(default=None, description="In seconds.")


class MachineView(MachineStatus):
    """While the link is down, this is what was last known. Ids and paths have a meaning on that machine alone."""

    sessions: tuple[Session, ...] = ()
    cards: tuple[Card, ...] = ()


class MachineList(Record):
    machines: list[MachineView]


class MachineNews(Record):
    names: list[str] = Field(description="Of all machines. One that is missing has been removed.")
    changed: list[MachineView]


class LinkDown(RemoteError):
    """Nothing was sent, and nothing will be."""

    code = "link_down"


class LinkCut(RemoteError):
    """The link broke after the request was sent, so it may have been carried out. It will not be sent again."""

    code = "link_cut"


class BadReply(RemoteError):
    code = "bad_reply"
