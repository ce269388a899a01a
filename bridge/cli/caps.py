"""The work of `bridge budget` and `bridge refuse-cards`."""

import json
import os

from bridge.cli.client import Json, connect
from bridge.cli.machine_choice import qualified
from bridge.cli.terminal import harmless
from bridge.hub.gate.commands import COMMAND_MARK
from bridge.model.errors import Conflict
from bridge.model.spending import in_dollars


async def budget(name: str | None, amounts: Json, lift: bool, as_json: bool) -> int:
    """An amount that is not given stays as it is."""
    if (amounts or lift) and COMMAND_MARK in os.environ:
        raise Conflict("An agent cannot change a spending limit. Ask the user to run this in their own terminal.")
    async with connect() as client:
        session = None if name is None else await client.session_named(name)
        path = f"sessions/{session['id']}/spending" if session else "spending"
        if amounts or lift:
            new = {} if lift else (await client.call("GET", path))["budget"] | amounts
            if session:
                await client.call("PATCH", f"sessions/{session['id']}", {"budget": new})
            else:
                await client.call("PUT", path, new)
        spending = await client.call("GET", path)
    print(json.dumps(spending, indent=2) if as_json else _described(spending))
    return 0


def _described(spending: Json) -> str:
    spent, today = spending["spent"], "day" in spending
    estimated = f" ({in_dollars(spent['estimated'])} of it estimated)" if spent["estimated"] else ""
    lines = [
        f"Spent{' today' * today}: {in_dollars(spent['dollars'])}{estimated}, {spent['tokens']:,} tokens",
        f"Limit: {_limit(spending['budget'])}{', reached' * spending['reached']}",
    ]
    if today and spending["usual"] != spending["budget"]:
        lines.append(f"From midnight: {_limit(spending['usual'])}")
    return "\n".join(lines)


def _limit(budget: Json) -> str:
    dollars, tokens = budget["dollars"], budget["tokens"]
    return " or ".join(filter(None, (dollars and in_dollars(dollars), tokens and f"{tokens:,} tokens"))) or "none"


async def refuse_cards(name: str) -> int:
    async with connect() as client:
        session = await client.session_named(name)
        await client.call("PATCH", f"sessions/{session['id']}", {"refuse_cards": True})
    print(harmless(f"Session {qualified(session['id'])} now refuses every card."))
    return 0
