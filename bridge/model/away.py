"""What happened while the person was away."""

import time
from typing import Literal

from pydantic import Field, StrictBool

from bridge.model.records import Record, Request

AwayOutcome = Literal["waiting", "failed", "paused", "stopped", "finished", "running"]
"""In the order in which a summary lists them."""


class Presence(Request):
    page: str = Field(min_length=1, max_length=64, description="Tells one open page from another.")
    here: StrictBool = Field(default=True, description="The person has just used the page. False if they left it.")
    opened: StrictBool = Field(default=False, description="The page was just opened, which ends even a short absence.")


class Arrival(Record):
    back: bool = Field(description="An absence has just ended.")


class AwayQuery(Request):
    hours: float | None = Field(
        default=None, gt=0, le=24 * 366, description="Cover this many past hours, whether the person was here or not."
    )


class Dismissal(Request):
    through: int | None = Field(default=None, ge=0, description="That of the summary that was read. Null for all.")


class AwayTally(Record):
    failed_turns: int = 0
    refused: int = Field(default=0, description="Calls that were refused by anything but a person's answer.")
    reviewer_allowed: int = 0
    reviewer_denied: int = 0
    pauses: int = Field(default=0, description="At a usage or spending limit.")
    resumes: int = Field(default=0, description="How often work that was cut went on by itself.")
    tokens: int = 0
    cost: float | None = Field(default=None, description="In US dollars. Null where no host gave a price.")


class AwayRefusal(Record):
    call: str = Field(description="The command or the path, in one line.")
    reason: str


class AwayEntry(Record):
    session: str | None = Field(description="Null for a scheduled run that did not start.")
    title: str
    host: str
    project: str
    parent: str | None = None
    schedule: str | None = None
    outcome: AwayOutcome = Field(description="As it stands now.")
    status: str = Field(description="The outcome in a few of the hub's own words, such as `finished, checked`.")
    detail: str | None = Field(default=None, description="The error, the card, or a worker's untrusted summary.")
    until: float | None = Field(default=None, description="When a pause ends by itself.")
    time: float
    files_changed: int = 0
    tally: AwayTally = AwayTally()
    refusals: tuple[AwayRefusal, ...] = Field(default=(), description="The first three. The audit has all.")
    facts: tuple[str, ...] = Field(default=(), description="`files_changed` and `tally`, in words.")


class AwaySummary(Record):
    since: float | None = Field(description="Null if there is no absence to tell of.")
    through: int = Field(description="The last `seq` that it covers.")
    headline: str
    is_news: bool = Field(description="False if it lists only what was waiting already, or nothing.")
    entries: tuple[AwayEntry, ...] = Field(description="What needs the person comes first. At most 200.")
    more: int = Field(default=0, description="How many entries are not listed.")
    tally: AwayTally = Field(description="Of all sessions, archived ones too.")
    facts: tuple[str, ...] = Field(default=(), description="`tally`, in words.")


def local_time(moment: float) -> str:
    return time.strftime("%a %d %b %H:%M", time.localtime(moment))
