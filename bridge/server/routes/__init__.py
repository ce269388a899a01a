"""The API's routes. An endpoint's docstring is its description in the OpenAPI document."""

from bridge.server.routes import changes, events, evidence, machine, rules, sessions

ROUTES = [route for module in (machine, sessions, events, changes, evidence, rules) for route in module.routes]
