"""What has been spent, and the limits on that."""

from bridge.hub.hub import Hub
from bridge.model.spending import Budget, DaySpending, Spending
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/spending")
async def get_day_spending(hub: Hub) -> DaySpending:
    """Of all sessions, since midnight on the hub's machine."""
    return hub.budgets.of_day()


@routes.route("PUT", "/api/spending")
async def set_day_budget(hub: Hub, body: Budget) -> DaySpending:
    """Sets the limit for today alone. Sessions that paused at the old one go on, if there is room now."""
    return hub.budgets.set_for_today(body)


@routes.route("GET", "/api/sessions/{session}/spending")
async def get_session_spending(hub: Hub, session: str) -> Spending:
    """With that of its workers, and of the sessions that it was moved from."""
    return hub.budgets.of_session(hub.session(session))
