"""Cards: what waits for a person."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field, model_validator

from bridge.model.decisions import Approver, Effect, RunPlan
from bridge.model.modes import Mode
from bridge.model.origins import Origin
from bridge.model.records import Record, Request
from bridge.model.workers import Route

CardKind = Literal["permission", "question", "plan"]
CardOutcome = Literal["allow", "deny", "withdrawn", "expired"]
Lifetime = Literal["call", "background", "durable"]
"""What a card lasts for.

- `call`: a tool call waits for it, so it also goes when the turn is cut short or the host is lost.
- `background`: something else waits for it, such as a running command. It needs no turn, and outlasts one.
- `durable`: nothing waits for it, so it outlasts a stop and a restart, and leaves the session's status alone.
"""
SettledBy = Literal["user", "reviewer", "timeout", "unattended", "stop", "mode", "rule", "host", "restart", "hub"]
RELEASE_RULE = "release-key-file"
"""The `rule` of a card that would show the model a key file's values."""


def approver_of(by: SettledBy) -> Approver:
    """For a card that was allowed."""
    return Approver.RULE if by == "rule" else Approver.REVIEWER if by == "reviewer" else Approver.PERSON


class Choice(Record):
    label: str
    description: str = ""


class Question(Record):
    id: str
    text: str
    header: str = ""
    context: str = Field(default="", description="What the person needs to know in order to answer, in Markdown.")
    choices: tuple[Choice, ...] = ()
    multiple: bool = False
    free_text: bool = Field(default=True, description="Whether an answer outside the choices is accepted.")
    default: tuple[str, ...] = Field(default=(), description="The answer that stands if nobody gives one in time.")


class Permission(Record):
    tool: str
    title: str
    input: dict[str, Any]
    effect: Effect
    rule: str
    reason: str
    command: str | None = None
    cwd: str | None = None
    diff: str | None = None
    paths: tuple[str, ...] = ()
    folders: tuple[str, ...] = Field(default=(), description="What `add_folders` would add to the session.")
    always: tuple[str, ...] = Field(
        default=(), description="A line for each rule that `always` would save. Empty if no narrow rule fits."
    )
    route: Route | None = Field(default=None, description="For a dispatch.")
    run: RunPlan | None = Field(default=None, description="What a command gets if it is approved.")
    run_summary: str | None = Field(default=None, description="`run`, in a sentence.")


class Plan(Record):
    text: str
    return_mode: Mode = Field(description="The mode that approval enters unless the answer names another.")
    starts_session: bool = Field(default=False, description="No turn waits for it. Approval starts a new session.")
    edited: str | None = Field(default=None, description="The person's version, which approval takes over `text`.")
    mode: Mode | None = Field(default=None, description="The person's choice, which approval takes over `return_mode`.")

    @property
    def current_text(self) -> str:
        return self.text if self.edited is None else self.edited

    @property
    def next_mode(self) -> Mode:
        return self.mode or self.return_mode


def is_blank(text: str) -> bool:
    return not re.search(r"[^\s\u200b-\u200d\u2060\ufeff]", text)


class PlanChange(Request):
    plan: str | None = Field(default=None, max_length=1_000_000, description="The whole plan as edited so far.")
    mode: Mode | None = Field(default=None, description="The mode to go on in after approval.")


class Card(Record):
    """The field that `kind` names holds the details."""

    id: str
    session: str
    kind: CardKind
    call: str
    agent: str | None = None
    origin: Origin | None = Field(default=None, description="Who sent the message that led to it, if that is known.")
    lifetime: Lifetime = Field(
        default="call", description="Whether a tool call waits for it, something in the `background`, or nothing."
    )
    opened_at: float
    expires_at: float | None = None
    permission: Permission | None = None
    questions: tuple[Question, ...] = ()
    plan: Plan | None = None
    revision: int = Field(default=0, description="Rises with each `card.changed`.")

    @model_validator(mode="before")
    @classmethod
    def _with_lifetime(cls, given: Any) -> Any:
        """0.1.0 stored no lifetime, and marked a durable card only by its plan."""
        plan = given.get("plan") if isinstance(given, dict) else None
        return {"lifetime": "durable", **given} if isinstance(plan, dict) and plan.get("starts_session") else given

    @property
    def durable(self) -> bool:
        return self.lifetime == "durable"


@dataclass(frozen=True, slots=True)
class Reply:
    """How a question or a plan was settled, as the host needs it."""

    accepted: bool
    text: str
    """This tells the model the answers, the approval, or why there is none."""
    answers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The keys are the questions' ids."""
    images: tuple[bytes, ...] = ()
    """The model gets these PNGs along with the text."""
