"""`bridge attach` and `bridge new`."""

import asyncio
import sys
from pathlib import Path

from bridge.cli.caveats import show_caveats
from bridge.cli.client import Client, Json, connect
from bridge.cli.following import with_workers
from bridge.cli.hints import runnable
from bridge.cli.keyboard import keyboard_for
from bridge.cli.machine_choice import qualified
from bridge.cli.presence import report_presence
from bridge.cli.racing import first_of
from bridge.cli.recall import MessageHistory, history_in
from bridge.cli.render import Renderer
from bridge.cli.signals import asked_to_end
from bridge.cli.terminal import Terminal
from bridge.cli.undo import without_rewound
from bridge.model.errors import Conflict, InvalidInput

_HISTORY_EVENTS = 200


def _on_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


async def attach(name: str | None) -> int:
    async with connect() as client:
        return await _attach(client, await client.session_named(name))


async def attach_new(request: Json) -> int:
    if not _on_terminal():
        raise InvalidInput("`bridge new` needs a terminal. In a script, use `bridge run`.")
    async with connect() as client:
        request = request | {"host": await usual_host(client) if request["host"] is None else request["host"]}
        return await _attach(client, await client.call("POST", "sessions", request))


async def usual_host(client: Client) -> str:
    """That of the last session which the person began, or else the only one installed."""
    installed: list[str] = [each["name"] for each in (await client.call("GET", "hub"))["hosts"] if each["installed"]]
    if not installed:
        raise Conflict("No host is installed. `bridge doctor` says how to get one.")
    sessions = (await client.call("GET", "sessions"))["sessions"]
    if used := [each for each in sessions if each["host"] in installed and not each["worker"]]:
        return str(max(used, key=lambda each: each["created_at"])["host"])
    if len(installed) > 1:
        raise InvalidInput(
            f"Choose one with --host: {', '.join(installed)}. Later sessions get the last that you used."
        )
    return installed[0]


async def _attach(client: Client, session: Json) -> int:
    ending = asked_to_end()
    if not _on_terminal():
        await first_of(_watch(client, session["id"]), ending.wait())
        return 0
    recalled, files = await history_in(client, session["cwd"]), list[Path]()
    while following := await _converse(client, session, recalled, files, ending):
        session = await client.call("GET", f"sessions/{following}")
    return 0


async def _watch(client: Client, session: str) -> None:
    terminal, history = Terminal(sys.stdout), await client.history(session)
    renderer = _replay(terminal, history, has_pane=False)
    async for event in with_workers(client, session, history[-1]["seq"]):
        renderer.show(event)


async def _converse(
    client: Client, session: Json, recalled: MessageHistory, files: list[Path], ending: asyncio.Event
) -> str | None:
    """Returns the session in which the person goes on, or None when they leave."""
    history = await client.history(session["id"])
    with keyboard_for(client, session, recalled, files) as keyboard:
        client.terminal, name = keyboard.terminal, qualified(session["id"])
        keyboard.terminal.line(f"{session['host']} in {session['cwd']} · {name} · /help for keys", bold=True)
        await show_caveats(client, session, keyboard.terminal)
        if client.private:
            keyboard.terminal.line("No hub is running, so the agent stops when you leave.", dim=True)
        renderer = _replay(keyboard.terminal, history, has_pane=True)
        for event in history:
            keyboard.note(event)
        keyboard.refresh()

        async def follow() -> None:
            async for event in with_workers(client, session["id"], history[-1]["seq"]):
                renderer.show(event)
                keyboard.note(event)
                keyboard.refresh()

        await first_of(follow(), keyboard.listen(), report_presence(client.local, keyboard.pressed), ending.wait())
        keyboard.terminal.line(runnable(f"Come back with `bridge attach {session['id']}`."), dim=True)
        if keyboard.next_session:
            keyboard.terminal.line()
        elif session["worktree"] and session["worktree"]["state"] == "open":
            hint = runnable(f"For its worktree: `bridge diff|merge|discard {session['id']}`.")
            keyboard.terminal.line(hint, dim=True)
        return keyboard.next_session


def _replay(terminal: Terminal, history: list[Json], has_pane: bool) -> Renderer:
    renderer = Renderer(terminal, terminal, show_prompts=True, has_pane=has_pane)
    history = without_rewound(history)
    if len(history) > _HISTORY_EVENTS:
        terminal.line(f"… {len(history) - _HISTORY_EVENTS} earlier events", dim=True)
    for event in history[-_HISTORY_EVENTS:]:
        renderer.show(event)
    return renderer
