"""Images that a worker makes, and hosts that can make them."""

from typing import Literal, Protocol, runtime_checkable

from pydantic import Field

from bridge.model.records import Record

ImageSource = Literal["model", "tools"]
"""What makes a class's images: its host's own image model, or any tool that writes a file."""


class MadeImage(Record):
    id: str = Field(description="For `GET /api/sessions/WORKER/images/ID`.")
    media_type: str
    size: int = Field(description="In bytes.")
    prompt: str | None = Field(default=None, description="What the host's image model was asked for, if it made it.")
    file: str | None = Field(default=None, description="Where the worker also has it, from the top of its folder.")

    @property
    def label(self) -> str:
        return " ".join(": ".join(filter(None, (self.file, self.prompt))).split())


@runtime_checkable
class MakesImages(Protocol):
    """The adapter of a host with `Host.makes_images`."""

    async def why_no_images(self, model: str | None) -> str | None:
        """A sentence for the person, or None if a session on this model would be offered the host's image tool."""
