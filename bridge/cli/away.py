"""`bridge away`."""

import json
import sys
from urllib.parse import urlencode

from bridge.cli.client import Json, connect
from bridge.cli.terminal import Terminal, one_line
from bridge.model.away import local_time

_COLOURS = {"waiting": "yellow", "paused": "yellow", "failed": "red", "finished": "green"}


async def away(hours: float | None, dismiss: bool, as_json: bool) -> int:
    async with connect() as client:
        summary = await client.call("GET", "away" if hours is None else f"away?{urlencode({'hours': hours})}")
        if as_json:
            print(json.dumps(summary, indent=2))
        else:
            _show(summary, Terminal(sys.stdout))
        if dismiss:
            await client.call("POST", "away/dismiss", {"through": summary["through"]})
    return 0


def _show(summary: Json, terminal: Terminal) -> None:
    since = f"Since {local_time(summary['since'])}: " if summary["since"] and summary["entries"] else ""
    terminal.line(f"{since}{summary['headline']}", bold=True)
    if summary["facts"]:
        terminal.line(", ".join(summary["facts"]), dim=True)
    for entry in summary["entries"]:
        until = f" until {local_time(entry['until'])}" if entry["until"] else ""
        terminal.line()
        terminal.write(f"{entry['session'] or entry['schedule']}  {one_line(entry['title'], 80)}  ")
        terminal.write(f"{entry['status']}{until}\n", fg=_COLOURS.get(entry["outcome"]))
        if entry["detail"]:
            terminal.line(f"  {one_line(entry['detail'], 300)}")
        for refusal in entry["refusals"]:
            terminal.line(f"  Refused: {one_line(refusal['call'], 80)}: {one_line(refusal['reason'], 200)}")
        terminal.line(f"  {', '.join([entry['host'], entry['project'], *entry['facts']])}", dim=True)
    if summary["more"]:
        terminal.line(f"\nAnd {summary['more']} more. `bridge ls` lists all.")
