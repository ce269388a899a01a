"""Putting a case to the user's reviewer: the API that they set, or else the small model of the session's host."""

import asyncio
import time

from bridge.hub.context import Context
from bridge.hub.hosts.small import SmallModels
from bridge.hub.reviewer.prompt import SYSTEM, ReviewCase, read_answer
from bridge.model.completions import Completion
from bridge.model.errors import BridgeError
from bridge.model.reviews import Review

_CHARACTERS_A_TOKEN = 4


def tokens_sent(case: ReviewCase) -> int:
    """A request that is given up is billed all the same, and nobody reports its size."""
    return len(SYSTEM + case.text) // _CHARACTERS_A_TOKEN


async def ask_reviewer(
    context: Context,
    small: SmallModels,
    case: ReviewCase,
    host: str,
    model: str | None,
    cwd: str,
    agent: str | None = None,
) -> Review:
    """`host`, `model`, `cwd` and `agent` are the session's. A reviewer that is away or slow gives `unavailable`."""
    settings, began = context.config.reviewer, time.monotonic()

    async def complete() -> Completion:
        if settings.api_url is None:
            return await small.ask(host, model, cwd, SYSTEM, case.text, agent)
        from bridge.hub.reviewer import endpoint  # Only this way needs an HTTP client.

        return await endpoint.complete(settings, context.env, SYSTEM, case.text)

    try:
        async with asyncio.timeout(settings.seconds):
            answer = await complete()
    except (TimeoutError, BridgeError) as error:
        reason, sent = str(error), 0
        if isinstance(error, TimeoutError):
            reason = f"It gave no answer in {settings.seconds:g} seconds."
            sent = tokens_sent(case)
        seconds = time.monotonic() - began
        return Review(outcome="unavailable", reason=reason, model=settings.model, input_tokens=sent, seconds=seconds)
    outcome, reason = read_answer(answer.text)
    used = answer.usage.model_dump(include={"input_tokens", "cached_tokens", "output_tokens", "cost"})
    return Review(outcome=outcome, reason=reason, model=answer.model, seconds=time.monotonic() - began, **used)
