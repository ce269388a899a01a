"""The API's routes. An endpoint's docstring is its description in the OpenAPI document."""

from bridge.server import rules_api
from bridge.server.routes import changes, events, evidence, machine, sessions

ROUTES = [route for module in (machine, sessions, events, changes, evidence, rules_api) for route in module.routes]
