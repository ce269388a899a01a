"""Handing a session back to its host's own terminal."""

from bridge.hub.hub import Hub
from bridge.model.handback import HandBack, HandedBack
from bridge.server.routing import Routes

routes = Routes()


@routes.route("POST", "/api/sessions/{session}/handback")
async def hand_back(hub: Hub, session: str, body: HandBack) -> HandedBack:
    """Frees the conversation, and answers with the command that opens it in the host's terminal, with no gate."""
    return await hub.hand_back(session, body)
