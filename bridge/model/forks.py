"""Beginning a new session from a moment of another's conversation."""

from typing import Literal

from pydantic import Field, StrictBool

from bridge.model.choices import AgentName, Effort
from bridge.model.modes import Mode
from bridge.model.records import Record, Request
from bridge.model.requests import Title
from bridge.model.workers import ModelId


class Fork(Request):
    message: str | None = Field(
        default=None,
        description="The fork has all that came before this message of the user's, or all up to the end of the turn "
        "with this message of the agent's. If left out, all but a turn that is still running.",
    )
    host: str | None = Field(default=None, description="If left out, the session's own.")
    worktree: StrictBool = Field(default=False, description="Work in a new copy, with the files as they were then.")
    model: ModelId | None = Field(default=None, description="If left out, the session's, or another host's default.")
    effort: Effort | Literal[""] | None = Field(default=None, description="If left out, the session's.")
    agent: AgentName | Literal[""] | None = Field(default=None, description="If left out, as for `model`.")
    mode: Mode | None = Field(default=None, description="If left out, the session's.")
    title: Title | None = None
    text: str | None = Field(default=None, min_length=1, description="A first message.")


class ForkPoint(Record):
    """A moment in a conversation that a host keeps."""

    conversation: str = Field(description="The host's own id for it.")
    time: float = Field(description="The first turn that began at or after this is left out, and all after it.")
    ancestors: tuple[str, ...] = Field(
        default=(), description="The conversations that it may stem from. A host can keep a fork's start only there."
    )

    def leaves_out(self, began: float) -> bool:
        """Takes the time that the host stored with a prompt, which has whole milliseconds."""
        return round(began * 1000) >= int(self.time * 1000)
