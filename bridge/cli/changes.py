"""`bridge diff`, `merge` and `discard`."""

import json
import sys

from bridge.cli.client import Json, connect
from bridge.cli.terminal import Terminal


async def diff(name: str, stat: bool, as_json: bool) -> int:
    async with connect() as client:
        session = await client.session_named(name)
        changes = await client.call("GET", f"sessions/{session['id']}/changes")
    if as_json:
        print(json.dumps(changes, indent=2))
        return 0
    terminal = Terminal(sys.stdout)
    for file in changes["files"]:
        terminal.line(_heading(file), bold=True)
        if file["hunks"] and not stat:
            terminal.diff(file["hunks"], indent="")
    if changes["more_files"]:
        terminal.line(f"… {changes['more_files']} more files", dim=True)
    if not changes["files"]:
        terminal.line(_why_nothing(session, changes))
    return 0


def _heading(file: Json) -> str:
    path = f"{file['old_path']} → {file['path']}" if file["old_path"] else file["path"]
    facts = [f"+{file['added']} -{file['removed']}"] if file["added"] or file["removed"] else []
    if file["old_mode"]:
        facts.append(f"{file['old_mode']} → {file['mode']}")
    if file["left_out"]:
        facts.append(f"not shown: {file['left_out'].replace('_', ' ')}")
    return f"{file['status']} {path}" + (f" ({', '.join(facts)})" if facts else "")


def _why_nothing(session: Json, changes: Json) -> str:
    if session["worktree"] and session["worktree"]["state"] != "open":
        return f"Its worktree was {session['worktree']['state']}."
    if not changes["repository"]:
        return f"{session['cwd']} is not in a git repository, so there is nothing to compare with."
    return "No changes."


async def merge(name: str, message: str | None) -> int:
    worktree = await _close(name, "merge", {"message": message})
    Terminal(sys.stdout).line(f"Merged into {worktree['origin']}{'' if message else ', with no commit'}.")
    return 0


async def discard(name: str, force: bool) -> int:
    worktree = await _close(name, "discard", {"force": force})
    Terminal(sys.stdout).line(f"Discarded the worktree of {worktree['origin']}.")
    return 0


async def _close(name: str, how: str, body: Json) -> Json:
    async with connect() as client:
        session = (await client.session_named(name))["id"]
        worktree: Json = (await client.call("POST", f"sessions/{session}/{how}", body))["worktree"]
    return worktree
