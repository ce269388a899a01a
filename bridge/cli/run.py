"""`bridge run`: one turn."""

import asyncio
import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path

import orjson

from bridge.cli.card_dialog import CardDialog
from bridge.cli.caveats import show_caveats
from bridge.cli.client import Client, HubGone, Json, connect
from bridge.cli.racing import first_of
from bridge.cli.render import Renderer
from bridge.cli.signals import asked_to_end
from bridge.cli.terminal import Terminal
from bridge.cli.typed_lines import forget_typeahead, next_line
from bridge.model.errors import Conflict, InvalidInput


async def run(request: Json, prompt: str, images: Sequence[Path], as_json: bool) -> int:
    if not prompt.strip() and not images:
        raise InvalidInput("The prompt is empty.")
    ending = asked_to_end()
    attended = sys.stdin.isatty() and sys.stderr.isatty()
    async with connect() as client:
        created = await client.call("POST", "sessions", request)
        session = created["id"]
        turn = _Turn(client, session, as_json, attended)
        await show_caveats(client, created, turn.activity)

        async def stop_when_asked() -> None:
            await ending.wait()
            await client.call("POST", f"sessions/{session}/stop")
            await asyncio.Future()  # the turn's last events are still to be shown

        async def send() -> None:
            accepted = await client.send(session, prompt, images, unattended=not attended, may_raise_mode=False)
            if accepted["message"] is None:
                raise InvalidInput("The prompt holds a command but nothing for the agent. Add the task after it.")
            await stop_when_asked()

        try:
            await first_of(turn.follow(), send(), turn.answer_cards())
        finally:
            # With a hub as without, nothing of the run goes on unseen.
            with contextlib.suppress(HubGone):
                await client.call("POST", f"sessions/{session}/stop", {"release": True})
    return 0 if turn.status == "completed" else 1


class _Turn:
    def __init__(self, client: Client, session: str, as_json: bool, attended: bool) -> None:
        self._client = client
        self._session = session
        self._attended = attended
        self.activity = Terminal(sys.stderr)
        self._renderer = None if as_json else Renderer(Terminal(sys.stdout), self.activity, show_prompts=False)
        self._cards: asyncio.Queue[Json] = asyncio.Queue()
        self._closed: dict[str, asyncio.Event] = {}
        self.status: str | None = None

    async def follow(self) -> None:
        background = 0
        awaited: set[str] = set()
        async for event in self._client.events(self._session, after=0):
            if self._renderer:
                self._renderer.show(event)
            else:
                sys.stdout.buffer.write(orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE))
                sys.stdout.buffer.flush()
            if event["type"] == "card.opened" and self._attended:
                self._closed[event["card"]] = asyncio.Event()
                self._cards.put_nowait(event["details"])
            elif event["type"] == "card.closed" and self._attended:
                self._closed[event["card"]].set()
            elif event["type"] in ("turn.started", "turn.ended"):
                self.status = event.get("status")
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

    async def answer_cards(self) -> None:
        while True:
            card = await self._cards.get()
            if not self._closed[card["id"]].is_set():
                await first_of(self._ask(CardDialog(card, self.activity)), self._closed[card["id"]].wait())

    async def _ask(self, dialog: CardDialog) -> None:
        forget_typeahead()
        dialog.show()
        answer: Json | None = None
        while answer is None:
            self.activity.end_line()
            print(f"{dialog.label} > ", end="", file=sys.stderr, flush=True)
            typed = await next_line()
            try:
                answer = {"answer": "deny"} if typed is None else dialog.read(typed)
            except InvalidInput as error:
                self.activity.line(f"  {error}", fg="red")
        with contextlib.suppress(Conflict):  # it was settled elsewhere meanwhile
            await self._client.call("POST", f"cards/{dialog.id}", answer)
