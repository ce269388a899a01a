"""Pieces of SQL that the searches share."""

import orjson

HOST_OF_D = "(SELECT json_extract(body, '$.host') FROM events WHERE session = d.session ORDER BY seq LIMIT 1)"
"""The host of the session of the event that a query calls `d`."""


def in_json(text: str) -> str:
    """As it is spelled inside a stored event."""
    return orjson.dumps(text).decode()[1:-1]


def containing(text: str) -> str:
    """A pattern for `LIKE ? ESCAPE '!'`."""
    return "%" + text.replace("!", "!!").replace("%", "!%").replace("_", "!_") + "%"
