"""The API's routes. An endpoint's docstring is its description in the OpenAPI document."""

from bridge.server.routes import (
    changes,
    chat,
    commands,
    events,
    evidence,
    files,
    fork,
    handback,
    keys,
    library,
    machine,
    mcp_servers,
    messages,
    playbooks,
    previews,
    processes,
    pulls,
    rewind,
    rules,
    sessions,
    trust,
    upkeep,
    workers,
)

_MODULES = (
    *(machine, sessions, messages, files, commands, rewind, fork, handback, events, changes, pulls, keys, workers),
    *(evidence, rules, trust, playbooks, chat, upkeep, library, mcp_servers),
    previews,
    processes,
)
ROUTES = [route for module in _MODULES for route in module.routes]
