"""Masking inside a tool's result or one of the hub's records, whose shape must stay as it is."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

from bridge.hub.keys.known import KnownKeys
from bridge.hub.keys.mask import Mask
from bridge.hub.keys.spellings import as_bytes

Model = TypeVar("Model", bound=BaseModel)

_WORDING = frozenset(
    (
        *("text", "title", "input", "output", "diff", "hunks", "command", "reason", "error", "caption", "subject"),
        *("plan", "edited", "answers", "label", "description", "header", "default", "always", "task", "summary"),
        *("what", "fallback", "note", "notes", "prompt", "context"),
    )
)
"""The fields that hold free text. The others, such as ids and folders, must go on meaning what they do."""
_PICTURES = ("base64", "data", "blob")


def masked_json(value: Any, mask: Mask) -> Any:
    """Returns the same object if there is nothing to hide."""
    if isinstance(value, str):
        return mask.text(value)
    if isinstance(value, Mapping):
        is_picture = value.get("type") in ("image", "audio", "base64") or "base64" in value
        items = {
            name: each if name == "type" or (is_picture and name in _PICTURES) else masked_json(each, mask)
            for name, each in value.items()
        }
        return value if all(items[name] is each for name, each in value.items()) else items
    if isinstance(value, list | tuple):
        parts = [masked_json(each, mask) for each in value]
        return value if all(new is old for new, old in zip(parts, value, strict=True)) else type(value)(parts)
    return value


def masked_record(record: Model, mask: Mask) -> Model:
    if not mask:
        return record
    changes: dict[str, Any] = {}
    for name, value in record:
        if isinstance(value, BaseModel):
            changes[name] = masked_record(value, mask)
        elif isinstance(value, tuple) and value and isinstance(value[0], BaseModel):
            changes[name] = tuple(masked_record(each, mask) for each in value)
        elif name in _WORDING or (name == "message" and hasattr(record, "card")):  # Elsewhere it is a message's id.
            changes[name] = masked_json(value, mask)
    return record.model_copy(update=changes)


class LogMask:
    """The journal's. It goes by the last search, which the gate makes before each call and after its output."""

    def __init__(self, known: KnownKeys) -> None:
        self._known = known

    def record(self, record: Model) -> Model:
        return masked_record(record, self._known.masks.for_log)

    def piece(self, text: str) -> tuple[str, str]:
        if not (mask := self._known.masks.for_log):
            return text, ""
        cut = mask.settled(data := as_bytes(text))
        return mask.apply(data[:cut]).decode(errors="replace"), data[cut:].decode(errors="replace")
