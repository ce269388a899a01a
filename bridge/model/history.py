"""Conversations that were held in a host's own terminal, read from the files that the host keeps."""

from collections.abc import Mapping
from dataclasses import dataclass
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


class History(Protocol):
    """A module. Both functions block, start no process, change nothing, and pass over what they cannot read."""

    def conversations(self, env: Mapping[str, str], limit: int) -> list[PastConversation]:
        """The most recent first, without those of subagents."""

    def conversation(self, env: Mapping[str, str], id: str) -> tuple[PastConversation, list[PastMessage]] | None:
        """What the person and the agent said, oldest first."""
