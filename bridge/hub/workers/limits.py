"""What one run of a worker may use."""

import time
from dataclasses import dataclass, field

from bridge.hub.settings.config import Config
from bridge.model.sessions import Session, Totals
from bridge.model.spending import Prices


def _fresh_tokens(totals: Totals) -> int:
    return totals.input_tokens - totals.cached_tokens + totals.output_tokens


@dataclass(slots=True)
class Meter:
    at_start: Totals
    seconds: float = 0
    read_at: float = field(default_factory=time.monotonic)

    def carry_over(self, used: Totals) -> None:
        """The run has moved from a session with these totals to one whose own begin at nothing."""
        counts = ("input_tokens", "cached_tokens", "output_tokens", "unpriced_tokens", "cost")
        carried = {name: (getattr(self.at_start, name) or 0) - (getattr(used, name) or 0) for name in counts}
        self.at_start = self.at_start.model_copy(update=carried)

    def _dollars(self, now: Totals, prices: Prices) -> float:
        """Tokens that have no price are estimated, as a share of the run's, so that the limit binds every host."""
        start = self.at_start
        sent, output = now.input_tokens - start.input_tokens, now.output_tokens - start.output_tokens
        cached, unpriced = now.cached_tokens - start.cached_tokens, max(now.unpriced_tokens - start.unpriced_tokens, 0)
        estimate = prices.of_tokens(max(sent - cached, 0), cached, output) * unpriced / max(sent + output, 1)
        return (now.cost or 0) - (start.cost or 0) + estimate

    def exceeded(self, session: Session, config: Config) -> str | None:
        """Time that it spends waiting for a person or for its own workers does not count."""
        last, self.read_at = self.read_at, time.monotonic()
        if session.status != "running":
            return None
        if not session.awaited:
            self.seconds += self.read_at - last
        limits = config.workers
        if self.seconds > limits.minutes * 60:
            return f"It reached the limit of {limits.minutes:g} minutes (`workers.minutes`)."
        if self._dollars(session.usage, config.spending.assumed_prices) > limits.dollars:
            return f"It reached the limit of ${limits.dollars:g} (`workers.dollars`)."
        if _fresh_tokens(session.usage) - _fresh_tokens(self.at_start) > limits.tokens:
            return f"It reached the limit of {limits.tokens:,} tokens (`workers.tokens`)."
        return None
