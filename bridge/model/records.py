"""Bases of the models that cross the API or enter the log."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Something the hub says. Unknown fields are ignored, so an older reader opens a newer record."""

    # Schemas are built on first use, which keeps start-up short.
    model_config = ConfigDict(frozen=True, defer_build=True, json_schema_serialization_defaults_required=True)


class Request(BaseModel):
    """Something the hub is told. A mistyped field is an error, since ignoring `mdoe` would pick the wrong mode."""

    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid")
