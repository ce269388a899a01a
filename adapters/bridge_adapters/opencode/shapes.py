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


def model_id(reference: object) -> str:
    """OpenCode's messages and agents say `modelID` where its sessions say `id`. Empty if it names no model."""
    named = fields(reference)
    model = text(named.get("modelID")) or text(named.get("id"))
    return model and f"{text(named.get('providerID'))}/{model}"


def provider_of(model: str) -> str:
    return model.partition("/")[0]
