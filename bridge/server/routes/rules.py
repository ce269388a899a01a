"""The routes of the standing rules."""

from bridge.hub.hub import Hub
from bridge.model.rules import RuleList
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/rules")
async def list_rules(hub: Hub) -> RuleList:
    """The standing rules of all projects."""
    return hub.around.rules.listing()


@routes.route("DELETE", "/api/rules/{rule}")
async def remove_rule(hub: Hub, rule: str) -> RuleList:
    """Answers with the rules that are left. 409 while the file is broken."""
    hub.around.rules.remove(rule)
    return hub.around.rules.listing()
