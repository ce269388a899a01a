"""What a session changed in its folder, and what can be done with that."""

from typing import Annotated, Literal

from pydantic import Field

from bridge.model.records import Record, Request

CommitMessage = Annotated[str, Field(pattern=r"\S", max_length=100_000)]
LeftOut = Literal["binary", "too_large", "secret", "unreadable", "repository"]
FileMode = Literal["file", "executable", "link", "repository"]


class FileDiff(Record):
    path: str = Field(description="From the session's `cwd`. A byte that is not UTF-8 is written as `\\xNN`.")
    old_path: str | None = Field(default=None, description="For a file that was renamed.")
    status: Literal["added", "modified", "deleted", "renamed"]
    added: int = 0
    removed: int = 0
    hunks: str = Field(default="", description="Unified, from the first `@@`.")
    left_out: LeftOut | None = Field(default=None, description="Why it has no hunks.")
    mode: FileMode = Field(
        default="file", description="What it is now, or was when it was deleted. A link's hunks hold its target."
    )
    old_mode: FileMode | None = Field(default=None, description="What it was, if that has changed.")
    uncommitted: bool = True


class Commit(Record):
    id: str
    subject: str


class Changes(Record):
    repository: bool = Field(description="If not, there is nothing to compare with.")
    branch: str | None = None
    files: tuple[FileDiff, ...] = ()
    more_files: int = Field(default=0, description="How many are not listed.")
    commits: tuple[Commit, ...] = Field(default=(), description="Those made since the session began, newest first.")


class NewCommit(Request):
    message: CommitMessage
    paths: tuple[str, ...] | None = Field(default=None, description="As in `files`. Leave out for all.")
