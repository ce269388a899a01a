"""A paused session: its queue waits for a limit to end, and nothing in it is lost."""

from typing import Literal

from pydantic import Field

from bridge.model.records import Record

ResumedBy = Literal["reset", "person", "stop", "move"]


class Pause(Record):
    reason: Literal["usage_limit", "spending_limit"]
    text: str = Field(description="For the person: why it waits, and what ends that.")
    until: float | None = Field(
        default=None, description="When it tries again, in seconds since 1970. Null if only a person can end it."
    )
    model: str | None = Field(default=None, description="The session's at a usage limit. Another ends the pause.")
