"""Counting the tokens and the price of a turn.

The host gives totals and a price only when a turn ends, which is too late for a spending limit or after a crash. So
tokens are reported as each request shows them, and the turn's end adds the rest.
"""

from collections.abc import Iterator

from bridge.model.events import Usage
from bridge_adapters.claude.schemas import DeltaUsage, MessageUsage, TokenCounts, TurnUsage
from bridge_adapters.common.schema import as_object, as_text

_WHAT = "Claude Code's usage"
_COUNTS = ("input_tokens", "cached_tokens", "output_tokens")


class UsageMeter:
    """Each method takes one packet, and raises `SchemaError` if it cannot read it."""

    def __init__(self) -> None:
        self._streaming = ""
        self._model = ""
        self._context = 0
        self._requests: dict[str, dict[str, int]] = {}
        """This holds the tokens that have been reported, by the id of the model's message."""
        self._reported = Usage()

    def message_start(self, message: object) -> Iterator[Usage]:
        self._streaming, self._model = (as_text(as_object(message).get(name)) for name in ("id", "model"))
        counts = MessageUsage.parse(message, _WHAT).usage
        self._context = sum(_by_name(counts).values())
        yield from self._increase(self._streaming, counts)

    def message_delta(self, event: object) -> Iterator[Usage]:
        counts = DeltaUsage.parse(event, _WHAT).usage
        self._context = max(self._context, sum(_by_name(counts).values()))
        yield from self._increase(self._streaming, counts)

    def forget_context(self) -> None:
        self._context = 0

    def subagent_message(self, message: object) -> Iterator[Usage]:
        """A subagent has no stream, so its whole messages are counted."""
        parsed = MessageUsage.parse(message, _WHAT)
        yield from self._increase(parsed.id, parsed.usage)

    def result(self, result: object) -> Iterator[Usage]:
        reported, self._reported = self._reported, Usage()
        self._requests.clear()
        if used := usage(result, self._model, self._context):
            yield used.model_copy(update={n: max(getattr(used, n) - getattr(reported, n), 0) for n in _COUNTS})

    def _increase(self, request: str, counts: TokenCounts) -> Iterator[Usage]:
        reported, more = self._requests.setdefault(request, {}), {}
        for name, count in _by_name(counts).items():
            more[name] = max(count - reported.get(name, 0), 0)
            reported[name] = reported.get(name, 0) + more[name]
        if not any(more.values()):
            return
        used = Usage(
            input_tokens=sum(more.values()) - more["output_tokens"],
            cached_tokens=more["cache_read_input_tokens"],
            output_tokens=more["output_tokens"],
            price_follows=True,
            context_tokens=self._context or None,
            model=self._model or None,
        )
        totals = {name: getattr(self._reported, name) + getattr(used, name) for name in _COUNTS}
        self._reported = self._reported.model_copy(update=totals)
        yield used


def _by_name(counts: TokenCounts) -> dict[str, int]:
    return {name: count or 0 for name, count in counts}


def usage(result: object, model: str, context: int) -> Usage | None:
    by_model = TurnUsage.parse(result, _WHAT).by_model
    if not by_model:
        return None
    models = by_model.values()
    # A key can carry a suffix that the API's name for the model lacks, such as `[1m]`.
    main = next((name for name in by_model if name.startswith(model)), next(iter(by_model)))
    return Usage(
        input_tokens=sum(used.input_tokens + used.cache_read_tokens + used.cache_creation_tokens for used in models),
        cached_tokens=sum(used.cache_read_tokens for used in models),
        output_tokens=sum(used.output_tokens for used in models),
        cost=sum(used.cost for used in models),
        context_tokens=context or None,
        context_window=by_model[main].context_window or None,
        model=main,
    )
