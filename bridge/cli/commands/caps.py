"""`bridge budget` and `bridge refuse-cards`, and the options by which other commands set the same."""

import re
from typing import Any

import click

from bridge.cli.commands.common import finish, json_option


class _Amount(click.ParamType):  # type: ignore[type-arg]  # click 8.2 takes no argument here.
    """A number above zero, with an optional unit after it."""

    def __init__(self, name: str, examples: str, units: dict[str, int], most: float, whole: bool = False) -> None:
        self.name = name
        self._examples, self._units, self._most, self._whole = examples, units, most, whole

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip().lower().removeprefix("$" if self.name == "dollars" else "")
        parts = re.split(r"(?<=[a-z]) ?(?=\d)", text) if self.name == "seconds" else [text]
        amounts = [self._read(part, needs_unit=len(parts) > 1) for part in parts]
        if None not in amounts:
            amount = sum(filter(None, amounts))
            if amount > self._most:
                raise click.BadParameter(f"{value!r} is more than {self._most:,.0f} {self.name}.", ctx, param)
            if (amount := round(amount) if self._whole else amount) > 0:
                return amount
        raise click.BadParameter(f"{value!r} is not an amount above zero. Write it like {self._examples}.", ctx, param)

    def _read(self, text: str, needs_unit: bool) -> float | None:
        found = re.fullmatch(r"((?:[1-9]\d{0,2}(?:[,_]\d{3})+|\d*)(?:\.\d+|(?<=\d))) ?([a-z]*)", text, re.ASCII)
        if found and (unit := self._units.get(found[2]) if found[2] or needs_unit else 1):
            return float(re.sub("[,_]", "", found[1])) * unit
        return None


DOLLARS = _Amount("dollars", "5 or 0.50", {"usd": 1}, 1e9)
TOKENS = _Amount("tokens", "200000, 200k or 2m", {"k": 1000, "m": 1_000_000}, 1e15, whole=True)
_TIMES = {
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86_400: "d day days",
}
_TIME_UNITS = {name: seconds for seconds, names in _TIMES.items() for name in names.split()}
SECONDS = _Amount("seconds", "90, 90s, 10m, 2h or 1h30m", _TIME_UNITS, 1e8)

budget_option = click.option("--budget", "dollars", type=DOLLARS, help="The most that it and its workers may spend.")
budget_tokens_option = click.option("--budget-tokens", "tokens", type=TOKENS, help="The same in tokens, not cached.")
refuse_cards_option = click.option("--refuse-cards", is_flag=True, help="For good, and in its workers and forks too.")


def with_budget(request: dict[str, Any]) -> dict[str, Any]:
    """Turns the two options of a budget into the request's field."""
    amounts = {name: request[name] for name in ("dollars", "tokens")}
    rest = {name: value for name, value in request.items() if name not in amounts}
    return rest | {"budget": amounts} if any(amounts.values()) else rest


@click.command()
@click.option("--dollars", type=DOLLARS, help="Set the limit, which includes what has been spent.")
@click.option("--tokens", type=TOKENS, help="The same in tokens, not counting cached ones.")
@click.option("--none", "lift", is_flag=True, help="Lift the limit.")
@json_option
@click.argument("session", required=False)
def budget(dollars: float | None, tokens: int | None, lift: bool, as_json: bool, session: str | None) -> None:
    """Show or set what a session may spend with its workers. With no SESSION, what all may spend today."""
    from bridge.cli.caps import budget

    if lift and (dollars or tokens):
        raise click.UsageError("Give --none or an amount, not both.")
    amounts = {name: amount for name, amount in (("dollars", dollars), ("tokens", tokens)) if amount}
    finish(budget(session, amounts, lift, as_json))


@click.command("refuse-cards")
@click.argument("session")
def refuse_cards(session: str) -> None:
    """Have a session refuse every card, its open ones too. It cannot be undone, and binds its workers and forks."""
    from bridge.cli.caps import refuse_cards

    finish(refuse_cards(session))
