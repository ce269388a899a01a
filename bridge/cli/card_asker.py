"""Putting cards to the person one at a time, in a command that has no prompt of its own."""

import asyncio
import contextlib
import sys

from bridge.cli.card_dialog import CardDialog
from bridge.cli.client import LINK_FAULTS, Client, Json
from bridge.cli.racing import first_of
from bridge.cli.terminal import Terminal
from bridge.model.errors import BridgeError, Conflict, InvalidInput


class CardAsker:
    def __init__(self, client: Client, terminal: Terminal) -> None:
        self.attended = sys.stdin.isatty() and sys.stderr.isatty()
        self._client = client
        self._terminal = terminal
        self._cards: asyncio.Queue[tuple[Json, asyncio.Event]] = asyncio.Queue()
        self._outdated: dict[str, asyncio.Event] = {}
        """By open card. Each is set when its card closes or changes."""

    def note(self, event: Json) -> None:
        if not event["type"].startswith("card."):
            return
        if outdated := self._outdated.pop(event["card"], None):
            outdated.set()
        if self.attended and (event["type"] == "card.opened" or (outdated and event["type"] == "card.changed")):
            self._outdated[event["card"]] = asyncio.Event()
            self._cards.put_nowait((event["details"], self._outdated[event["card"]]))

    async def keep_asking(self) -> None:
        while True:
            card, outdated = await self._cards.get()
            if not outdated.is_set():
                # What else happens waits, so that the card stays in view.
                with self._terminal.held() as terminal:
                    await first_of(self._ask(CardDialog(card, terminal), terminal), outdated.wait())

    async def _ask(self, dialog: CardDialog, terminal: Terminal) -> None:
        from bridge.cli.card_prompt import card_prompt  # Most runs ask nothing, and need not load prompt_toolkit.

        with card_prompt(dialog) as next_line:
            dialog.show()
            while True:
                typed = await next_line()
                terminal.line(f"{dialog.label} > {typed or ''}")
                try:
                    if answer := {"answer": "deny"} if typed is None else dialog.read(typed):
                        with contextlib.suppress(Conflict):  # It was settled elsewhere meanwhile.
                            await self._client.call("POST", f"cards/{dialog.id}", answer)
                        return
                except BridgeError as error:
                    # While a link is down the card stays, and the person answers anew when it is back.
                    if not isinstance(error, InvalidInput) and error.code not in LINK_FAULTS:
                        raise
                    terminal.line(f"  {error}", fg="red")
