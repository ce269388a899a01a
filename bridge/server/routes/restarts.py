"""Work that a restart cut off."""

from bridge.hub.hub import Hub
from bridge.model.requests import Accepted
from bridge.server.routing import Routes

routes = Routes()


@routes.route("POST", "/api/sessions/{session}/continue", status=202)
async def continue_session(hub: Hub, session: str) -> Accepted:
    """The turn that the session's `cut` tells of goes on, ahead of its queue. 409 if it has none."""
    return await hub.restarts.carry_on(session)
