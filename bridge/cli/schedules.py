"""`bridge schedule`."""

import asyncio
import json
import os
import sys
from datetime import datetime
from urllib.parse import quote
from zoneinfo import ZoneInfo

from bridge.cli.client import Client, Json, connect
from bridge.cli.hints import runnable
from bridge.cli.machine_choice import qualified
from bridge.cli.tables import print_table
from bridge.cli.terminal import Terminal, harmless, one_line
from bridge.hub.gate.started import COMMAND_MARK
from bridge.model.errors import BridgeError, Conflict, InvalidInput, NotFound
from bridge.model.schedules import budget_in_words, timeout_in_words
from bridge.model.spending import Budget

_NO_HUB = "No hub is running, so nothing will start. Run `bridge serve`, or `bridge service install` to keep one up."
_LOOK_SECONDS, _LOOKS = 0.1, 100


def _refuse_agents() -> None:
    if COMMAND_MARK in os.environ:
        raise Conflict("An agent cannot change schedules. Propose one with the schedule_task tool, or ask the user.")


def _say(text: str) -> None:
    Terminal(sys.stderr).line(text)


def _warn_if_idle(client: Client, *schedules: Json) -> None:
    if client.private and any(each["next_at"] for each in schedules):
        _say(runnable(_NO_HUB))


async def _path_of(client: Client, name: str) -> str:
    ids = [each["id"] for each in (await client.call("GET", "schedules"))["schedules"]]
    if len(found := [each for each in ids if each.startswith(name)]) > 1 and name:
        raise InvalidInput(f"{name} could be any of {', '.join(found)}.")
    # One that cannot be read is not listed, and is reached by its whole id.
    if not name.isalnum():
        raise NotFound(f"There is no schedule {name!r}. `bridge schedule list` has their ids.")
    return f"schedules/{found[0] if found else quote(name, safe='')}"


def _time(moment: float, schedule: Json) -> str:
    return f"{datetime.fromtimestamp(moment, ZoneInfo(schedule['timezone'])):%a %Y-%m-%d %H:%M %Z}"


def _next(schedule: Json) -> str:
    return _time(schedule["next_at"], schedule) if schedule["next_at"] else "paused" if schedule["paused"] else "-"


def _timing(schedule: Json) -> str:
    return f"{schedule['summary']} ({schedule['timezone']})"


def _terms(schedule: Json) -> str:
    cards = ", refusing cards" * schedule["refuse_cards"]
    budget = budget_in_words(Budget.model_validate(schedule["budget"]))
    limits = f"Budget for each run: {budget}. Time limit: {timeout_in_words(schedule['timeout'])}."
    return f"{schedule['host']} in {schedule['mode']} mode{cards}. {limits}"


def _confirm(client: Client, schedule: Json) -> None:
    _say(f"{_timing(schedule)}. Next: {_next(schedule)}.")
    _say(f"It runs on {_terms(schedule)}")
    if schedule["mode"] in ("ask", "plan") and not schedule["refuse_cards"]:
        _say(f"In {schedule['mode']} mode a run waits for you before it changes a file. `--mode auto` does not.")
    _warn_if_idle(client, schedule)


def _shells_zone() -> Json:
    """The hub can run under another `TZ` than the shell in which the time was typed."""
    try:
        return {"timezone": ZoneInfo(os.environ["TZ"].removeprefix(":")).key}
    except (KeyError, ValueError, OSError):
        return {}


async def add(request: Json, as_json: bool) -> int:
    _refuse_agents()
    async with connect() as client:
        schedule = await client.call("POST", "schedules", _shells_zone() | request)
    print(json.dumps(schedule, indent=2) if as_json else harmless(schedule["id"]), flush=True)
    _confirm(client, schedule)
    return 0


async def change(name: str, request: Json, as_json: bool = False) -> int:
    _refuse_agents()
    async with connect() as client:
        schedule = await client.call("PATCH", await _path_of(client, name), request)
    if as_json:
        print(json.dumps(schedule, indent=2))
    elif request == {"paused": True}:
        _say(f"Paused {schedule['id']}.")
    else:
        _confirm(client, schedule)
    return 0


async def list_all(as_json: bool) -> int:
    async with connect() as client:
        listed = await client.call("GET", "schedules")
    rows = [
        (
            *(each["id"], _next(each), each["cron"] or "once", each["host"], each["mode"]),
            *(each["last_run"]["state"] if each["last_run"] else "-", each["title"] or each["text"]),
        )
        for each in listed["schedules"]
    ]
    if as_json:
        print(json.dumps(listed, indent=2))
    elif rows:
        print_table(("ID", "NEXT", "WHEN", "HOST", "MODE", "LAST RUN", "TASK"), rows)
    elif not listed["problems"]:
        print(runnable("There are no schedules. `bridge schedule add` makes one."))
    for problem in listed["problems"]:
        _say(problem)
    _warn_if_idle(client, *listed["schedules"])
    return 1 if listed["problems"] else 0


def _outcome(run: Json) -> str:
    times = f"Skipped {run['skipped']} times." if run["skipped"] > 1 else None
    work = {True: "It left changes to review.", False: "It changed nothing.", None: None}[run["changed"]]
    return " ".join(filter(None, (times, run["note"], work)))


async def show(name: str, as_json: bool) -> int:
    async with connect() as client:
        schedule = await client.call("GET", path := await _path_of(client, name))
        runs = (await client.call("GET", f"{path}/runs"))["runs"]
        times = [schedule["next_at"]] if schedule["next_at"] else []
        if times and schedule["cron"]:
            timing = {"cron": schedule["cron"], "timezone": schedule["timezone"]}
            times = sorted({*times, *(await client.call("POST", "schedules/preview", timing))["times"]})[:3]
    if as_json:
        print(json.dumps({"schedule": schedule, "times": times, "runs": runs}, indent=2))
        return 0
    terminal = Terminal(sys.stdout)
    terminal.line(f"{schedule['id']}  {one_line(schedule['title'] or '', 200)}".rstrip(), bold=True)
    terminal.line(f"When     {_timing(schedule)}")
    terminal.line(f"Next     {', '.join(_time(each, schedule) for each in times) or _next(schedule)}")
    terminal.line(f"Project  {schedule['cwd']}" + (f", from {schedule['base']}" if schedule["base"] else ""))
    terminal.line(f"Runs on  {_terms(schedule)}")
    terminal.line(f"\n{schedule['text'].rstrip()}\n")
    rows = [
        (str(run["number"]), _time(run["due_at"], schedule), run["state"], run["session"] or "-", _outcome(run))
        for run in runs
    ]
    if rows:
        print_table(("RUN", "DUE", "STATE", "SESSION", "OUTCOME"), rows)
    _warn_if_idle(client, schedule)
    return 0


async def run_now(name: str, as_json: bool) -> int:
    _refuse_agents()
    async with connect(or_private=False) as client:
        run = await client.call("POST", f"{(path := await _path_of(client, name))}/run", {})
        for _ in range(_LOOKS):
            if run["state"] != "queued":
                break
            await asyncio.sleep(_LOOK_SECONDS)
            runs = (await client.call("GET", f"{path}/runs"))["runs"]
            run = next(each for each in runs if each["number"] == run["number"])
    if as_json:
        print(json.dumps(run, indent=2))
    elif run["session"]:
        print(harmless(qualified(run["session"])))
    if run["state"] == "failed":
        raise BridgeError(run["note"] or "The run failed.")
    if run["state"] == "queued":
        _say(runnable(f"Run {run['number']} is queued. `bridge schedule show {name}` tells how it stands."))
    return 0


async def remove(name: str) -> int:
    _refuse_agents()
    async with connect() as client:
        await client.call("DELETE", path := await _path_of(client, name))
    _say(f"Deleted {path.removeprefix('schedules/')}. Its runs' sessions stay.")
    return 0
