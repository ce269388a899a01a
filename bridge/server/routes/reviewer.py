"""The reviewer of `auto` mode."""

from bridge.hub.hub import Hub
from bridge.model.events import ReviewerOverruled
from bridge.server.routing import Routes

routes = Routes()


@routes.route("POST", "/api/cards/{card}/overrule")
async def overrule(hub: Hub, card: str) -> ReviewerOverruled:
    """Tells the agent to send the denied call again, and lets it pass once. 409 unless the reviewer denied it."""
    return await hub.overrule(card)
