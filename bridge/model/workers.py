"""Workers: sessions that another session, or a person, hands one task to."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool

from bridge.model.checks import CheckRun
from bridge.model.choices import AgentName, Effort
from bridge.model.images import ImageSource, MadeImage
from bridge.model.modes import Mode
from bridge.model.records import Record, Request
from bridge.model.validation import must_be
from bridge.model.worktrees import BaseName

ModelId = Annotated[
    str,
    Field(pattern=r"^[^\s\x00-]\S{0,199}$", description="One of the host's model ids."),
    must_be("an id from the host's list, with no spaces"),
]
Glob = Annotated[str, Field(min_length=1, max_length=1000)]
ReportStatus = Literal["done", "blocked", "needs_input"]
ResultStatus = Literal[ReportStatus, "failed", "stopped"]

AGAIN = "again-"
"""Begins the id of a result's message that was queued again, because it had not reached the host."""


class Attachment(Record):
    id: str
    media_type: str


class Result(Record):
    """All of its text is the worker's own, and untrusted. Only `check` is what the hub saw."""

    status: ResultStatus
    summary: str
    cause: str | None = Field(default=None, description="Why it failed or was stopped.")
    files_changed: tuple[str, ...] = ()
    outside_scope: tuple[str, ...] = Field(default=(), description="Those of `files_changed` beyond its scope.")
    media: tuple[Attachment, ...] = Field(default=(), description="Its screenshots, and all of `images`.")
    images: tuple[MadeImage, ...] = Field(default=(), description="Those that it made.")
    left_out: tuple[str, ...] = Field(default=(), description="What was not taken into `images`, each with the reason.")
    follow_ups: tuple[str, ...] = ()
    check: CheckRun | None = Field(default=None, description="If null, `done` is only the worker's word.")


class RunResult(Record):
    run: int = Field(description="From 1.")
    result: Result
    work: Literal["open", "merged", "discarded"] | None = Field(
        description="What became of its changes. Null if it left none in a worktree."
    )


class Worker(Record):
    """What a session has by being a worker. Each message that wakes it begins a run, and each run has one result."""

    task_class: str
    project: str = Field(description="The folder of the session at the top of its tree.")
    depth: int
    state: Literal["queued", "running", "finished"] = "queued"
    runs: int = Field(default=0, description="How many have finished.")
    run_began: int = Field(default=0, description="The `seq` after which the present or last run's events come.")
    result: Result | None = None
    group: str | None = Field(default=None, description="Shared by workers that got the same task.")
    scope: tuple[str, ...] | None = Field(default=None, description="Globs of the files that it may write.")
    scope_fixed: bool = Field(default=False, description="A person or its class set the scope, so it cannot widen.")
    widenings: tuple[str, ...] = Field(default=(), description="The globs that it added, with its reasons.")
    above: tuple[str, ...] = Field(default=(), description="The sessions above it, whose own rules bind it too.")
    isolated: bool = Field(default=False, description="It works in a temporary folder, and cannot see the project.")
    runs_tests: bool = Field(default=False, description="Though read-only, it runs commands on a throwaway layer.")
    images: ImageSource | None = Field(default=None, description="Its task is to make images, in this way.")
    wakes_parent: bool = Field(default=True, description="Its result starts a turn of its parent.")


class Route(Record):
    """Where and how a task would run."""

    task: str
    task_class: str
    hosts: tuple[str, ...] = Field(description="One worker on each.")
    model: str | None = Field(description="`fast` is whichever of the host's models is quick.")
    effort: Effort | None = None
    agent: str | None = None
    requested_mode: Mode
    mode: Mode
    capped: str | None = Field(description="Why `mode` is lower than `requested_mode`.")
    playbook: str | None
    worktree: bool
    scope: tuple[str, ...] | None
    summary: str | None = Field(default=None, description="Only for the `route` tool, as are the fields below.")
    confidence: float | None = None
    direct: bool = Field(default=False, description="No worker starts. The other fields are the session's own.")
    ready_hosts: tuple[str, ...] = Field(default=(), description="Those that the answer can name.")


class RouteChange(Request):
    direct: StrictBool | None = Field(default=None, description="For the `route` tool: work without a worker.")
    pin: StrictBool | None = Field(default=None, description="For the `route` tool: always send this class there.")
    task_class: str | None = Field(default=None, alias="class")
    host: str | None = None
    model: ModelId | Literal[""] | None = Field(default=None, description="Empty for the host's default.")
    effort: Effort | Literal[""] | None = Field(default=None, description="Empty for the host's default.")
    agent: AgentName | Literal[""] | None = Field(default=None, description="Empty for the host's default.")
    mode: Mode | None = None
    worktree: StrictBool | None = None


class Dispatch(Request):
    task: str = Field(
        pattern=r"\S", max_length=200_000, description="All that the worker needs. It sees none of this conversation."
    )
    task_class: str = Field(default="general", alias="class", description="One of the catalogue's classes.")
    host: str | None = Field(default=None, description="Leave out for the class's default.")
    model: ModelId | Literal[""] | None = Field(default=None, description="Leave out for the class's default.")
    effort: Effort | Literal[""] | None = Field(
        default=None, description="How hard the model thinks. Leave out for the class's default."
    )
    agent: AgentName | Literal[""] | None = Field(
        default=None, description="One of the host's own agents, if the user named one. Leave out otherwise."
    )
    mode: Mode | None = Field(default=None, description="Leave out for the class's default.")
    scope: tuple[Glob, ...] | None = Field(
        default=None, max_length=100, description="Globs of the files that it may write, such as `src/auth/**`."
    )
    worktree: StrictBool | None = Field(
        default=None, description="A worker that can write gets a copy of the files. With false it shares the folder."
    )
    about: str | None = Field(default=None, description="Another worker, whose files it starts from, as for a review.")
    title: str | None = Field(default=None, min_length=1, max_length=200, description="A few words, for the person.")


class NewWorker(Dispatch):
    base: BaseName | None = Field(default=None, description="Start from this branch, or a pull request such as `#12`.")
    group: Annotated[str, Field(pattern=r"^[\w-]{1,64}$"), must_be("up to 64 letters, digits, _ or -")] | None = Field(
        default=None, description="Give the same to each worker of one task, to compare their diffs."
    )
    wake: StrictBool = Field(default=True, description="If not, the result waits for the parent's next message.")
    unattended: StrictBool = Field(default=False, description="Nobody will answer its cards: refuse them.")
