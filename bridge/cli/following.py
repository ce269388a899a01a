"""Following a session together with the cards of the workers below it."""

from collections.abc import AsyncIterator

from bridge.cli.client import Client, Json
from bridge.model.errors import NotFound


async def with_workers(client: Client, session: str, after: int) -> AsyncIterator[Json]:
    """The session's events after `after`. Of its workers' events, only the cards and the pauses."""
    listed = await client.call("GET", "sessions")
    family = {session}
    for each in listed["sessions"]:  # The oldest is first, so a parent comes before its workers.
        if each["parent"] in family:
            family.add(each["id"])
    for event in await client.history(session, after):
        after = event["seq"]
        yield event
    for each in listed["sessions"]:
        if each["pause"] and each["id"] in family - {session}:
            yield {"type": "paused", "session": each["id"], "pause": each["pause"]}
    shown = set()
    for card in (await client.call("GET", "cards"))["cards"]:
        if card["session"] in family - {session}:
            shown.add(card["id"])
            opened = {"type": "card.opened", "card": card["id"], "details": card}
            yield opened | {name: card[name] for name in ("session", "call", "kind")}
    async for event in client.events(listed["seq"]):
        if event["type"] == "session.created" and event["parent"] in family:
            family.add(event["session"])
        if event["session"] == session:
            wanted = event.get("seq", after + 1) > after
        elif event["session"] in family and event["type"] == "card.opened":
            wanted = event["card"] not in shown
            shown.add(event["card"])
        elif event["type"] == "paused":
            wanted = event["session"] in family
        else:
            wanted = event["type"] in ("card.changed", "card.closed") and event["card"] in shown
        if wanted and event["type"] == "session.deleted":
            raise NotFound(f"Session {session} was deleted.")
        if wanted:
            yield event
