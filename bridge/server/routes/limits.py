"""The hosts' usage limits, and paused sessions."""

from bridge.hub.hub import Hub
from bridge.model.sessions import Session
from bridge.model.usage_limits import LimitsReport
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/limits")
async def usage_limits(hub: Hub) -> LimitsReport:
    """Each host's usage windows and reset times, as it last gave them, and the limits that are reached."""
    return await hub.limits.report()


@routes.route("POST", "/api/limits/refresh")
async def refresh_usage_limits(hub: Hub) -> LimitsReport:
    """Starts each host and asks it for its windows. No model is called."""
    return await hub.limits.report(refresh=True)


@routes.route("POST", "/api/sessions/{session}/resume")
async def resume_session(hub: Hub, session: str) -> Session:
    """Has a paused session and its paused workers try now. They pause again if the limit still holds."""
    return hub.limits.resume(session)
