"""`bridge doctor`."""

import functools
import json
import os
import sys

from bridge.cli.client import connect
from bridge.cli.hints import runnable
from bridge.cli.terminal import Terminal
from bridge.hub.context import Context
from bridge.sandbox.back_end import BackEnd
from bridge.sandbox.limits import Bounds
from bridge.sandbox.runaways import how_held

_MARKS = {"ok": "green", "note": "yellow", "FIX": "red"}
_FOR_A_CGROUP = "For the kernel to hold it, start the hub under `systemd-run --user --scope -p Delegate=yes`."


def show_finding(terminal: Terminal, mark: str, subject: str, text: str, remedy: str | None = None) -> None:
    terminal.write(f"{mark:<5}", fg=_MARKS[mark], bold=True)
    terminal.write(f"{subject:<10}{text}\n")
    if remedy:
        terminal.line(f"{'':15}{runnable(remedy)}")


async def doctor(as_json: bool) -> int:
    context = Context.of(os.environ)
    sandbox = context.sandbox
    async with connect() as client:
        hosts = (await client.call("GET", "hosts"))["hosts"]
    code = 0 if any(host["ready"] for host in hosts) else 1
    has_cell = sandbox.back_end is BackEnd.BUBBLEWRAP
    limits = how_held(Bounds.of(context.config.limits, context.data.root), has_cell) if sandbox.available else []
    if as_json:
        report = {"data": str(context.data.root), "hosts": hosts, "sandbox": sandbox.model_dump()}
        print(json.dumps(report | {"limits": limits, "hub_running": not client.private}, indent=2))
        return code
    finding = functools.partial(show_finding, Terminal(sys.stdout))
    finding("ok", "data", str(context.data.root))
    finding("ok", "hub", runnable("not running; `bridge serve` starts it") if client.private else "running")
    for host in hosts:
        login = {True: "logged in", False: "logged out", None: None}[host["logged_in"]]
        text = ", ".join(filter(None, (f"{host['title']} {host['version'] or ''}".strip(), login, host["path"])))
        finding("FIX" if not host["ready"] else "note" if host["remedy"] else "ok", host["name"], text, host["remedy"])
    finding("note" if sandbox.remedy else "ok", "sandbox", sandbox.summary, sandbox.remedy)
    if sandbox.available:
        finding("ok", "proved", ", ".join(sandbox.capabilities) + (f" ({sandbox.version})" if sandbox.version else ""))
    for gap in sandbox.gaps:
        finding("note", "gap", gap)
    for limit in limits:
        weak = limit["held_by"] == "measuring" and limit["name"] != "temporary_space"
        text = f"{limit['summary']} for a session's commands, held by {limit['held_by']}"
        finding(
            "note" if weak else "ok",
            "limit",
            text,
            _FOR_A_CGROUP if weak and os.path.isdir("/run/systemd/system") else None,
        )
    return code
