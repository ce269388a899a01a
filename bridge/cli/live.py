"""`bridge doctor --live`."""

import json
import sys
from collections.abc import Sequence

import click

from bridge.cli.client import Json, connect
from bridge.cli.doctor import show_finding
from bridge.cli.racing import all_of
from bridge.cli.terminal import Terminal
from bridge.hub.settings.registry import host_named, installed_hosts

_MARKS = {"worked": "ok", "not_tried": "note", "unclear": "note", "failed": "FIX"}


def confirm(names: Sequence[str]) -> None:
    """Comes before the hosts are asked anything, since the turns are paid for by the person."""
    if not sys.stdin.isatty():
        raise click.UsageError("--live uses your own logins, and there is no terminal to ask in. Add --yes to agree.")
    hosts = ", ".join(host_named(name, installed_hosts()).title for name in names) or "each host that is logged in"
    click.confirm(
        f"This runs one short turn on {hosts}, with its default model and a made-up project. Your instruction files "
        "go along as in any turn, and it counts against your plan or is billed to your key. Go on?",
        abort=True,
        err=True,
    )


async def check_live(names: Sequence[str], as_json: bool) -> int:
    wanted = [host_named(name, installed_hosts()).name for name in dict.fromkeys(names)]
    async with connect() as client:
        # A named host that is not ready says why in its own turn, with no wait for the others.
        hosts = [] if wanted else (await client.call("GET", "hosts"))["hosts"]
        ready = wanted or [each["name"] for each in hosts if each["ready"]]
        checks = await all_of(client.call("POST", f"hosts/{name}/live-check") for name in ready)
    left_out = [each for each in hosts if not each["ready"]]
    if as_json:
        print(json.dumps({"checks": checks, "not_ready": left_out}, indent=2))
    else:
        terminal = Terminal(sys.stdout)
        for check in checks:
            _show(terminal, check)
        for host in left_out:
            show_finding(terminal, "note" if checks else "FIX", host["name"], "not ready", host["remedy"])
    return 0 if checks and all(each["ok"] for each in checks) else 1


def _show(terminal: Terminal, check: Json) -> None:
    usage = check["usage"]
    cost = None if usage["cost"] is None else f"${usage['cost']:.2f} at list price"
    facts = (check["model"], f"{usage['input_tokens'] + usage['output_tokens']:,} tokens", cost)
    summary = ", ".join(filter(None, (*facts, f"session {check['session']}")))
    show_finding(terminal, "ok" if check["ok"] else "FIX", check["host"], summary)
    for finding in check["findings"]:
        show_finding(terminal, _MARKS[finding["outcome"]], f"  {finding['step']}", finding["text"])
