"""Reading fields that may be missing or of the wrong shape."""

from typing import Any


def fields(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def count(value: object) -> int:
    return int(value) if isinstance(value, int | float) else 0
