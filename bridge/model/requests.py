"""What the hub can be asked to do, and what it answers, through any door."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool

from bridge.model.choices import AgentName, Effort
from bridge.model.errors import Problem
from bridge.model.messages import FileUpload
from bridge.model.modes import Mode
from bridge.model.records import Record, Request
from bridge.model.slash import ContextUse
from bridge.model.spending import Budget
from bridge.model.validation import must_be
from bridge.model.workers import ModelId, RouteChange
from bridge.model.worktrees import BaseName

Title = Annotated[str, Field(min_length=1, max_length=200)]
Port = Annotated[int, Field(ge=1, le=65535)]


class NewSession(Request):
    host: str
    cwd: str = Field(description="The workspace: an absolute path, or one that starts with `~`.")
    mode: Mode | None = Field(default=None, description="If left out, the hub's `default_mode`, or else `ask`.")
    model: ModelId | None = None
    effort: Effort | None = Field(default=None, description="A model that lacks the level gets its nearest.")
    agent: AgentName | None = None
    title: Title | None = None
    worktree: StrictBool = Field(default=False, description="Work in a copy of the folder, to be merged or discarded.")
    base: BaseName | None = Field(
        default=None, description="Work in a worktree of this branch, or of a pull request: `#12` or its URL."
    )
    conversation: str | None = Field(default=None, description="Carry on one that began in the host's own terminal.")
    routed: StrictBool = Field(default=False, description="Its model picks who does each request, with `route`.")
    refuse_cards: StrictBool = Field(default=False, description="For good, and in its workers and forks too.")
    budget: Budget | None = Field(default=None, description="For it and its workers. `{}` for no limit.")


class Move(Request):
    host: str
    model: ModelId | None = None
    effort: Effort | Literal[""] | None = Field(default=None, description="If left out, the session's.")
    agent: AgentName | None = None
    mode: Mode | None = Field(default=None, description="If left out, the session's; with `plan`, its return mode.")
    plan: str | None = Field(default=None, min_length=1, description="An approved plan, which the new host starts on.")
    text: str | None = Field(default=None, min_length=1, description="A first message.")


class SessionChange(Request):
    mode: Mode | None = None
    model: ModelId | Literal[""] | None = Field(default=None, description="Empty for the host's default.")
    effort: Effort | Literal[""] | None = Field(default=None, description="Empty for the host's default.")
    agent: AgentName | Literal[""] | None = Field(default=None, description="Empty for the host's default.")
    archived: StrictBool | None = None
    routed: StrictBool | None = Field(default=None, description="Not for a worker.")
    title: Title | None = None
    folders: tuple[str, ...] | None = Field(default=None, description="All that are to count as the workspace.")
    ports: tuple[Port, ...] | None = Field(default=None, description="All the local services that it may reach.")
    refuse_cards: StrictBool | None = Field(default=None, description="It cannot be turned off again.")
    budget: Budget | None = Field(default=None, description="In all, with what it has spent. `{}` for no limit.")


class Upload(Request):
    data: str = Field(description="A PNG, JPEG, GIF or WebP image, in base64.")
    media_type: str | None = Field(default=None, description="Not relied on: the type is read from the data.")


class NewMessage(Request):
    text: str
    steer: StrictBool = Field(default=False, description="Join the running turn rather than wait for the next.")
    images: tuple[Upload, ...] = Field(default=(), max_length=20)
    files: tuple[FileUpload, ...] = Field(default=(), max_length=20, description="Of any kind, images included.")
    expand: StrictBool | None = Field(
        default=None, description="Expand a command of the library and `@` paths. If left out, as `may_raise_mode`."
    )
    unattended: StrictBool = Field(default=False, description="Nobody will answer this turn's cards: refuse them.")
    fail_at_limit: StrictBool = Field(
        default=False, description="At a usage limit, fail this turn and its workers rather than pause or move."
    )
    may_raise_mode: StrictBool = Field(default=True, description="Turn off for text that comes from somebody else.")
    key: Annotated[str, Field(pattern=r"^[\w-]{8,64}$"), must_be("8 to 64 letters, digits, _ or -")] | None = Field(
        default=None, description="Becomes the message's id. Sending the same key again adds nothing."
    )


class Accepted(Record):
    message: str | None = Field(description="Its id. Null for a slash command that sends the agent nothing.")
    queued: bool = Field(default=False, description="Whether it waits for another turn to end.")
    note: str | None = Field(default=None, description="What a slash command did, as lines of plain text.")
    session: str | None = Field(default=None, description="The session that `/new` or `/fork` began. Go on there.")
    context: ContextUse | None = Field(default=None, description="The figures of `/context`.")


class Stop(Request):
    drop_queue: StrictBool = Field(default=False, description="Take the queued messages back too.")
    all: StrictBool = Field(default=False, description="End what earlier turns have left running too.")
    release: StrictBool = Field(default=False, description="Do that, and free the host until the next message.")


Answers = list[str | list[str]] | dict[str, str | list[str]] | str


class Answer(Request):
    answer: Literal["allow", "deny"]
    message: str | None = Field(default=None, description="Passed on to the model.")
    answers: Answers | None = Field(
        default=None, description="For a question card: a list in the questions' order, or an object by id or text."
    )
    mode: Mode | None = Field(default=None, description="For a plan card: the mode to go on in.")
    plan: str | None = Field(default=None, min_length=1, description="For a plan card: the plan as edited.")
    add_folders: StrictBool = Field(default=False, description="For a permission card: add its `folders`.")
    always: StrictBool = Field(default=False, description="For a permission card: save the rules in its `always`.")
    only_this_session: StrictBool = Field(default=False, description="With `always`: not for the whole project.")
    route: RouteChange | None = Field(default=None, description="For a card with a `route`: what to change in it.")


class HostStatus(Record):
    name: str
    title: str
    ready: bool
    path: str | None = None
    version: str | None = None
    tested_version: str
    logged_in: bool | None = None
    problem: Problem | None = None
    remedy: str | None = Field(default=None, description="What to do, when it is not ready or not a tested version.")
