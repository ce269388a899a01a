"""`bridge cards` and `bridge answer`."""

import json
import os
import sys
import time
from urllib.parse import quote

from bridge.cli.card_asker import CardAsker
from bridge.cli.card_dialog import CardDialog
from bridge.cli.client import Client, Json, connect, connect_here
from bridge.cli.everywhere import other_machines, tell_of_links
from bridge.cli.machine_choice import chosen_machine, qualified, split_name
from bridge.cli.racing import first_of
from bridge.cli.sessions import ago
from bridge.cli.signals import asked_to_end
from bridge.cli.tables import print_table
from bridge.cli.terminal import Terminal, one_line
from bridge.hub.gate.started import COMMAND_MARK
from bridge.model.errors import Conflict, InvalidInput, NotFound


async def list_cards(as_json: bool) -> int:
    async with connect_here() as client:
        own = [] if chosen_machine() else (await client.call("GET", "cards"))["cards"]
        machines = await other_machines(client)
    if as_json:
        elsewhere = [{name: each[name] for name in each if name != "sessions"} for each in machines]
        print(json.dumps({"cards": own, "machines": elsewhere}, indent=2))
        return 0
    rows = [_row(card, None) for card in own] + [_row(card, each) for each in machines for card in each["cards"]]
    if rows:
        print_table(("CARD", "KIND", "OPENED", "WHAT"), rows)
    else:
        print("No card is open." if all(each["state"] == "up" for each in machines) else "No open card is known.")
    tell_of_links(client, machines)
    return 0


def _row(card: Json, machine: Json | None) -> tuple[str, ...]:
    if asked := card["permission"]:
        what = asked["command"] or f"{asked['tool']} {asked['title']}"
    else:
        what = card["plan"]["text"] if card["plan"] else " ".join(each["text"] for each in card["questions"])
    kind = card["kind"] + (" (link down)" if machine and machine["state"] != "up" else "")
    name = qualified(one_line(card["id"], 40), machine["name"]) if machine else card["id"]
    return name, kind, ago(time.time() - card["opened_at"]), what


async def answer(name: str, typed: str) -> int:
    if COMMAND_MARK in os.environ:
        raise Conflict("An agent cannot answer a card. Ask the user to run this in their own terminal.")
    async with connect(or_private=False) as client:
        after = (await client.call("GET", "sessions"))["seq"]
        card = await _card_named(client, name)
        if not typed:
            return await _ask(client, card, after)
        if len(card["questions"]) > 1 and typed != "/skip":
            raise InvalidInput(f"It has several questions. Run `bridge answer {name}` on a terminal.")
        dialog = CardDialog(card, Terminal(sys.stderr))
        dialog.show(with_help=False)
        given = dialog.read(typed) or {}
        await client.call("POST", f"cards/{quote(card['id'], safe='')}", given)
    print("Answered." if card["questions"] else "Allowed." if given["answer"] == "allow" else "Denied.")
    return 0


async def _card_named(client: Client, name: str) -> Json:
    """Only its whole id will do. A session's next card may be another than the one that was listed."""
    cards: list[Json] = (await client.call("GET", "cards"))["cards"]
    if card := next((each for each in cards if each["id"] == split_name(name)[1]), None):
        return card
    raise NotFound(f"No card {name} is open. `bridge cards` lists those that are.")


async def _ask(client: Client, card: Json, after: int) -> int:
    asker, closed = CardAsker(client, terminal := Terminal(sys.stderr)), list[Json]()
    if not asker.attended:
        raise InvalidInput("There is no terminal to ask in. Add the answer, such as y or n.")
    asker.note({"type": "card.opened", "card": card["id"], "details": card})

    async def until_closed() -> None:
        async for event in client.events(after):
            if event["type"] in ("card.changed", "card.closed") and event["card"] == card["id"]:
                asker.note(event)
                if event["type"] == "card.closed":
                    closed.append(event)
                    return

    await first_of(until_closed(), asker.keep_asking(), asked_to_end().wait())
    terminal.line(f"The card is closed: {closed[0]['outcome']}." if closed else "The card stays open.")
    return 0 if closed else 1
