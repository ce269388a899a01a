"""`bridge run`: one message, from a script."""

import contextlib
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.cli.attachments import attached
from bridge.cli.caveats import show_caveats
from bridge.cli.client import Client, Json, connect
from bridge.cli.machine_choice import chosen_machine, qualified, with_machine
from bridge.cli.signals import asked_to_end
from bridge.cli.terminal import Terminal
from bridge.cli.waiting import TaskWaiter, WaitOptions, print_json, snapshot
from bridge.hub.prompts.syntax import command_in, is_path
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.lazy import lazy_module
from bridge.model.validation import check_length

if TYPE_CHECKING:
    from bridge.cli import allowances
else:
    allowances = lazy_module("bridge.cli.allowances")  # It loads the policy, which only `--allow` needs.

_NOTHING_SPENT = {"dollars": 0, "estimated": 0, "tokens": 0}


@dataclass(frozen=True)
class RunPrompt:
    text: str
    images: Sequence[Path]
    files: Sequence[Path]
    expand: bool


async def run(request: Json, resume: str | None, prompt: RunPrompt, allow: Sequence[str], how: WaitOptions) -> int:
    """With `resume`, `request` has a host and a folder only if they were typed."""
    command = _checked_command(prompt)
    if allow and (machine := chosen_machine()):
        raise InvalidInput(f"--allow ends with this command, which a cut link would hide from {machine}. Run it there.")
    rules = allowances.read_allowances(allow) if allow else []
    options = attached(prompt.images, prompt.files) | {"expand": prompt.expand, "may_raise_mode": False}
    ending = asked_to_end()
    async with connect(for_a_turn=True) as client:
        if resume is None:
            if command and not request.get("base"):  # Another branch can have other commands.
                where = {key: request.get(key) for key in ("host", "cwd", "mode")}
                await client.call("POST", "commands/check", where | {"text": prompt.text})
            session = await client.call("POST", "sessions", request)
            # Its first events are printed too, and so the stream starts just before them.
            after, workers, spent = (await client.history(session["id"]))[0]["seq"] - 1, set[str](), _NOTHING_SPENT
        else:
            session = await _resumable(client, resume, request)
            after, workers, spent = await snapshot(client, session["id"])
            session = await client.call("PATCH", f"sessions/{session['id']}", _changes(request, spent))
        waiter = TaskWaiter(client, how, ending, owns_turn=True)
        await show_caveats(client, session, waiter.activity)
        with allowances.allowing(session["id"], rules) if rules else contextlib.nullcontext():
            options |= {"unattended": not waiter.asker.attended, "fail_at_limit": not how.wait_at_limit}
            if (message := (await client.send(session["id"], prompt.text, **options))["message"]) is None:
                raise InvalidInput("The prompt holds a command but nothing for the agent. Add the task after it.")
            return await waiter.wait(session, workers, message, after, spent)


def _checked_command(prompt: RunPrompt) -> str | None:
    """The name of the command that the prompt is to run, if any."""
    if not prompt.text.strip() and not (prompt.images or prompt.files):
        raise InvalidInput("The prompt is empty.")
    check_length("prompt", prompt.text)
    if not (name := (command_in(prompt.text) or ("", ""))[0].lower()):
        return None
    from bridge.model.slash import BUILTIN_NAMES, MODE_COMMANDS, REWIND_COMMANDS, TASK_COMMANDS

    if prompt.expand and name in BUILTIN_NAMES.difference(MODE_COMMANDS, TASK_COMMANDS):
        raise InvalidInput(f"/{name} is for a session that you have already. Use `bridge send SESSION /{name}`.")
    if not (prompt.expand or name in (*MODE_COMMANDS, *REWIND_COMMANDS) or is_path(name, ".")):
        Terminal(sys.stderr).line(f"/{name} is sent as text. To run it as a command, add --expand.", dim=True)
    return name if prompt.expand else None


async def _resumable(client: Client, name: str, request: Json) -> Json:
    session = await client.session_named(name)
    hosts = {session["host"], *session["earlier_hosts"]}
    while session["moved_to"]:
        session = await client.call("GET", f"sessions/{session['moved_to']}")
    id, worktree = qualified(session["id"]), session["worktree"]
    if request["host"] and request["host"].strip().lower() not in {*hosts, session["host"]}:
        raise InvalidInput(f"Session {id} is on {session['host']}. Leave --host out, or use `bridge fork`.")
    folders = [session["cwd"]]
    if worktree:
        folders.append(os.path.join(worktree["origin"], os.path.relpath(session["cwd"], worktree["path"])))
    if request["cwd"] and request["cwd"] not in map(os.path.normpath, folders):
        raise InvalidInput(f"Session {id} works in {session['cwd']}. Leave --cwd out.")
    if request["base"] or (request["worktree"] and not worktree):
        raise InvalidInput("A session that is resumed keeps its folder. Leave --worktree and --base out.")
    if session["status"] not in ("idle", "failed") or session["awaited"]:
        state = "paused" if session["status"] == "paused" else "at work"
        raise Conflict(f"Session {id} is {state}. `bridge send --wait {id}` queues a message for it.")
    return session


def _changes(request: Json, spent: Json) -> Json:
    """A budget is for this run, so it comes on top of what the session has spent."""
    names = ("mode", "model", "effort", "agent", "refuse_cards", "routed")
    changes = {name: request[name] for name in names if request.get(name)}
    if budget := request.get("budget"):
        changes["budget"] = {name: amount + spent[name] for name, amount in budget.items() if amount}
    return changes


async def send_and_wait(name: str, prompt: RunPrompt, steer: bool, how: WaitOptions) -> int:
    """With a hub, the session is a person's, so its cards and its pauses wait for them."""
    options = attached(prompt.images, prompt.files) | {"steer": steer, "expand": prompt.expand}
    ending = asked_to_end()
    async with connect(for_a_turn=True) as client:
        session = await client.session_named(name)
        after, workers, spent = await snapshot(client, session["id"])
        waiter = TaskWaiter(client, how, ending, owns_turn=client.private)
        if session["pause"]:
            if client.private:
                raise Conflict(f"{session['pause']['text']} It needs a running hub to go on: `bridge serve`.")
            waiter.activity.line(session["pause"]["text"], fg="yellow")
        if client.private:
            options |= {"unattended": not waiter.asker.attended, "fail_at_limit": not how.wait_at_limit}
        accepted = await client.send(session["id"], prompt.text, **options)
        message = accepted["message"]
        if accepted["session"]:  # `/new` sends the rest of the text to the session that it begins.
            session, workers, spent = await client.call("GET", f"sessions/{accepted['session']}"), set(), _NOTHING_SPENT
            said = (each for each in await client.history(session["id"]) if each["type"] == "message")
            message = next((each["id"] for each in said if not each["imported"]), None)
        if message is None:
            note = accepted["note"] or ""
            if how.as_json:
                done: Json = {"status": "completed", "exit_code": 0, "text": note, "refused": []}
                print_json(with_machine({"type": "result", "session": session["id"]} | done))
            else:
                Terminal(sys.stdout).line(note)
            return 0
        if accepted["note"]:
            waiter.activity.line(accepted["note"], dim=True)
        return await waiter.wait(session, workers, message, after, spent)
