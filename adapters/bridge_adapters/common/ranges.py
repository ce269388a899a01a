"""The range of a file tool that takes `offset` and `limit`, in lines counted from 1."""

from collections.abc import Mapping
from typing import Any


def first_lines(arguments: Mapping[str, Any]) -> int | None:
    """As `Read.first_lines` has it."""
    offset, limit = arguments.get("offset"), arguments.get("limit")
    if offset not in (None, 0, 1):
        return 0
    return None if limit is None else limit if isinstance(limit, int) else 0
