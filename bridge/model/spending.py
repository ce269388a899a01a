"""Spending limits: what a session with its workers may use, and what all sessions may use in a day."""

from pydantic import Field

from bridge.model.records import Record, Request


class Spent(Record):
    dollars: float = Field(default=0, description="In US dollars, `estimated` included.")
    estimated: float = Field(
        default=0, description="The part for tokens and images that their host has given no price."
    )
    tokens: int = Field(default=0, description="Not counting cached ones.")

    def __add__(self, other: "Spent") -> "Spent":
        return Spent(
            dollars=self.dollars + other.dollars,
            estimated=self.estimated + other.estimated,
            tokens=self.tokens + other.tokens,
        )


class Budget(Request):
    """Whichever is reached first counts. With neither, there is no limit."""

    dollars: float | None = Field(default=None, gt=0, le=1e9, strict=True, description="In US dollars.")
    tokens: int | None = Field(default=None, gt=0, le=10**15, strict=True, description="Not counting cached ones.")

    @property
    def is_set(self) -> bool:
        return self.dollars is not None or self.tokens is not None

    def reached_by(self, spent: Spent) -> str | None:
        """The amount that was reached, in words."""
        # Ten prices of 0.1 add up to a hair less than 1.
        if self.dollars is not None and spent.dollars >= self.dollars - 1e-9:
            return in_dollars(self.dollars)
        return f"{self.tokens:,} tokens" if self.tokens is not None and spent.tokens >= self.tokens else None


def in_dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount == 0 or amount >= 0.1 else f"${amount:.6f}".rstrip("0").ljust(5, "0")


class Prices(Request):
    """In US dollars for a million tokens, and for one image."""

    input: float = Field(default=3, ge=0, le=1e6)
    cached: float = Field(default=0.3, ge=0, le=1e6)
    output: float = Field(default=15, ge=0, le=1e6)
    image: float = Field(default=0.2, ge=0, le=1e6)

    def of_tokens(self, fresh: int, cached: int, output: int) -> float:
        return (fresh * self.input + cached * self.cached + output * self.output) / 1e6


class SpendingSettings(Request):
    session: Budget = Budget()
    """For each session that has no budget of its own, together with its workers."""
    day: Budget = Budget()
    assumed_prices: Prices = Prices()
    """For tokens that have no price, so that a limit in dollars binds every host."""


class Spending(Record):
    spent: Spent
    budget: Budget = Field(description="The one in force.")
    reached: bool


class DaySpending(Spending):
    day: str = Field(description="The date on the hub's machine.")
    resets_at: float = Field(description="Its next midnight.")
    usual: Budget = Field(description="That of config.toml, which holds again from then on.")
