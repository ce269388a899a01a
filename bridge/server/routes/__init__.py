"""The API's routes. An endpoint's docstring is its description in the OpenAPI document."""

import importlib

from bridge.server.routing import ApiRoute, Routes

MODULES = (
    "sessions",
    "machine",
    "events",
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
    "style",
    "playbooks",
    "chat",
    "upkeep",
    "library",
    "mcp_servers",
    "limits",
    "notifications",
    "restarts",
    "routing",
    "previews",
    "processes",
    "spending",
    "schedules",
    "memories",
)
"""A request loads these in order until one has its route, so those that every client needs come first."""


def routes_of(module: str) -> Routes:
    routes: Routes = importlib.import_module(f"{__name__}.{module}").routes
    return routes


def all_routes() -> list[ApiRoute]:
    return [route for module in MODULES for route in routes_of(module)]
