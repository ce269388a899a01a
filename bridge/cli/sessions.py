"""`bridge ls`, `send` and `stop`."""

import asyncio
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bridge.cli.attachments import attached
from bridge.cli.client import Client, Json, RemoteClient, connect, connect_here
from bridge.cli.everywhere import other_machines, tell_of_links
from bridge.cli.hints import runnable
from bridge.cli.machine_choice import chosen_machine, qualified
from bridge.cli.tables import print_table
from bridge.cli.terminal import harmless, one_line
from bridge.model.errors import BridgeError, InvalidInput, NotFound

_DISPENSABLE = ("USED", "ACTIVE", "MODE", "HOST")
_REMOTE_CELL = 80
_REMOTE_SECONDS = 3


async def list_sessions(as_json: bool) -> int:
    async with connect_here() as client:
        sessions = [] if chosen_machine() else (await client.call("GET", "sessions"))["sessions"]
        machines = await other_machines(client)
        if as_json:
            print(json.dumps({"sessions": sessions} | ({"machines": machines} if machines else {}), indent=2))
            return 0
        listed = await asyncio.gather(_listed(client, sessions), *(_listed_from(client, each) for each in machines))
    if rows := [row for part in listed for row in part]:
        print_table(("ID", "HOST", "MODE", "STATUS", "ACTIVE", "USED", "FOLDER", "TITLE"), rows, _DISPENSABLE)
    elif all(each["state"] == "up" for each in machines):
        print(runnable("No sessions yet. Start one with `bridge new --host HOST`."))
    tell_of_links(client, machines)
    return 0


async def _listed(client: Client, sessions: list[Json]) -> list[tuple[str, ...]]:
    marks = await asyncio.gather(*(_awaits_review(client, session) for session in sessions))
    below = defaultdict(list)
    for session, mark in sorted(zip(sessions, marks, strict=True), key=lambda each: -each[0]["updated_at"]):
        below[session["parent"]].append(session | {"to_review": mark})
    return list(_rows(below, None, client.machine))


async def _listed_from(local: Client, machine: Json) -> list[tuple[str, ...]]:
    """Whatever one machine says, the others' rows stay readable."""
    client = RemoteClient(local, machine["name"])
    try:
        rows = await _listed(client, machine["sessions"])
    except (TypeError, ValueError, RecursionError):
        client.tell(f"The sessions that {machine['name']} lists make no sense, and are left out.")
        return []
    if machine["state"] != "up":
        rows = [(*row[:3], f"was {row[3]}", *row[4:]) for row in rows]
    return [(*(one_line(cell, _REMOTE_CELL) for cell in row[:-1]), row[-1]) for row in rows]


async def _awaits_review(client: Client, session: Json) -> bool:
    """Its last result cannot tell, since a nested worker may have been merged into its worktree since."""
    worker, worktree = session["worker"], session["worktree"]
    has_ended = worker["state"] == "finished" if worker else session["status"] == "idle"
    if not (has_ended and worktree and worktree["state"] == "open"):
        return False
    try:
        async with asyncio.timeout(_REMOTE_SECONDS if client.machine else None):
            unmerged = await client.call("GET", f"sessions/{session['id']}/unmerged")
    except (BridgeError, TimeoutError):
        return True  # A broken worktree needs a look too.
    return bool(unmerged["files"])


def _rows(below: dict[str | None, list[Json]], parent: str | None, machine: str | None) -> Iterator[tuple[str, ...]]:
    """Each session, followed by its workers."""
    for session in below.pop(parent, ()):
        yield _row(session, machine)
        yield from _rows(below, session["id"], machine)


def _status(session: Json) -> str:
    worker = session["worker"]
    if worker and worker["state"] != "running":
        return str(worker["result"]["status"] if worker["state"] == "finished" else "queued") + _verdict(session)
    waiting = [each for each in session["queue"] if not each["quiet"]]
    status = "cut off" if session.get("cut") else str(session["status"])
    return status + (f" +{len(waiting)}" if waiting else "") + _verdict(session)


def _verdict(session: Json) -> str:
    return f", {check['verdict']}" if (check := session.get("check")) else ""


def _fate(session: Json) -> str:
    """What has become of its worktree. A worker's that held nothing goes by itself, which is no news."""
    if session["to_review"]:
        return " (to review)"
    worktree = session["worktree"]
    if worktree and (worktree["state"] == "merged" or not (session["worker"] or worktree["pruned"])):
        return " (worktree)" if worktree["state"] == "open" else f" ({worktree['state']})"
    return ""


def project_of(session: Json) -> str:
    """The person's own folder, for which a worktree stands in."""
    if worker := session["worker"]:
        return str(worker["project"])
    if worktree := session["worktree"]:
        below = os.path.relpath(session["cwd"], worktree["path"])
        return str(Path(worktree["origin"], below))
    return str(session["cwd"])


def _row(session: Json, machine: str | None) -> tuple[str, ...]:
    worker, folder = session["worker"], Path(project_of(session))
    if not machine and folder.is_relative_to(Path.home()):
        folder = "~" / folder.relative_to(Path.home())
    return (
        qualified(session["id"], machine),
        session["host"],
        session["mode"],
        _status(session) + _fate(session),
        ago(time.time() - session["updated_at"]),
        _used(session["usage"]),
        str(folder),
        (f"{'  ' * min(worker['depth'] - 1, 9)}└ {worker['task_class']}: " if worker else "")
        + (session["title"] or ""),
    )


def _used(usage: Json) -> str:
    if usage["cost"] is None:
        tokens = usage["input_tokens"] + usage["output_tokens"]
        return f"{tokens:,} tokens" if tokens else "-"
    unpriced = usage["unpriced_tokens"]
    return f"${usage['cost']:.2f}" + (f" + {unpriced:,} unpriced tokens" if unpriced else "")


def ago(seconds: float) -> str:
    units = (("d", 86_400), ("h", 3600), ("m", 60))
    return next((f"{seconds // length:.0f}{unit} ago" for unit, length in units if seconds >= length), "now")


async def latest_here(client: Client) -> Json:
    """The session of the current folder, or of the nearest above it, that was last active. Workers do not count."""
    if client.machine:
        raise InvalidInput(f"Name a session of {client.machine}. `bridge ls` lists them.")
    here = Path.cwd()
    sessions = [each for each in (await client.call("GET", "sessions"))["sessions"] if not each["worker"]]
    found = [each for each in sessions if not each["archived"] and here.is_relative_to(project_of(each))]
    if not found:
        raise NotFound(f"No session works in {here}. Name one from `bridge ls`.")
    latest: Json = max(found, key=lambda each: (len(project_of(each)), each["updated_at"]))
    return latest


async def send(name: str, text: str, images: Sequence[Path], files: Sequence[Path], steer: bool, expand: bool) -> int:
    uploads = attached(images, files)
    async with connect(or_private=False) as client:
        accepted = await client.send(
            (await client.session_named(name))["id"], text, **uploads, steer=steer, expand=expand
        )
    if accepted["note"]:
        print(harmless(accepted["note"]))
    if accepted["message"]:
        print("Queued for the next turn." if accepted["queued"] else "Sent.")
    return 0


async def stop(name: str, drop_queue: bool, every: bool) -> int:
    async with connect(or_private=False) as client:
        before = await client.session_named(name)
        after = await client.call("POST", f"sessions/{before['id']}/stop", {"drop_queue": drop_queue, "all": every})
    print("Stopped." if before["status"] in ("running", "waiting") else "No turn was running.")
    if after["processes"]:
        print(runnable(f"What earlier turns left running goes on. `bridge ps {name}` lists it, and --all ends it."))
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
        print(harmless(f"{field.capitalize()}: {', '.join(map(str, session[field])) or 'none'}"))
    return 0
