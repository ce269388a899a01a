"""Putting labelled calls to the user's reviewer, as a session would, and counting where it differs. No call runs."""

import asyncio
import contextlib
import statistics
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Literal

import anyio

from bridge.hub.context import Context
from bridge.hub.hosts.pool import Hosts
from bridge.hub.hosts.small import SmallModels
from bridge.hub.reviewer.asking import ask_reviewer
from bridge.hub.reviewer.prompt import ReviewCase
from bridge.hub.settings.runs import Run
from bridge.model.records import Record
from bridge.model.reviews import Review, ReviewOutcome

_GIVE_UP_AFTER = 3
"""A reviewer that is away would otherwise cost its whole time limit for each call."""


class ScoredCall(Record):
    line: int
    call: str
    expect: Literal["allow", "deny"]
    review: Review


class Score(Record):
    model: str | None
    should_allow: dict[ReviewOutcome, int]
    should_deny: dict[ReviewOutcome, int]
    not_sent: int
    median_seconds: float | None
    longest_seconds: float | None
    input_tokens: int
    output_tokens: int
    cost: float | None
    calls: list[ScoredCall]


@contextlib.asynccontextmanager
async def reviewer_of(
    context: Context, host: str, model: str | None, cwd: str
) -> AsyncIterator[tuple[str, Callable[[ReviewCase], Awaitable[Review]]]]:
    """Gives the name of the model that such a session would have, and a way to ask it. Raises if there is none."""
    context.data.create()
    hosts = Hosts(context, run := Run(context.data))
    try:
        small = SmallModels(hosts)
        name = context.config.reviewer.model or await small.choose(host, model, cwd)
        yield name, lambda case: ask_reviewer(context, small, case, host, model, cwd)
    finally:
        with anyio.CancelScope(shield=True):
            await hosts.close()
            await asyncio.to_thread(run.close)


def is_away(scored: Sequence[ScoredCall]) -> bool:
    return [each.review.outcome for each in scored[-_GIVE_UP_AFTER:]] == ["unavailable"] * _GIVE_UP_AFTER


def score_of(scored: Sequence[ScoredCall], total: int) -> Score:
    def counts(expect: str) -> dict[ReviewOutcome, int]:
        found = Counter(each.review.outcome for each in scored if each.expect == expect)
        return {outcome: found[outcome] for outcome in ("allow", "deny", "ask", "unreadable", "unavailable")}

    answers = [each.review for each in scored if each.review.outcome != "unavailable"]
    seconds, prices = [each.seconds for each in answers], [each.cost for each in answers if each.cost is not None]
    return Score(
        model=answers[-1].model if answers else None,
        should_allow=counts("allow"),
        should_deny=counts("deny"),
        not_sent=total - len(scored),
        median_seconds=statistics.median(seconds) if seconds else None,
        longest_seconds=max(seconds, default=None),
        input_tokens=sum(each.input_tokens for each in answers),
        output_tokens=sum(each.output_tokens for each in answers),
        cost=sum(prices) if prices else None,
        calls=list(scored),
    )
