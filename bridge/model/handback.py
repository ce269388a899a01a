"""Handing a session's conversation back to its host's own terminal."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import Field, StrictBool

from bridge.model.records import Record, Request


@dataclass(frozen=True, slots=True)
class Resumption:
    """How a host's program opens a conversation in its terminal."""

    arguments: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    """The variables that say where the conversation is. Clients see them, so they must hold no key."""


class HandBack(Request):
    stop: StrictBool = Field(
        default=False, description="End its turn, workers and commands, and drop its queue, where it would be refused."
    )


class HandedBack(Record):
    command: str = Field(description="A line for a POSIX shell that starts the host's terminal in the right folder.")
    cwd: str
    argv: tuple[str, ...]
    env: dict[str, str] = Field(description="What to add to the terminal's own variables.")
    warning: str = Field(description="Says that the gate does not go along. A client must show it.")
    notes: tuple[str, ...] = ()
