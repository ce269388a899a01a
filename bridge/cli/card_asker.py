"""Putting cards to the person one at a time, in a command that has no prompt of its own."""

import asyncio
import contextlib
import sys

from bridge.cli.card_dialog import CardDialog
from bridge.cli.client import Client, Json
from bridge.cli.racing import first_of
from bridge.cli.terminal import Terminal
from bridge.cli.typed_lines import forget_typeahead, next_line
from bridge.model.errors import Conflict, InvalidInput


class CardAsker:
    def __init__(self, client: Client, terminal: Terminal) -> None:
        self.attended = sys.stdin.isatty() and sys.stderr.isatty()
        self._client = client
        self._terminal = terminal
        self._cards: asyncio.Queue[Json] = asyncio.Queue()
        self._closed: dict[str, asyncio.Event] = {}

    def note(self, event: Json) -> None:
        if event["type"] == "card.opened" and self.attended:
            self._closed[event["card"]] = asyncio.Event()
            self._cards.put_nowait(event["details"])
        elif event["type"] == "card.closed" and event["card"] in self._closed:
            self._closed[event["card"]].set()

    async def keep_asking(self) -> None:
        while True:
            card = await self._cards.get()
            if not self._closed[card["id"]].is_set():
                await first_of(self._ask(CardDialog(card, self._terminal)), self._closed[card["id"]].wait())

    async def _ask(self, dialog: CardDialog) -> None:
        forget_typeahead()
        dialog.show()
        while True:
            self._terminal.end_line()
            print(f"{dialog.label} > ", end="", file=sys.stderr, flush=True)
            typed = await next_line()
            try:
                if answer := {"answer": "deny"} if typed is None else dialog.read(typed):
                    with contextlib.suppress(Conflict):  # it was settled elsewhere meanwhile
                        await self._client.call("POST", f"cards/{dialog.id}", answer)
                    return
            except InvalidInput as error:
                self._terminal.line(f"  {error}", fg="red")
