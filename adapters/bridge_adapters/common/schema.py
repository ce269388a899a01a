"""Reading a host's JSON.

Whatever decides something (a gate packet, a turn's end, usage) is parsed with a `Schema`, so that a field which the
host has changed is an error. The `as_` functions give an empty value instead, and are for fields that are only shown.
"""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from bridge.model.calls import Forbidden, Unknown
from bridge.model.errors import HostError, Problem

Json = dict[str, Any]

_MAX_FIELDS_NAMED = 3
_MAX_NAME_CHARACTERS = 60
_RENAMED = "renamed"


class SchemaError(HostError):
    """A packet does not fit its schema. The text names the fields but not their values, which may be secrets."""

    def __init__(self, what: str, error: ValidationError) -> None:
        faults = [
            f"`{'.'.join(map(str, fault['loc']))}`: {fault['msg']}" if fault["loc"] else fault["msg"]
            for fault in error.errors()[:_MAX_FIELDS_NAMED]
        ]
        super().__init__(Problem.HOST_FAILED, f"bridge cannot read {what} ({'; '.join(faults)})")
        self._renamed = any(fault["type"] == _RENAMED for fault in error.errors())

    def unknown(self) -> Unknown:
        """The action of a call whose packet this is."""
        return Unknown(str(self))

    def of_tool_input(self) -> Unknown | Forbidden:
        """A call with a field that the model made up still runs, so `Unknown` would hide it from the rules."""
        return Forbidden(f"{self}; send the call again without the unknown field") if self._renamed else self.unknown()


@dataclass(frozen=True, slots=True)
class Decisive:
    """Annotates an optional field whose absence changes a decision or a figure.

    While it is absent, an unlisted field that could be it under a new name is an error. That takes a value of type
    `kind` that is not empty, and either a name that matches `names` or a value that `looks_like` accepts. All other
    new fields pass, so that a newer host keeps working.
    """

    kind: type
    names: str = ""
    looks_like: Callable[[Any], object] | None = None

    def could_be(self, name: str, value: object) -> bool:
        if not (value and isinstance(value, self.kind)):
            return False
        named = self.names and re.search(self.names, name, re.IGNORECASE)
        return bool(named or (self.looks_like and self.looks_like(value)))


# These are for a tool's input, whose schema must then list the tool's other fields of the same type.
DECISIVE_PATH = Decisive(str, "path|dir|folder|cwd", re.compile(r"[/~.].*|\S+", re.DOTALL).fullmatch)
DECISIVE_SWITCH = Decisive(bool, looks_like=bool)
DECISIVE_SERVER = Decisive(str, "server")


class Schema(BaseModel):
    """Converts no value to another type, and ignores the fields that it does not list.

    A JSON array must be declared as a `list`. Validators are built on first use, which keeps `HOST` cheap to import.
    """

    model_config = ConfigDict(strict=True, extra="ignore", frozen=True, defer_build=True, protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _check_for_renames(cls, packet: object) -> object:
        listed, decisive = _fields_of(cls)
        for missing, mark in decisive.items():
            if not isinstance(packet, dict) or packet.get(missing) is not None:
                continue
            for name, value in packet.items():
                if name not in listed and mark.could_be(name, value):
                    names = {"missing": missing, "name": name[:_MAX_NAME_CHARACTERS]}
                    raise PydanticCustomError(
                        _RENAMED, "`{missing}` is missing, and the unknown `{name}` may be it", names
                    )
        return packet

    @classmethod
    def parse(cls, value: object, what: str) -> Self:
        """Raises `SchemaError`, in whose text `what` follows "bridge cannot read"."""
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            raise SchemaError(what, error) from None


@functools.cache
def _fields_of(schema: type[Schema]) -> tuple[frozenset[str], dict[str, Decisive]]:
    """Gives all the fields and the decisive ones, as the host spells them."""
    fields = {field.alias or name: field for name, field in schema.model_fields.items()}
    marks = {name: mark for name, field in fields.items() for mark in field.metadata if isinstance(mark, Decisive)}
    return frozenset(fields), marks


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


def as_amount(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 2**53 else None
