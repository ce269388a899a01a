"""Schedules: tasks that the hub starts by itself, once or by cron. Each run is a session in a worktree of its own."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool

from bridge.model.choices import AgentName, Effort
from bridge.model.modes import Mode
from bridge.model.records import Record, Request
from bridge.model.requests import Title
from bridge.model.spending import Budget, in_dollars
from bridge.model.validation import must_be
from bridge.model.workers import ModelId
from bridge.model.worktrees import BaseName

SCHEDULE_RULE = "schedule"
"""The `rule` of a card on which an agent proposes a schedule. Only a person at the computer can allow it."""

TaskText = Annotated[str, Field(pattern=r"\S", max_length=200_000), must_be("a task of up to 200,000 characters")]

Timeout = Annotated[float, Field(gt=0, le=1e8, strict=True), must_be("a number of seconds above zero")]
USUAL_TIMEOUT = 4 * 3600

RunState = Literal["queued", "running", "waiting", "paused", "done", "failed", "stopped", "skipped"]
"""A run is `queued` until its session is made, `waiting` for a card, and `paused` at a usage or spending limit."""


def budget_in_words(budget: Budget) -> str:
    limits = (budget.dollars and in_dollars(budget.dollars), budget.tokens and f"{budget.tokens:,} tokens")
    return " or ".join(each for each in limits if each) or "no limit"


def timeout_in_words(seconds: float) -> str:
    size, unit = next((each for each in ((3600, "hour"), (60, "minute")) if not seconds % each[0]), (1, "second"))
    return f"{seconds / size:g} {unit}{'s' * (seconds != size)}"


class ScheduleTiming(Request):
    """Give one of `at` and `cron`."""

    at: str | None = Field(
        default=None,
        max_length=100,
        description="Once, at this ISO 8601 time. With no offset it is in `timezone`. `02:00` is the next such time.",
    )
    cron: str | None = Field(
        default=None, max_length=500, description="Minute, hour, day, month and weekday, or a name such as `@daily`."
    )
    timezone: str | None = Field(
        default=None, max_length=100, description="Such as `Europe/Paris`. If left out, that of the hub's machine."
    )


class NewSchedule(ScheduleTiming):
    host: str
    cwd: str = Field(description="The project: an absolute path, or one that starts with `~`.")
    text: TaskText
    mode: Mode | None = Field(default=None, description="If left out, the hub's `default_mode`, or else `ask`.")
    title: Title | None = None
    model: ModelId | None = None
    effort: Effort | None = None
    agent: AgentName | None = None
    base: BaseName | None = Field(default=None, description="Start each run from this branch, not the present files.")
    budget: Budget | None = Field(
        default=None, description="For each run. `{}` for no limit. If left out, a session's or else a worker's."
    )
    timeout: Timeout | None = Field(default=None, description="Seconds that a run may work. If left out, four hours.")
    refuse_cards: StrictBool = Field(default=False, description="A run refuses each card, and so never waits for one.")


class ScheduleChange(ScheduleTiming):
    """Holds only what is to change. `at` takes the place of a `cron`, and the other way round."""

    paused: StrictBool | None = Field(default=None, description="The times that pass during a pause are not made up.")
    host: str | None = Field(default=None, description="Another host drops the model and the agent, unless given.")
    cwd: str | None = None
    text: TaskText | None = None
    mode: Mode | None = None
    title: Title | Literal[""] | None = Field(default=None, description="Empty for the start of `text`.")
    model: ModelId | Literal[""] | None = Field(default=None, description="Empty for the host's default.")
    effort: Effort | Literal[""] | None = Field(default=None, description="Empty for the host's default.")
    agent: AgentName | Literal[""] | None = Field(default=None, description="Empty for the host's default.")
    base: BaseName | Literal[""] | None = Field(default=None, description="Empty for the project's present files.")
    budget: Budget | None = Field(default=None, description="`{}` for no limit.")
    timeout: Timeout | None = None
    refuse_cards: StrictBool | None = None


class Upcoming(Record):
    timezone: str
    summary: str = Field(description="In words, such as `At 02:00 on Monday through Friday`.")
    times: tuple[float, ...] = Field(description="The next five at most, in seconds since the epoch.")


class ScheduledRun(Record):
    number: int = Field(description="From 1.")
    due_at: float
    by_hand: bool = Field(default=False, description="A person asked for it, apart from the schedule's times.")
    state: RunState = "queued"
    session: str | None = Field(default=None, description="Where it goes on, after any moves. It may be deleted.")
    started_at: float | None = None
    ended_at: float | None = None
    note: str | None = Field(default=None, description="Why it failed, or was stopped or skipped. Its check's verdict.")
    skipped: int = Field(default=0, description="For `skipped`: how many times in a row it stands for.")
    changed: bool | None = Field(default=None, description="Once it has ended: whether it left work in its worktree.")

    @property
    def is_open(self) -> bool:
        return self.state in ("queued", "running", "waiting", "paused")


class Schedule(Record):
    id: str
    at: str | None = Field(default=None, description="In ISO 8601, with its offset.")
    cron: str | None = None
    timezone: str
    summary: str = Field(description="Its timing in words.")
    next_at: float | None = Field(default=None, description="Null while it is paused, and once no time is left.")
    paused: bool = False
    host: str
    cwd: str
    text: str
    mode: Mode = Field(description="As asked for. `max_mode` binds each run when it starts.")
    title: str | None = None
    model: str | None = None
    effort: Effort | None = None
    agent: str | None = None
    base: str | None = None
    budget: Budget = Field(description="For each run, with its workers.")
    timeout: float = Field(default=USUAL_TIMEOUT, description="Seconds that a run may work. Waiting does not count.")
    refuse_cards: bool = False
    created_at: float
    proposed_by: str | None = Field(default=None, description="The session whose agent proposed it on a card.")
    last_run: ScheduledRun | None = Field(default=None, description="The latest that was not skipped.")


class ScheduleList(Record):
    schedules: tuple[Schedule, ...] = Field(description="The next to run comes first.")
    keeping_time: bool = Field(description="False in the private hub of a command, which starts no runs.")
    problems: tuple[str, ...] = Field(default=(), description="A sentence on each schedule that cannot be read.")


class ScheduledRuns(Record):
    runs: tuple[ScheduledRun, ...] = Field(description="The last 100, newest first.")
