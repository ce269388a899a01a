"""Peers: the A2A agents that config.toml names."""

import ipaddress
import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from bridge.model.records import Record, Request

MAX_QUESTION = 20_000
"""In characters. A person must be able to read all of it on the card."""


def _as_peer_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise ValueError("Name a peer with at most 64 letters, digits, dots, dashes and underscores")
    return name


PeerName = Annotated[str, AfterValidator(_as_peer_name)]


def _as_peer_url(url: str) -> str:
    parts = urlsplit(url := url.strip())
    plain = url.isprintable() and " " not in url and not parts.query and not parts.fragment
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not plain:
        raise ValueError("Give the agent's address, such as https://agent.example.com")
    if "@" in parts.netloc:
        raise ValueError("Leave the login out of the address, and name the token's variable in `token_env`")
    return url.rstrip("/")


class PeerSettings(Request):
    url: Annotated[str, AfterValidator(_as_peer_url)]
    """The agent's address, or that of its card."""
    description: Annotated[str, StringConstraints(strip_whitespace=True, max_length=300)] = ""
    """Tells agents what it is for. What a peer says of itself never enters their instructions."""
    read_only: bool = False
    """The user declares that asking it changes nothing."""
    token_env: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] | None = None
    """The name of the variable that holds its token."""
    token_header: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9-]*$")] | None = None
    """The header that carries the token, if it is no bearer token."""
    seconds: float = Field(default=300, gt=0, le=3600)
    """How long an answer may take."""

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if self.token_header and not self.token_env:
            raise ValueError("`token_header` goes with `token_env`")
        if self.token_env and urlsplit(self.url).scheme == "http" and not self.is_local:
            raise ValueError("A token is sent only over https, or to this machine")
        return self


class PeerInfo(Record):
    name: str
    url: str
    description: str
    read_only: bool
    token_env: str | None
    problem: str | None = Field(description="Why it cannot be asked, as far as is known without connecting.")


class PeerList(Record):
    peers: tuple[PeerInfo, ...]


class PeerSkill(Record):
    name: str
    description: str


class PeerProfile(Record):
    """What a peer's agent card says. It is the peer's own text, and untrusted."""

    name: str
    description: str
    version: str
    streams: bool
    skills: tuple[PeerSkill, ...]


class PeerCheck(Record):
    peer: str
    profile: PeerProfile | None = None
    problem: str | None = Field(default=None, description="Why it cannot be asked.")
