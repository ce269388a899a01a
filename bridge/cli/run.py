"""`bridge run`: one turn."""

import asyncio
import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path

import orjson

from bridge.cli.attachments import attached
from bridge.cli.card_asker import CardAsker
from bridge.cli.caveats import show_caveats
from bridge.cli.client import Client, HubGone, Json, connect
from bridge.cli.following import with_workers
from bridge.cli.hints import runnable
from bridge.cli.racing import first_of
from bridge.cli.render import Renderer
from bridge.cli.signals import asked_to_end
from bridge.cli.terminal import Terminal
from bridge.hub.prompts.syntax import command_in, is_path
from bridge.model.errors import InvalidInput
from bridge.model.slash import BUILTIN_NAMES, MODE_COMMANDS, REWIND_COMMANDS, TASK_COMMANDS
from bridge.model.validation import check_length


async def run(
    request: Json, prompt: str, images: Sequence[Path], files: Sequence[Path], expand: bool, as_json: bool
) -> int:
    if not prompt.strip() and not (images or files):
        raise InvalidInput("The prompt is empty.")
    check_length("prompt", prompt)
    options = attached(images, files) | {"expand": expand, "may_raise_mode": False}
    ending = asked_to_end()
    activity = Terminal(sys.stderr)
    name = (command_in(prompt) or ("", ""))[0].lower()
    if expand and name in BUILTIN_NAMES.difference(MODE_COMMANDS, TASK_COMMANDS):
        raise InvalidInput(f"/{name} is for a session that you have already. Use `bridge send SESSION /{name}`.")
    if name and not (expand or name in (*MODE_COMMANDS, *REWIND_COMMANDS) or is_path(name, ".")):
        activity.line(f"/{name} is sent as text. To run it as a command, add --expand.", dim=True)
    async with connect() as client:
        if expand and name and not request.get("base"):  # Another branch can have other commands.
            where = {key: request.get(key) for key in ("host", "cwd", "mode")}
            await client.call("POST", "commands/check", where | {"text": prompt})
        created = await client.call("POST", "sessions", request)
        session = created["id"]
        asker = CardAsker(client, activity)
        turn = _TurnFollower(
            client, session, None if as_json else Renderer(Terminal(sys.stdout), activity, show_prompts=False), asker
        )
        await show_caveats(client, created, activity)

        async def stop_when_asked() -> None:
            await ending.wait()
            await client.call("POST", f"sessions/{session}/stop")
            await asyncio.sleep(10)  # A full disk can hold back the turn's last events.

        async def send() -> None:
            accepted = await client.send(session, prompt, unattended=not asker.attended, **options)
            if accepted["message"] is None:
                raise InvalidInput("The prompt holds a command but nothing for the agent. Add the task after it.")
            await stop_when_asked()

        try:
            await first_of(turn.follow(), send(), asker.keep_asking())
        finally:
            # With a hub as without, nothing of the run goes on unseen.
            with contextlib.suppress(HubGone):
                await client.call("POST", f"sessions/{session}/stop", {"release": True})
    if turn.changed_files and not as_json:
        activity.line(runnable(f"`bridge undo {session}` takes that back."), dim=True)
    return 0 if turn.status == "completed" else 1


class _TurnFollower:
    def __init__(self, client: Client, session: str, renderer: Renderer | None, asker: CardAsker) -> None:
        self._client = client
        self._session = session
        self._renderer = renderer
        self._asker = asker
        self.status: str | None = None
        self.changed_files = False

    async def follow(self) -> None:
        background = 0
        awaited: set[str] = set()
        async for event in with_workers(self._client, self._session, after=0):
            if self._renderer:
                self._renderer.show(event)
            else:
                sys.stdout.buffer.write(orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE))
                sys.stdout.buffer.flush()
            self._asker.note(event)
            if event["type"] in ("turn.started", "turn.ended"):
                self.status = event.get("status")
            elif event["type"] == "turn.changes":
                self.changed_files = True
            elif event["type"] == "background":
                background = event["agents"]
            elif event["type"] == "dispatched":
                awaited.add(event["worker"])
            elif event["type"] == "message" and event["from_worker"]:
                awaited = awaited - {event["from_worker"]} | (set() if event["quiet"] else {event["id"]})
            if event["type"] in ("turn.started", "message.steered", "message.quieted", "message.dropped"):
                awaited.discard(event["message"])
            # Subagents and workers that outlast the turn are part of the task, and so are their results' turns.
            if self.status and not ((background or awaited) and self.status == "completed"):
                return
