"""`bridge audit`."""

import os
import re
import sys
import time
from collections.abc import AsyncIterator, Mapping
from datetime import date, datetime, timedelta
from urllib.parse import urlencode

import orjson

from bridge.cli.client import Client, Json, connect
from bridge.cli.machine_choice import chosen_machine, qualified
from bridge.cli.tables import print_table
from bridge.cli.terminal import harmless_json
from bridge.hub.reports.audit import MAX_IN_PAGE
from bridge.hub.settings.registry import host_named, installed_hosts
from bridge.model.errors import InvalidInput

_SHOWN = 50
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_OUTCOMES = {"allow": "allowed", "deny": "denied", "pending": "waiting"}


async def audit(filters: Mapping[str, str], limit: int | None, as_jsonl: bool) -> int:
    query = _query(filters)
    most = limit if limit is not None else 0 if as_jsonl else _SHOWN
    rows, more = list[tuple[str, ...]](), False
    async with connect() as client:
        if "session" in filters:
            query["session"] = (await client.session_named(filters["session"]))["id"]
        async for page in _pages(client, query, most):
            more = page["next"] is not None
            if as_jsonl:
                sys.stdout.buffer.writelines(harmless_json(orjson.dumps(entry)) + b"\n" for entry in page["decisions"])
                sys.stdout.buffer.flush()
            else:
                rows += map(_row, page["decisions"])
    if rows:
        print_table(("TIME", "SESSION", "HOST", "MODE", "OUTCOME", "RULE", "CALL"), rows)
    elif not as_jsonl:
        print("No decision matches." if filters else "No decisions yet.")
    if more and limit is None:
        print(f"These are the newest {most}. `--limit 0` shows all.", file=sys.stderr)
    return 0


def _query(filters: Mapping[str, str]) -> Json:
    query: Json = {name: os.fsencode(value).decode(errors="replace") for name, value in filters.items()}
    path = os.path.expanduser(query.get("path", ""))
    # Any other is looked for in every project.
    if not chosen_machine() and (os.path.lexists(path) or path.startswith(("/", "./", "../"))):
        query["path"] = os.path.abspath(path)
    if "host" in query:
        host_named(query["host"], installed_hosts())
    return query | {name: _moment(query[name], name) for name in ("since", "until") if name in query}


def _moment(text: str, option: str) -> float:
    try:
        if age := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", text):
            return time.time() - float(age[1]) * _SECONDS[age[2]]
        whole_day = option == "until" and len(text) <= len(date.max.isoformat())
        return (datetime.fromisoformat(text) + timedelta(days=whole_day)).timestamp()
    except (ValueError, OverflowError):
        raise InvalidInput(f"--{option} takes an age such as 2h or 7d, or an ISO date or time, not {text!r}.") from None


async def _pages(client: Client, query: Json, most: int) -> AsyncIterator[Json]:
    """A `most` of 0 is all."""
    left, cursor = most or sys.maxsize, Json()
    while left:
        paging = {"limit": min(left, MAX_IN_PAGE), **cursor}
        page = await client.call("GET", f"audit?{urlencode(query | paging)}")
        yield page
        left = 0 if page["next"] is None else left - len(page["decisions"])
        cursor = {"before": page["next"]}


def _row(entry: Json) -> tuple[str, ...]:
    when = datetime.fromtimestamp(entry["time"]).strftime("%Y-%m-%d %H:%M:%S")
    call = f"{entry['tool']} {entry['command'] or entry['title']}"
    if review := entry["review"]:
        cost = "" if review["cost"] is None else f", ${review['cost']:.4f}"
        call += f"  [reviewer: {review['outcome']}{cost}. {review['reason']}]"
    return when, qualified(entry["session"]), entry["host"], entry["mode"], _outcome(entry), entry["rule"], call


def _outcome(entry: Json) -> str:
    outcome, card = _OUTCOMES.get(entry["outcome"], str(entry["outcome"])), entry["card"]
    if card is None:
        return outcome
    overruled = card["outcome"] == "allow" and entry["outcome"] == "deny"
    if entry["overruled"]:
        return f"{outcome} (reviewer, overruled)"
    return f"{outcome} ({'after approval' if overruled else card['by']})"
