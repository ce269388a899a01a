"""A session's files as a person browses them. A path is relative to the session's folder, or absolute outside it."""

from typing import Annotated, Literal

from pydantic import Field

from bridge.model.records import Record, Request

AskedPath = Annotated[str, Field(max_length=4096)]


class FileQuery(Request):
    path: AskedPath = ""


class FolderEntry(Record):
    name: str
    path: str
    folder: bool
    link: bool = False
    ignored: bool = False
    """git ignores it, and so does a search."""
    refusal: str | None = None
    """Why it cannot be opened."""


class FolderView(Record):
    path: str
    entries: list[FolderEntry]
    more: int = 0
    """How many entries are left out."""


class FileView(Record):
    path: str
    absolute: str
    size: int
    kind: Literal["text", "image", "binary"]
    text: str | None = None
    """With keys masked, and a line feed between lines."""
    image: str | None = None
    """A `data:` address. An SVG has both this and `text`."""
    cut: bool = False
    """It is too large: `text` holds only its first lines, or `image` is missing."""
    masked: bool = False


class TextQuery(Request):
    q: str = Field(min_length=1, max_length=500, pattern=r"^[^\r\n]*$")
    """Plain text, on one line."""
    case: bool = False
    """Tell upper from lower case."""
    word: bool = False
    """Match only whole words."""
    path: AskedPath = ""
    """The folder or file to search."""


class LineHit(Record):
    line: int
    before: str
    match: str
    after: str


class FileHits(Record):
    path: str
    hits: list[LineHit]
    more: int = 0
    """How many further lines match."""


class TextHits(Record):
    files: list[FileHits]
    complete: bool
    """False if the search stopped early, at its limit of results or time."""
    too_large: int = 0
    """How many text files were searched only at their start."""


class NamedPaths(Request):
    paths: list[AskedPath] = Field(max_length=200)


class FoundFile(Record):
    path: str
    absolute: str


class FoundFiles(Record):
    files: dict[str, FoundFile]
    """By the name that was given. One that names no file that can be opened is left out."""
