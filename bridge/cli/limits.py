"""`bridge limits` and `bridge resume`."""

import json
import sys
import time
from collections.abc import Iterator

from bridge.cli.client import Json, connect
from bridge.cli.tables import print_table
from bridge.cli.terminal import Terminal, one_line
from bridge.model.usage_limits import time_of_day


async def limits(cached: bool, as_json: bool) -> int:
    async with connect() as client:
        report = await (client.call("GET", "limits") if cached else client.call("POST", "limits/refresh"))
    if as_json:
        print(json.dumps(report, indent=2))
        return 0
    now, terminal = time.time(), Terminal(sys.stdout)
    print_table(("HOST", "WINDOW", "USED", "RESETS"), [row for host in report["hosts"] for row in _rows(host, now)])
    for host in report["hosts"]:
        for sentence in _remarks(host, now):
            terminal.line(one_line(sentence, 500), fg="yellow")
    if report["fallback_hosts"]:
        terminal.line(f"At a limit, a session moves to the next of: {', '.join(report['fallback_hosts'])}.", dim=True)
    return 0


def _rows(host: Json, now: float) -> Iterator[tuple[str, ...]]:
    for window in host["windows"]:
        used, resets = window["used_percent"], window["resets_at"]
        shown = "-" if used is None else f"{used:.0f}%", time_of_day(resets, now) if resets else "-"
        yield host["host"], one_line(window["name"], 60), *shown
    if not host["windows"]:
        yield host["host"], "none given", "-", "-"


def _remarks(host: Json, now: float) -> Iterator[str]:
    for limit in host["reached"]:
        model = "" if limit["all_models"] else f" for {limit['model'] or 'its default model'}"
        when = f"{'until' if limit['is_reset'] else 'and is tried again at'} {time_of_day(limit['until'], now)}"
        yield f"{host['title']} is at its limit{model} {when}."
    if host["paused"]:
        yield f"Paused on {host['title']}: {', '.join(host['paused'])}."
    if host["error"]:
        yield f"{host['title']} could not be asked: {host['error']}"


async def resume(name: str, as_json: bool) -> int:
    async with connect(or_private=False) as client:
        session = await client.call("POST", f"sessions/{(await client.session_named(name))['id']}/resume")
    if as_json:
        print(json.dumps(session, indent=2))
    else:
        Terminal(sys.stdout).line(f"Still paused. {session['pause']['text']}" if session["pause"] else "It goes on.")
    return 1 if session["pause"] else 0
