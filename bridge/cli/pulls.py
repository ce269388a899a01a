"""`bridge push` and `bridge pr`."""

import asyncio
import json
import sys
from urllib.parse import quote, urlencode

import click

from bridge.cli.client import Client, Json, connect
from bridge.cli.machine_choice import qualified
from bridge.cli.terminal import Terminal, one_line
from bridge.model.errors import BridgeError, Conflict

_REMEDIES = {
    "hook_failed": "Fix that and try again, or skip the hooks with --no-verify.",
    "hooks_need_choice": "The options for that are --unconfined-hooks and --no-verify.",
    "would_carry": "To go ahead, add --personal.",
    "uncommitted_work": "To commit and push it, add --message.",
    "push_rejected": "The option for that is --replace COMMIT.",
    "would_publish_keys": "If a file holds no secret, name it with --key-file.",
}


async def _route(client: Client, name: str) -> str:
    return f"sessions/{(await client.session_named(name))['id']}"


async def _post(client: Client, path: str, body: Json) -> Json:
    try:
        return await client.call("POST", path, body)
    except BridgeError as error:
        if error.code not in _REMEDIES:
            raise
        raise Conflict(f"{error}\n{_REMEDIES[error.code]}") from error


def _printed(answer: Json) -> int:
    print(json.dumps(answer, indent=2))
    return 0


def _show_preview(terminal: Terminal, preview: Json) -> int:
    terminal.line(f"Pushing to {preview['remote']}/{preview['branch']} ({preview['url']}): {preview['change']}")
    for commit in preview["commits"]:
        terminal.line(f"  {commit['id'][:8]} {commit['subject']}")
    for path in preview["uncommitted"]:
        terminal.line(f"  not yet committed: {path}")
    if preview["blocker"]:
        raise Conflict(preview["blocker"])
    terminal.line("Nothing was changed, since this is a dry run.")
    return 0


def _show_push(terminal: Terminal, pushed: Json) -> None:
    for hook in pushed["hooks"]:
        terminal.line(f"The {hook['name']} hook passed.", dim=True)
        terminal.write(hook["output"])
    terminal.line(pushed["text"])


async def push(name: str, request: Json, dry_run: bool, as_json: bool) -> int:
    async with connect() as client:
        answer = await _post(client, f"{await _route(client, name)}/push{'/preview' * dry_run}", request)
    if as_json:
        return _printed(answer)
    if dry_run:
        return _show_preview(Terminal(sys.stdout), answer)
    _show_push(Terminal(sys.stdout), answer)
    return 0


async def create(name: str, request: Json, edit: bool, dry_run: bool, as_json: bool) -> int:
    terminal = Terminal(sys.stdout)
    async with connect() as client:
        route = f"{await _route(client, name)}/pull"
        if dry_run or edit:
            draft = await _post(client, f"{route}/draft", request)
            draft |= {part: request[part] for part in ("title", "body") if request[part] is not None}
            if dry_run:
                return _printed(draft) if as_json else _show_draft(terminal, draft)
            if not (draft["existing"] or draft["push"]["blocker"]):
                request |= await asyncio.to_thread(_edited, draft) | {"commit": draft["push"]["commit"]}
        try:
            opened = await _post(client, route, request)
        except BridgeError:
            if edit and request["title"]:
                Terminal(sys.stderr).line(
                    f"Your text, so that it is not lost:\n{request['title']}\n\n{request['body']}"
                )
            raise
    if as_json:
        return _printed(opened)
    if opened["created"]:
        _show_push(terminal, opened["pushed"])
    else:
        terminal.line(f"It is open already, so nothing was changed. To add to it: bridge push {name}")
    terminal.line(opened["pull"]["url"])
    return 0


def _edited(draft: Json) -> Json:
    text = click.edit(f"{draft['title']}\n\n{draft['body']}\n", extension=".md", require_save=False) or ""
    title, _, body = text.lstrip("\ufeff").strip().partition("\n")
    if not title:
        raise Conflict("The text is empty, so nothing was pushed or opened.")
    return {"title": title.strip(), "body": body.strip()}


def _show_draft(terminal: Terminal, draft: Json) -> int:
    if draft["existing"]:
        terminal.line(f"It is open already: {draft['existing']['url']}")
        return 0
    terminal.line(f"Into {draft['base']} of {draft['repository']}")
    terminal.line(draft["title"], bold=True)
    terminal.line(f"\n{draft['body']}\n")
    return _show_preview(terminal, draft["push"])


async def view(name: str, check: str | None, as_json: bool) -> int:
    async with connect() as client:
        part = f"/checks/{quote(check, safe='')}" if check else ""
        status = await client.call("GET", f"{await _route(client, name)}/pull{part}")
    terminal = Terminal(sys.stdout)
    if as_json:
        return _printed(status)
    if check or not (pull := status["pull"]):
        terminal.line(status["text"] if check else f"It has no pull request. Open one: bridge pr create {name}")
        return 0

    def label(item: Json) -> str:
        return str(item["id"]) + (
            ", new" if item["id"] in status["unsent"] else ", sent" * (item["id"] in status["sent"])
        )

    facts = (pull["state"], pull["draft"] and "draft", pull["conflicts"] and f"conflicts with {pull['base']}")
    terminal.line(f"#{pull['number']} {one_line(pull['title'])} ({', '.join(filter(None, facts))})", bold=True)
    terminal.line(f"{pull['url']}  {pull['head']} → {pull['base']}")
    for each in status["checks"]:
        terminal.line(f"{each['state']:8} {one_line(each['name'])} [{label(each)}]")
    for each in status["comments"]:
        place = each["path"] and ":".join(map(str, filter(None, (each["path"], each["line"]))))
        about = (each["author"], place, (each["verdict"] or "").replace("_", " "), each["resolved"] and "resolved")
        terminal.line(f"{one_line(', '.join(filter(None, about)), 300)} [{label(each)}]", bold=True)
        for line in each["body"].splitlines():
            terminal.line(f"  {line}")
    for note in (*status["notes"], *([f"It lacks some commits: bridge push {name}"] * status["unpushed"])):
        terminal.line(note)
    return 0


async def send(name: str, request: Json) -> int:
    async with connect(or_private=False) as client:
        accepted = await client.call("POST", f"{await _route(client, name)}/pull/send", request)
    Terminal(sys.stdout).line(accepted["note"] or ("Queued." if accepted["queued"] else "Sent."))
    return 0


async def clear(name: str, request: Json) -> int:
    async with connect() as client:
        session = (await client.session_named(name))["id"]
        before = (await client.history(session))[-1]["seq"]
        await client.call("POST", f"sessions/{session}/pull/clear", request)
        for event in await client.history(session, before):
            if event["type"] == "notice":
                Terminal(sys.stdout).line(event["text"])
    return 0


async def list_topics(cwd: str, as_json: bool) -> int:
    async with connect() as client:
        found = await client.call("GET", f"github/topics?{urlencode({'cwd': cwd})}")
    if as_json:
        return _printed(found)
    rows = [f"#{e['number']:<6} {e['kind']:6} {one_line(e['title'])} ({e['author']})" for e in found["topics"]]
    Terminal(sys.stdout).line("\n".join(rows) or f"{found['repository']} has no open issue or pull request.")
    return 0


async def start(request: Json) -> int:
    async with connect(or_private=False) as client:
        Terminal(sys.stdout).line(qualified((await client.call("POST", "github/sessions", request))["id"]))
    return 0
