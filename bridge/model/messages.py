"""What can come with a message: files that are attached, and paths that are mentioned."""

from pydantic import Field

from bridge.model.records import Record, Request


class FileUpload(Request):
    name: str = Field(min_length=1, max_length=1000, description="The file's name. Folders before it are dropped.")
    data: str = Field(description="Its contents, in base64.")


class AttachedFile(Record):
    id: str
    name: str
    size: int = Field(description="In bytes.")
    media_type: str = Field(description="Guessed from the name.")


class PathQuery(Request):
    q: str = Field(default="", max_length=1000, description="What is typed after the `@`.")


class FolderPathQuery(PathQuery):
    cwd: str = Field(max_length=4096, description="The folder in which a session would work.")


class PathMatch(Record):
    path: str
    folder: bool
    mention: str = Field(description="What to put in the message: the path with its `@`, in quotes if it needs them.")


class PathMatches(Record):
    paths: list[PathMatch] = Field(description="The best first.")
    more: bool = Field(description="Whether others match too.")
