"""`bridge overrule`, and how the reviewer's answers read in a terminal."""

import json
import re
import sys
from urllib.parse import quote, urlencode

from bridge.cli.client import Client, Json, connect
from bridge.cli.hints import runnable
from bridge.cli.machine_choice import split_name
from bridge.cli.terminal import Terminal, one_line
from bridge.model.errors import Conflict

_VERBS = {"allow": "allowed it", "ask": "left it to you", "unavailable": "is not available"}


def verdict_line(event: Json) -> str:
    """For a `reviewer.answered` event."""
    review = event["review"]
    tokens = review["input_tokens"] + review["output_tokens"]
    cost = f"${review['cost']:.4f}" if review["cost"] is not None else f"{tokens:,} tokens" if tokens else None
    about = ", ".join(filter(None, (review["model"], cost)))
    line = f"The reviewer {_VERBS.get(review['outcome'], 'refused it')}{about and f' ({about})'}: {review['reason']}"
    from bridge.model.reviews import REFUSING  # It loads pydantic, which a turn with no review does without.

    hint = runnable(f" `bridge overrule {event['card']}` allows it.") if review["outcome"] in REFUSING else ""
    return line + hint


async def overrule(name: str, as_json: bool) -> int:
    async with connect(or_private=False) as client:
        id = split_name(name)[1]
        card, what = (id, None) if re.fullmatch(r".+-\d+", id) else await _latest_denial(client, name)
        answer = await client.call("POST", f"cards/{quote(card, safe='')}/overrule", {})
    if as_json:
        print(json.dumps(answer, indent=2))
    else:
        Terminal(sys.stdout).line(f"Overruled. The agent is told to send {what or 'the call'} again.")
    return 0


async def _latest_denial(client: Client, name: str) -> tuple[str, str]:
    session = (await client.session_named(name))["id"]
    query = urlencode({"session": session, "mode": "auto", "outcome": "deny", "limit": 1000})
    for entry in (await client.call("GET", f"audit?{query}"))["decisions"]:
        if (card := entry["card"]) and (card["by"], card["outcome"]) == ("reviewer", "deny"):
            return card["id"], f"`{one_line(entry['command'] or entry['title'])}`"
    raise Conflict(f"The reviewer has denied nothing in session {session}.")
