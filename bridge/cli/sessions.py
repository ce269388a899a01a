"""`bridge ls`, `send` and `stop`."""

import asyncio
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bridge.cli.attachments import attached
from bridge.cli.client import Client, Json, connect
from bridge.cli.hints import runnable
from bridge.cli.tables import print_table
from bridge.model.errors import BridgeError


async def list_sessions(as_json: bool) -> int:
    async with connect() as client:
        sessions = (await client.call("GET", "sessions"))["sessions"]
        if not as_json:
            marks = await asyncio.gather(*(_awaits_review(client, session) for session in sessions))
            sessions = [session | {"to_review": mark} for session, mark in zip(sessions, marks, strict=True)]
    if as_json:
        print(json.dumps({"sessions": sessions}, indent=2))
    elif sessions:
        header = ("ID", "HOST", "MODE", "STATUS", "ACTIVE", "USED", "FOLDER", "TITLE")
        print_table(header, list(_rows(sorted(sessions, key=lambda each: -each["updated_at"]), parent=None)))
    else:
        print(runnable("No sessions yet. Start one with `bridge new --host HOST`."))
    return 0


async def _awaits_review(client: Client, session: Json) -> bool:
    """Its last result cannot tell, since a nested worker may have been merged into its worktree since."""
    worker, worktree = session["worker"], session["worktree"]
    if not (worker and worktree and (worker["state"], worktree["state"]) == ("finished", "open")):
        return False
    try:
        unmerged = await client.call("GET", f"sessions/{session['id']}/unmerged")
    except BridgeError:
        return True  # A broken worktree needs a look too.
    return bool(unmerged["files"])


def _rows(sessions: list[Json], parent: str | None) -> Iterator[tuple[str, ...]]:
    """Each session, followed by its workers."""
    for session in sessions:
        if session["parent"] == parent:
            yield _row(session)
            yield from _rows(sessions, session["id"])


def _status(session: Json) -> str:
    worker = session["worker"]
    if worker and worker["state"] != "running":
        return str(worker["result"]["status"] if worker["state"] == "finished" else "queued") + _verdict(session)
    waiting = [each for each in session["queue"] if not each["quiet"]]
    status = "cut off" if session.get("cut") else str(session["status"])
    return status + (f" +{len(waiting)}" if waiting else "") + _verdict(session)


def _verdict(session: Json) -> str:
    return f", {check['verdict']}" if (check := session.get("check")) else ""


def _row(session: Json) -> tuple[str, ...]:
    worker = session["worker"]
    folder = Path(worker["project"] if worker else session["cwd"])
    return (
        session["id"],
        session["host"],
        session["mode"],
        _status(session) + (" (to review)" if session["to_review"] else ""),
        _ago(time.time() - session["updated_at"]),
        _used(session["usage"]),
        str("~" / folder.relative_to(Path.home()) if folder.is_relative_to(Path.home()) else folder),
        (f"{'  ' * (worker['depth'] - 1)}└ {worker['task_class']}: " if worker else "") + (session["title"] or ""),
    )


def _used(usage: Json) -> str:
    if usage["cost"] is None:
        tokens = usage["input_tokens"] + usage["output_tokens"]
        return f"{tokens:,} tokens" if tokens else "-"
    unpriced = usage["unpriced_tokens"]
    return f"${usage['cost']:.2f}" + (f" + {unpriced:,} unpriced tokens" if unpriced else "")


def _ago(seconds: float) -> str:
    units = (("d", 86_400), ("h", 3600), ("m", 60))
    return next((f"{seconds // length:.0f}{unit} ago" for unit, length in units if seconds >= length), "now")


async def send(name: str, text: str, images: Sequence[Path], files: Sequence[Path], steer: bool, expand: bool) -> int:
    uploads = attached(images, files)
    async with connect(or_private=False) as client:
        accepted = await client.send(
            (await client.session_named(name))["id"], text, **uploads, steer=steer, expand=expand
        )
    if accepted["note"]:
        print(accepted["note"])
    if accepted["message"]:
        print("Queued for the next turn." if accepted["queued"] else "Sent.")
    return 0


async def stop(name: str, drop_queue: bool, every: bool) -> int:
    async with connect(or_private=False) as client:
        before = await client.session_named(name)
        after = await client.call("POST", f"sessions/{before['id']}/stop", {"drop_queue": drop_queue, "all": every})
    print("Stopped." if before["status"] in ("running", "waiting") else "No turn was running.")
    if after["processes"]:
        print("What earlier turns left running goes on. `bridge ps` lists it, and --all ends it.")
    if after["in_turn"]:
        print("The next queued message has started. --drop-queue stops those too.")
    return 0


async def carry_on(name: str) -> int:
    async with connect(or_private=False) as client:
        accepted = await client.call("POST", f"sessions/{(await client.session_named(name))['id']}/continue")
    print("It goes on as soon as it can." if accepted["queued"] else "It goes on.")
    return 0


async def grant(name: str, named: Mapping[str, Sequence[str | int]], revoke: bool) -> int:
    async with connect(or_private=False) as client:
        session = await client.session_named(name)
        change = {
            field: [each for each in session[field] if each not in given] if revoke else [*session[field], *given]
            for field, given in named.items()
            if given
        }
        session = await client.call("PATCH", f"sessions/{session['id']}", change)
    for field in named:
        print(f"{field.capitalize()}: {', '.join(map(str, session[field])) or 'none'}")
    return 0
