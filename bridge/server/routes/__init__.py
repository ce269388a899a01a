"""The API's routes. An endpoint's docstring is its description in the OpenAPI document."""

import importlib

from bridge.server.routing import ApiRoute, Routes

MODULES = (
    "sessions",
    "machine",
    "events",
    "style",
    "notifications",
    "limits",
    "spending",
    "schedules",
    "messages",
    "files",
    "commands",
    "rewind",
    "fork",
    "handback",
    "changes",
    "branches",
    "pulls",
    "keys",
    "workers",
    "checks",
    "peers",
    "reviewer",
    "evidence",
    "rules",
    "trust",
    "playbooks",
    "chat",
    "upkeep",
    "library",
    "mcp_servers",
    "restarts",
    "routing",
    "previews",
    "processes",
    "memories",
    "machines",
)
"""A request loads these in order until one has its route, so those that the panel opens with come first."""


def routes_of(module: str) -> Routes:
    routes: Routes = importlib.import_module(f"{__name__}.{module}").routes
    return routes


def all_routes() -> list[ApiRoute]:
    """Leaves out the one that passes any of the others on to another machine."""
    return [route for module in MODULES for route in routes_of(module) if route.method != "*"]
