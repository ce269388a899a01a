"""The settings of routed sessions."""

from bridge.hub.hub import Hub
from bridge.hub.routing import settings
from bridge.model.routing import Pin, RoutingChange, RoutingSettings
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/routing")
async def routing_settings(hub: Hub) -> RoutingSettings:
    """When a route opens a card, and the pinned routes."""
    return settings.read_settings(hub.context.data)


@routes.route("PATCH", "/api/routing")
async def change_routing(hub: Hub, body: RoutingChange) -> RoutingSettings:
    """Holds from the next route on, in every session."""
    return settings.set_ask(hub.context.data, body.ask)


@routes.route("PUT", "/api/routing/pins/{name}")
async def pin_route(hub: Hub, name: str, body: Pin) -> RoutingSettings:
    """Sends every route of this task class to one place, whatever the model proposes."""
    return settings.set_pin(hub.context, name, body)


@routes.route("DELETE", "/api/routing/pins/{name}")
async def unpin_route(hub: Hub, name: str) -> RoutingSettings:
    """Leaves this task class to the model again."""
    return settings.remove_pin(hub.context.data, name)
