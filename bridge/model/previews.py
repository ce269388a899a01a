"""Previews of a session's servers."""

from pydantic import Field

from bridge.model.records import Record, Request


class PreviewPorts(Record):
    own: list[int] = Field(description="The ports on which the session's commands listen.")
    granted: list[int] = Field(description="The machine's ports that the session was granted.")


class NewPreview(Request):
    port: int | None = Field(None, ge=1, le=65535, strict=True, description="Needed unless the session has one server.")
    path: str = Field("/", pattern=r"^/", max_length=4000, description="The first page, with any query and fragment.")


class OpenedPreview(Record):
    port: int
    url: str = Field(description="For a browser. Whoever has it can reach the session's servers, but not the hub.")
