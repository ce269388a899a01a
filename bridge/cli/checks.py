"""`bridge verify` and `bridge setup`."""

import json
import sys

from bridge.cli.card_asker import CardAsker
from bridge.cli.client import Client, Json, connect
from bridge.cli.following import with_workers
from bridge.cli.hints import runnable
from bridge.cli.racing import first_of
from bridge.cli.signals import asked_to_end
from bridge.cli.terminal import Terminal
from bridge.model.errors import Conflict

_LAST_LINES = 30


async def verify(name: str, last: bool, send: bool, as_json: bool) -> int:
    async with connect(or_private=not send) as client:
        session = (await client.session_named(name))["id"]
        if not last:
            await _run(client, session, "check")
        status = await client.call("GET", f"sessions/{session}/check")
        if not (check := status["check"]):
            raise Conflict(status["obstacle"] or f"It has not been checked. Run `bridge verify {session}`.")
        if send and check["state"] == "failed":
            await client.call("POST", f"sessions/{session}/check/send")
            Terminal(sys.stderr).line("The failure was sent to the agent.", dim=True)
    if as_json:
        print(json.dumps(check))
    else:
        show_check(Terminal(sys.stdout), check, with_output=last)
    return 0 if is_checked(check) else 1


async def setup(name: str, as_json: bool) -> int:
    async with connect() as client:
        session = (await client.session_named(name))["id"]
        await _run(client, session, "setup")
        run = (await client.call("GET", f"sessions/{session}"))["setup"] or {"state": "stopped", "cause": None}
    Terminal(sys.stdout).line(json.dumps(run) if as_json else f"Setup {run['state']}. {run['cause'] or ''}".strip())
    return 0 if run["state"] == "passed" else 1


async def _run(client: Client, session: str, kind: str) -> None:
    """Shows its output as it comes. An interrupt stops it."""
    ending, activity = asked_to_end(), Terminal(sys.stderr)
    asker, seq = CardAsker(client, activity), (await client.call("GET", "sessions"))["seq"]
    begun = await client.call("POST", f"sessions/{session}/{kind}")

    async def follow() -> None:
        streamed, unfinished, call = False, "", begun["check"]["call"] if kind == "check" else None
        async for event in with_workers(client, session, seq):
            asker.note(event)
            is_own = event["session"] == session and event.get("call", "").startswith(f"{kind}-")
            if event["type"] == "tool.output" and is_own:
                *whole, unfinished = (unfinished + event["text"]).split("\n")
                streamed = streamed or bool(whole)
                for line in whole:
                    activity.line(line.rstrip("\r").rpartition("\r")[2])
            elif event["type"] == "tool.finished" and is_own:
                if rest := unfinished if streamed else event["output"]:
                    activity.line(rest)
            elif event["type"] == "card.opened" and not asker.attended and not client.private:
                activity.line(runnable(f"A card waits in the panel, or in `bridge attach {session}`."), fg="yellow")
            elif (event["type"], event["session"]) == (f"{kind}.changed", session):
                # An earlier check can be marked as stale first.
                if event[kind]["state"] != "running" and event[kind]["call"] == call:
                    return
                call = event[kind]["call"] if event[kind]["state"] == "running" else call

    await first_of(follow(), asker.keep_asking(), ending.wait())
    if ending.is_set():
        await client.call("POST", f"sessions/{session}/stop")


def is_checked(check: Json) -> bool:
    return str(check["verdict"]).startswith("checked")


def show_check(out: Terminal, check: Json, with_output: bool = True) -> None:
    command = f" ({' '.join(check['command'].split())})" if check["command"] else ""
    colour = "green" if check["verdict"] == "checked" else "red" if check["state"] == "failed" else "yellow"
    out.line(f"Check{command}: {check['verdict']}. {check['cause'] or ''}".strip(), fg=colour)
    if check["sent_back"]:
        out.line(f"  Failures sent back: {check['sent_back']}")
    for each in check["alterations"]:
        out.line(f"  {each['path']}: {each['what']}")
    for path in check["left_out"]:
        out.line(f"  Left out, since it would not merge: {path}")
    if with_output and check["state"] == "failed" and check["output"]:
        out.line("\n".join(check["output"].splitlines()[-_LAST_LINES:]), dim=True)
