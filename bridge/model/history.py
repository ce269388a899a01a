"""Conversations that were held in a host's own terminal, read from the files that the host keeps."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from pydantic import Field

from bridge.model.records import Record


class PastConversation(Record):
    host: str
    id: str = Field(description="The host's own id for it.")
    cwd: str
    title: str
    updated_at: float


@dataclass(frozen=True, slots=True)
class PastMessage:
    role: Literal["user", "assistant"]
    text: str
    time: float = field(default=0, compare=False)
    """When the host stored it, in seconds since 1970."""


class History(Protocol):
    """A module. The functions block, start no process, change nothing, and pass over what they cannot read."""

    def conversations(self, env: Mapping[str, str], limit: int) -> list[PastConversation]:
        """The most recent first, without those of subagents."""

    def conversation(self, env: Mapping[str, str], id: str) -> tuple[PastConversation, list[PastMessage]] | None:
        """What the person and the agent said, oldest first."""

    def last_said_at(self, env: Mapping[str, str], id: str) -> float:
        """No earlier than the `time` of the conversation's last message, or 0. It is asked before each turn."""
