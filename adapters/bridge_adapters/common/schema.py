"""Reading a host's JSON.

Whatever decides something (a gate packet, a turn's end, usage) is parsed with a `Schema`, so that a field which the
host has changed is an error. The `as_` functions give an empty value instead, and are for fields that are only shown.
"""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from bridge.model.calls import Unknown
from bridge.model.errors import HostError, Problem

Json = dict[str, Any]

_MAX_FIELDS_NAMED = 3


class SchemaError(HostError):
    """A packet does not fit its schema. The text names the fields but not their values, which may be secrets."""

    def __init__(self, what: str, error: ValidationError) -> None:
        faults = [
            f"`{'.'.join(map(str, fault['loc']))}`: {fault['msg']}" if fault["loc"] else fault["msg"]
            for fault in error.errors()[:_MAX_FIELDS_NAMED]
        ]
        super().__init__(Problem.HOST_FAILED, f"bridge cannot read {what} ({'; '.join(faults)})")

    def unknown(self) -> Unknown:
        """The action of a call whose packet this is."""
        return Unknown(str(self))


class Schema(BaseModel):
    """Converts no value to another type, and ignores the fields that it does not list.

    A JSON array must be declared as a `list`. Validators are built on first use, which keeps `HOST` cheap to import.
    """

    model_config = ConfigDict(strict=True, extra="ignore", frozen=True, defer_build=True, protected_namespaces=())

    @classmethod
    def parse(cls, value: object, what: str) -> Self:
        """Raises `SchemaError`, in whose text `what` follows "bridge cannot read"."""
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            raise SchemaError(what, error) from None


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: object) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_texts(value: object) -> list[str]:
    return [item for item in as_list(value) if isinstance(item, str)]


def as_count(value: object) -> int:
    return value if isinstance(value, int) and value > 0 else 0
