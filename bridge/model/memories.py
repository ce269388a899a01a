"""Memories: short notes that outlive a session, and that every host shares."""

from typing import Annotated, Literal

from pydantic import Field

from bridge.model.records import Record, Request

MAX_CHARACTERS = 2000

MemoryText = Annotated[str, Field(pattern=r"\S", max_length=MAX_CHARACTERS)]
_Folder = Annotated[str, Field(min_length=1, max_length=4096)]


class MemoryAuthor(Record):
    """Who wrote, changed or deleted a memory. The hub fills this in, and never an agent."""

    by: Literal["person", "agent", "worker"] = Field(description="`worker` is the note that a finished worker left.")
    session: str | None = Field(default=None, description="That may be gone.")
    host: str | None = None
    title: str | None = Field(default=None, description="The session's, in `origin`, until that is deleted.")
    after_outside_text: bool = Field(default=False, description="The session had read from the web or a peer by then.")


class Memory(Record):
    id: str
    text: str
    project: str | None = Field(description="Null if it is for all projects.")
    origin: MemoryAuthor
    created_at: float
    updated_at: float
    edited: bool = Field(default=False, description="The person has changed it since.")
    deleted_at: float | None = None
    deleted_by: MemoryAuthor | None = None


class MemoryRevision(Record):
    time: float
    action: Literal["created", "edited", "deleted", "restored"]
    author: MemoryAuthor
    text: str = Field(description="As it was after this.")


class MemoryWithHistory(Memory):
    history: tuple[MemoryRevision, ...] = Field(description="Oldest first.")


class MemoryList(Record):
    memories: list[Memory] = Field(description="The best match first, or without `q` the newest.")
    total: int = Field(description="How many match, on all pages.")
    projects: list[str] = Field(description="Every project that has memories, deleted ones included.")


class MemoryQuery(Request):
    q: str = Field(default="", max_length=1000, description="Words to look for. None of it is syntax.")
    project: _Folder | None = Field(default=None, description="Only what a session in this folder can recall.")
    scope: Literal["project", "user"] | None = Field(default=None, description="`user` is those for all projects.")
    deleted: bool = Field(default=False, description="List the deleted ones instead.")
    limit: int = Field(default=50, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=1_000_000)


class NewMemory(Request):
    text: MemoryText
    project: _Folder | None = Field(description="A folder of the project, or null for all projects.")


class MemoryChange(Request):
    text: MemoryText | None = None
    project: _Folder | None = Field(default=None, description="Moves it. Null, if given, is all projects.")


class MemoryDeletion(Request):
    purge: bool = Field(default=False, description="Erase it and its history for good.")
