"""Reading fields of a packet that may not have the shape it should."""

from typing import Any

Json = dict[str, Any]


def obj(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def texts(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def count(value: object) -> int:
    return value if isinstance(value, int) and value > 0 else 0
