"""`bridge dispatch`."""

import asyncio
import contextlib
import json
import secrets
import sys
from collections.abc import Sequence

from bridge.cli.card_asker import CardAsker
from bridge.cli.checks import show_check
from bridge.cli.client import Client, HubGone, Json, connect
from bridge.cli.following import with_workers
from bridge.cli.hints import runnable
from bridge.cli.images import label_of
from bridge.cli.machine_choice import qualified, with_machine
from bridge.cli.racing import first_of
from bridge.cli.signals import asked_to_end
from bridge.cli.terminal import Terminal, harmless
from bridge.model.errors import BridgeError, Conflict, InvalidInput


async def dispatch(request: Json, hosts: Sequence[str], parent: str | None, cwd: str, wait: bool, as_json: bool) -> int:
    if not request["task"].strip():
        raise InvalidInput("The task is empty.")
    if request["model"] not in (None, "fast") and len(hosts) > 1:
        raise InvalidInput("--model is one host's, so leave it out with several hosts.")
    ending, activity = asked_to_end(), Terminal(sys.stderr)
    async with connect() as client:
        asker, client.terminal = CardAsker(client, activity), activity
        wait = wait or client.private  # Its hub ends with this command.
        seq = (await client.call("GET", "sessions"))["seq"]
        if request["about"]:
            author = await client.session_named(request["about"])
            request["about"], parent_id = author["id"], parent or author["parent"]
        else:
            parent_id = parent
        session = await (client.session_named(parent_id) if parent_id else _holder(client, request, hosts, cwd))
        more: Json = {"wake": bool(parent) and not client.private, "unattended": client.private and not asker.attended}
        more["group"] = secrets.token_hex(6) if len(hosts) > 1 else None
        workers: list[Json] = []
        try:
            for host in hosts or [""]:
                path = f"sessions/{session['id']}/workers"
                workers.append(await client.call("POST", path, request | more | {"host": host or None}))
                activity.line(_dispatched(workers[-1]))
        except BridgeError:
            if not parent_id and not workers:
                await client.call("PATCH", f"sessions/{session['id']}", {"archived": True})
            raise
        if wait:
            ids = [worker["id"] for worker in workers]
            await first_of(
                _follow(client, session["id"], ids, seq, asker, activity), asker.keep_asking(), ending.wait()
            )
            if ending.is_set():
                with contextlib.suppress(HubGone):
                    await asyncio.gather(*(client.call("POST", f"sessions/{id}/stop") for id in ids))
            workers = [await client.call("GET", f"sessions/{id}") for id in ids]
    for worker in workers:
        _show(worker, wait, as_json)
    return 0 if not wait or all(_has_succeeded(_result(worker)) for worker in workers) else 1


def _has_succeeded(result: Json) -> bool:
    return result.get("status") == "done" and (result.get("check") or {}).get("state") != "failed"


async def _holder(client: Client, request: Json, hosts: Sequence[str], cwd: str) -> Json:
    """A worker needs a parent. This one starts no host until somebody writes to it."""
    installed = [host["name"] for host in (await client.call("GET", "hub"))["hosts"] if host["installed"]]
    if not (hosts or installed):
        raise Conflict("No host is installed. `bridge doctor` says how to get one.")
    mode = request["mode"] if request["mode"] in ("auto", "full") else "workspace"
    title = f"Dispatched: {request['title'] or ' '.join(request['task'].split())}"[:80]
    return await client.call(
        "POST", "sessions", {"host": [*hosts, *installed][0], "cwd": cwd, "mode": mode, "title": title}
    )


def _dispatched(worker: Json) -> str:
    where = ", in its own worktree" if worker["worktree"] else ""
    asked = f" You asked for {worker['requested_mode']}. {worker['capped']}" if worker["capped"] else ""
    return f"Dispatched {qualified(worker['id'])} to {worker['host']} in {worker['mode']} mode{where}.{asked}"


async def _follow(client: Client, parent: str, ids: list[str], seq: int, asker: CardAsker, activity: Terminal) -> None:
    """A worker that moves to another host is replaced in `ids`."""
    left = set(ids)
    async for event in with_workers(client, parent, seq):
        asker.note(event)
        if event["type"] == "notice":
            activity.line(event["text"], fg="yellow")
        elif event["type"] == "paused" and client.private and event["session"] != parent:
            # Its hub ends with this command, so nobody could raise a limit or wait for a reset.
            activity.line(event["pause"]["text"].partition(". ")[0] + ".", fg="yellow")
            await client.call("POST", f"sessions/{event['session']}/stop", {"drop_queue": True})
        elif event["type"] == "paused":
            activity.line(runnable(event["pause"]["text"]), fg="yellow")
        elif event["type"] == "card.opened" and not asker.attended and not client.private:
            hint = runnable(f"A card waits in the panel, or in `bridge attach {event['session']}`.")
            activity.line(hint, fg="yellow")
        elif event["type"] == "dispatched" and (old := event["replaces"]) in left:
            ids[ids.index(old)], left = event["worker"], left - {old} | {event["worker"]}
            activity.line(f"It goes on as {qualified(event['worker'])}, on another host.", fg="yellow")
        elif event["type"] == "message":
            left.discard(event["from_worker"])
        if not left:
            return


def _result(worker: Json) -> Json:
    return worker["worker"]["result"] or {}


def _show(worker: Json, waited: bool, as_json: bool) -> None:
    if as_json or not waited:
        print(json.dumps(with_machine(worker)) if as_json else harmless(qualified(worker["id"])))
        return
    out, result = Terminal(sys.stdout), _result(worker)
    out.line(f"{qualified(worker['id'])} on {worker['host']}: {result.get('status', 'unfinished')}", bold=True)
    for text in filter(None, (result.get("cause"), result.get("summary"))):
        out.line(text)
    for label, name in (("Changed", "files_changed"), ("Outside its scope", "outside_scope"), ("Next", "follow_ups")):
        for each in result.get(name, ()):
            out.line(f"  {label}: {each}")
    for image in result.get("images", ()):
        out.line(f"  Image: {label_of(image)}")
    for each in result.get("left_out", ()):
        out.line(f"  Not collected: {each}", fg="yellow")
    if result.get("images"):
        out.line(runnable(f"To save its images: `bridge images {worker['id']} --save .`"), dim=True)
    if check := result.get("check"):
        show_check(out, check)
    elif result.get("status") == "done" and result["files_changed"]:
        out.line("It says it is done. Nothing checked that.", dim=True)
    if worker["worktree"] and worker["worktree"]["state"] == "open":
        out.line(runnable(f"For its worktree: `bridge diff|merge|discard {worker['id']}`."), dim=True)
