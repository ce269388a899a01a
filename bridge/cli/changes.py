"""`bridge diff`, `revert`, `commit`, `merge` and `discard`."""

import contextlib
import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlencode

from bridge.cli.client import Json, connect
from bridge.cli.machine_choice import chosen_machine, qualified
from bridge.cli.sessions import latest_here
from bridge.cli.terminal import Terminal
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.reserve import use_reserve
from bridge.model.errors import BridgeError, Conflict
from bridge.model.textfiles import write_atomically

_REMEDIES = {
    "hook_failed": "Fix that and try again, or skip the hooks with --no-verify.",
    "hooks_need_choice": "The options for that are --unconfined-hooks and --no-verify.",
    "would_carry": "To go ahead, add --personal.",
}
_FLAGS = {"undone": "undoes a commit", "key": "may hold keys", "overlaps": "with later edits by others"}


def _token_file(session: Json) -> Path:
    """Holds the token of the diff that was last shown, so that a later `bridge merge` lands nothing else."""
    data = DataFolder.locate(os.environ)
    if machine := chosen_machine():  # That machine chose the id, so it cannot name a file here.
        return data.runs / ".diffs-shown" / hashlib.sha256(f"{machine}:{session['id']}".encode()).hexdigest()
    return data.root / "diffs-shown" / str(session["id"])


@contextlib.contextmanager
def _naming_options() -> Iterator[None]:
    try:
        yield
    except BridgeError as error:
        if error.code not in _REMEDIES:
            raise
        raise Conflict(f"{error}\n{_REMEDIES[error.code]}") from error


async def diff(name: str | None, view: Json, stat: bool, as_json: bool) -> int:
    async with connect() as client:
        session = await (latest_here(client) if name is None else client.session_named(name))
        if name is None:
            Terminal(sys.stderr).line(f"Session {_name_of(session)}", dim=True)
        changes = await client.call("GET", f"sessions/{session['id']}/changes?{urlencode(view)}")
        is_merged = not changes["files"] and (session["worktree"] or {}).get("state") == "merged"
        is_unmerged = is_merged and _is_merge_undone(await client.history(session["id"]))
    if changes["token"]:
        _token_file(session).parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(_token_file(session), changes["token"])
    if as_json:
        print(json.dumps(changes, indent=2))
        return 0
    terminal = Terminal(sys.stdout)
    if changes["scope"] == "turn":
        text = next((each["text"] for each in changes["turns"] if each["number"] == changes["turn"]), "")
        terminal.line(f"Turn {changes['turn']}: {text}".removesuffix(": "), dim=True)
    for file in changes["files"]:
        terminal.line(_heading(file), bold=True)
        if file["hunks"] and not stat:
            terminal.diff(_with_ids(file) if terminal.is_terminal else file["hunks"], indent="")
    if changes["more_files"]:
        terminal.line(f"… {changes['more_files']} more files", dim=True)
    if not changes["files"]:
        terminal.line(_why_nothing(session, changes))
    if is_unmerged:
        terminal.line(f"That merge was taken back. To have it again: bridge undo --redo {qualified(session['id'])}")
    _section(terminal, "Output that git ignores:", changes["ignored"])
    _section(terminal, "Commits:", _commit_lines(changes["commits"]))
    aside = Terminal(sys.stderr)
    _section(aside, "Not listed, since no checkpoint holds it:", changes["unsaved"])
    if changes["others"]:
        aside.line(f"Uncommitted files that the session did not change: {changes['others']}. See --all.", dim=True)
    if changes["scope"] == "recent" and changes["files"]:
        aside.line("No checkpoints tell whose these changes are, so some may be your own.", dim=True)
    return 0


def _is_merge_undone(history: Sequence[Json]) -> bool:
    """Each rewind of a merge either takes it back or undoes that."""
    return sum(event["type"] == "rewound" and event["merge"] for event in history) % 2 == 1


def _with_ids(file: Json) -> str:
    """For `bridge revert --hunk`."""
    labels = (f" [{each}]" for each in file["hunk_ids"])
    return re.sub(r"(?m)^@@ .*? @@", lambda header: header[0] + next(labels, ""), str(file["hunks"]))


async def revert(name: str, request: Json | None) -> int:
    """With no request, it undoes the last revert."""
    async with connect() as client:
        session = await client.session_named(name)
        try:
            done = await client.call(
                "POST", f"sessions/{session['id']}/revert{'' if request else '/undo'}", request or {}
            )
        except BridgeError as error:
            if error.code != "would_lose_work":
                raise
            raise Conflict(f"{error}\n{_REMEDIES['would_carry']}") from error
    terminal = Terminal(sys.stdout)
    terminal.line(done["text"])
    if request:
        terminal.line(f"To bring that back: bridge revert --undo {name}", dim=True)
    return 0


def _section(terminal: Terminal, heading: str, lines: Sequence[str]) -> None:
    if lines:
        terminal.line(heading, bold=True)
    for line in lines:
        terminal.line(f"  {line}")


def _commit_lines(commits: Sequence[Json]) -> list[str]:
    return [f"{each['id'][:8]} {each['subject']}" for each in commits]


def _heading(file: Json) -> str:
    path = f"{file['old_path']} → {file['path']}" if file["old_path"] else file["path"]
    facts = [f"+{file['added']} -{file['removed']}"] if file["added"] or file["removed"] else []
    if file["old_mode"]:
        facts.append(f"{file['old_mode']} → {file['mode']}")
    if file["left_out"]:
        facts.append(f"not shown: {file['left_out'].replace('_', ' ')}")
    facts += [fact for flag, fact in _FLAGS.items() if file[flag]]
    return f"{file['status']} {path}" + (f" ({', '.join(facts)})" if facts else "")


def _why_nothing(session: Json, changes: Json) -> str:
    if changes["scope"] in ("session", "turn"):
        return "No changes."
    if session["worktree"] and session["worktree"]["pruned"]:
        return str(session["worktree"]["outcome"])
    if session["worktree"] and session["worktree"]["state"] != "open":
        return f"Its worktree was {session['worktree']['state']}. {session['worktree']['outcome'] or ''}".strip()
    if not changes["repository"]:
        return f"No changes are recorded, and {session['cwd']} is not in a git repository."
    return "No changes."


async def commit(name: str, request: Json) -> int:
    async with connect() as client:
        session = await client.session_named(name)
        with _naming_options():
            made = await client.call("POST", f"sessions/{session['id']}/commit", request)
    terminal = Terminal(sys.stdout)
    for hook in made["hooks"]:
        terminal.line(f"The {hook['name']} hook {'passed' if hook['ok'] else 'failed'}.", dim=True)
        terminal.write(hook["output"])
    terminal.line(f"Committed {made['id'][:8]}: {made['subject']}")
    _section(terminal, "Left out, since they may hold keys. Name one to commit it:", made["left_out"])
    _section(terminal, "Left out, since git ignores them or has no change for them:", made["skipped"])
    return 0


async def merge(name: str, request: Json, dry_run: bool) -> int:
    terminal = Terminal(sys.stdout)
    async with connect() as client:
        session = await client.session_named(name)
        _need_worktree(session, name, "merge", f"`bridge commit -m MESSAGE {name}` commits them.")
        route, shown = f"sessions/{session['id']}/merge", _token_file(session)
        preview = await client.call("POST", f"{route}/preview", request)
        if preview["token"] and shown.exists() and shown.read_text() != preview["token"]:
            raise Conflict(f"The worktree has changed since its diff was shown. Look again: bridge diff {name}")
        into = f"{preview['target']} in {preview['origin']}" if preview["target"] else preview["origin"]
        terminal.line(f"Merging {_name_of(session)} into {into}")
        _section(terminal, "Commits:", _commit_lines(preview["commits"]))
        _section(terminal, "Files:", preview["files"])
        _section(terminal, "Ignored by git, so kept and not merged:", preview["ignored"])
        _section(terminal, "Set aside:", preview["notes"])
        if preview["conflicts"]:
            raise Conflict(f"{preview['blocker']} To hand it over: bridge resolve {name}")
        if preview["blocker"]:
            raise Conflict(preview["blocker"])
        if dry_run:
            terminal.line("Nothing was changed, since this is a dry run.")
            return 0
        with _naming_options():
            merged = await client.call("POST", route, request | {key: preview[key] for key in ("token", "target")})
    return _closed(merged)


async def resolve(name: str, base: str | None) -> int:
    async with connect() as client:
        session = await client.session_named(name)
        if client.private:
            raise Conflict("No hub is running, so the agent would end with this command. Run `bridge serve` first.")
        handed = await client.call("POST", f"sessions/{session['id']}/conflict", {"base": base})
    terminal = Terminal(sys.stdout)
    _section(terminal, "The agent was asked to resolve:", handed["files"])
    terminal.line(f"To follow it: bridge attach {name}", dim=True)
    return 0


async def discard(name: str, force: bool) -> int:
    use_reserve(DataFolder.locate(os.environ))  # With no hub running, even opening the log takes some room.
    async with connect() as client:
        session = await client.session_named(name)
        _need_worktree(session, name, "discard", f"`bridge undo {name}` takes its last turn back.")
        try:
            return _closed(await client.call("POST", f"sessions/{session['id']}/discard", {"force": force}))
        except BridgeError as error:
            if error.code != "would_lose_work":
                raise
            raise Conflict(str(error).replace("with force", "with --force")) from error


def _need_worktree(session: Json, name: str, verb: str, instead: str) -> None:
    if not session["worktree"]:
        raise Conflict(f"It has no worktree to {verb}: its changes are in {session['cwd']} already. {instead}")


def _name_of(session: Json) -> str:
    return f"{qualified(session['id'])} ({', '.join(filter(None, (session['title'], session['host'])))})"


def _closed(session: Json) -> int:
    _token_file(session).unlink(missing_ok=True)
    Terminal(sys.stdout).line(session["worktree"]["outcome"])
    return 0
