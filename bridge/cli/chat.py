"""The work of `bridge chat`."""

import asyncio
import json
import sys
import time

import click

from bridge.cli.client import Client, Json, connect
from bridge.cli.hints import runnable
from bridge.cli.terminal import Terminal, one_line
from bridge.model.errors import Conflict, InvalidInput

_LOOK_SECONDS = 0.25
_TEST_SECONDS = 30
_NONE = "No channel is set up. Use the panel's chat page, config.toml, or `bridge chat link`."


async def _set_up(client: Client) -> list[Json]:
    return [each for each in (await client.call("GET", "chat"))["channels"] if each["state"] != "off"]


async def _path(client: Client, channel: str | None) -> str:
    names = [channel] if channel else [each["name"] for each in await _set_up(client)]
    if not names:
        raise Conflict(_NONE)
    if len(names) > 1:
        raise InvalidInput(f"Name the channel: {' or '.join(names)}.")
    return f"chat/channels/{names[0]}"


async def _look_again(client: Client, path: str) -> Json:
    await asyncio.sleep(_LOOK_SECONDS)
    return await client.call("GET", path)


def _headline(channel: Json) -> str:
    level, until = channel["level"], channel["level_until"]
    if until:
        level += f" until {time.strftime('%H:%M', time.localtime(until))}, then {channel['level_after']}"
    summary = channel["summary_at"] and f"summary at {channel['summary_at']}"
    facts = (channel["state"].replace("_", " "), channel["account"], level, channel["paused"] and "paused", summary)
    return f"{channel['name']}: {', '.join(filter(None, facts))}"


def _person(identity: str, name: str) -> str:
    return f"{identity} ({one_line(name)})" if name else identity


async def status(as_json: bool) -> int:
    async with connect(or_private=False) as client:
        chat = await client.call("GET", "chat")
    channels, terminal = [each for each in chat["channels"] if each["state"] != "off"], Terminal(sys.stdout)
    if as_json:
        print(json.dumps(chat))
    elif not channels:
        terminal.line(runnable(_NONE))
    else:
        terminal.line(f"New conversations start in {chat['cwd'] or 'no project yet'}, on {chat['host'] or 'no host'}.")
        for channel in channels:
            terminal.line(_headline(channel), bold=True)
            for line in _details(channel):
                terminal.line(f"  {line}")
    return int(any(each["state"] == "failing" for each in channels))


def _details(channel: Json) -> list[str]:
    owners, delivery = ", ".join(_person(each["id"], each["name"]) for each in channel["owners"]), channel["delivery"]
    lines = [
        channel["detail"],
        f"Owners: {owners or runnable('none. Add one with `bridge chat pair`.')}",
        *(
            f"{each['id']} has picked {picks} in the chat"
            for each in channel["owners"]
            if (picks := " and ".join(filter(None, (each["cwd"], each["host"]))))
        ),
        delivery["waiting"] and f"Waiting to be sent: {delivery['waiting']}",
        delivery["problem"],
        *(
            f"Dropped {e['count']} from {_person(e['sender'], e['name'])}: {e['reason']}"
            for e in channel["dropped"][:5]
        ),
    ]
    return [line for line in lines if line]


async def change(channel: str | None, body: Json) -> int:
    async with connect(or_private=False) as client:
        Terminal(sys.stdout).line(_headline(await client.call("PATCH", await _path(client, channel), body)))
    return 0


async def pause(channel: str | None) -> int:
    """One channel's trouble must not leave another running."""
    async with connect(or_private=False) as client:
        names = [channel] if channel else [each["name"] for each in await _set_up(client)]
    if not names:
        raise Conflict(_NONE)
    for outcome in await asyncio.gather(*(change(name, {"paused": True}) for name in names), return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
    return 0


async def pair(channel: str | None, wait: bool) -> int:
    terminal = Terminal(sys.stdout)
    async with connect(or_private=False) as client:
        path = await _path(client, channel)
        now = await client.call("POST", f"{path}/pairing")
        code, before = now["pairing"], {owner["id"] for owner in now["owners"]}
        minutes = round((code["expires_at"] - time.time()) / 60)
        terminal.line(f"Send {code['code']} to {now['account'] or now['title']} within {minutes} minutes.")
        if code["link"]:
            terminal.line(f"Or open {code['link']}")
        if not wait:
            return 0
        while now["pairing"] and now["pairing"]["code"] == code["code"]:
            now = await _look_again(client, path)
    if not (new := [owner for owner in now["owners"] if owner["id"] not in before]):
        raise Conflict("The code lapsed, or was voided by wrong tries. Make another.")
    terminal.line(f"Paired {_person(new[0]['id'], new[0]['name'])}.")
    return 0


async def send_test(channel: str | None) -> int:
    async with connect(or_private=False) as client:
        path = await _path(client, channel)
        now, deadline = await client.call("POST", f"{path}/test"), time.monotonic() + _TEST_SECONDS
        while now["delivery"]["waiting"] and not now["delivery"]["problem"] and time.monotonic() < deadline:
            now = await _look_again(client, path)
    if now["delivery"]["waiting"] or now["delivery"]["problem"]:
        raise Conflict(now["delivery"]["problem"] or now["detail"] or "The message is still waiting to be sent.")
    print(f"{now['title']} took the message.")
    return 0


async def link(accept_risk: bool) -> int:
    path, terminal, shown = "chat/channels/whatsapp", Terminal(sys.stdout), None
    async with connect(or_private=False) as client:
        now = await client.call("GET", path)
        if now["state"] in ("off", "needs_consent"):
            terminal.line(now["risk"])
            if not accept_risk and not sys.stdin.isatty():
                raise InvalidInput("There is no terminal to ask on. Add --accept-risk to go on.")
            if not (accept_risk or click.confirm("Link anyway?")):
                return 1
        if now["state"] in ("off", "failing") and now["source"] != "config":
            await client.call("PUT", path, {})
        now = await client.call("PATCH", path, {"accept_risk": True})
        while now["state"] not in ("ready", "failing", "off"):
            if now["qr_text"] not in (None, shown):
                _show_qr(shown := now["qr_text"])
            now = await _look_again(client, path)
    if now["state"] != "ready":
        raise Conflict(now["detail"] or "The channel was removed.")
    hint = runnable("Write in its chat with itself, or add a number with `bridge chat pair`.")
    terminal.line(f"Linked {now['account']}. {hint}")
    return 0


def _show_qr(content: str) -> None:
    import segno

    print("In WhatsApp, open Linked devices, choose Link a device, and scan this:")
    segno.make(content, error="l", micro=False).terminal(compact=True, border=2)
    sys.stdout.flush()
