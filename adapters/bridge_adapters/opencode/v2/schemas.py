"""The fields that bridge decides by, in the gate plugin's packets and in OpenCode 2's events."""

from typing import Annotated, Literal

from pydantic import Field

from bridge_adapters.common.schema import Decisive, Json, Schema


class GatePacket(Schema):
    kind: Literal["setup", "hello", "bye", "context", "step", "mask", "call", "run"]
    directory: str


class ContextPacket(Schema):
    session: str = Field(alias="sessionID")
    purpose: Literal["context", "compaction", "generate"]


class ModelRequestPacket(Schema):
    session: str = Field(alias="sessionID")
    model: str


class CallReference(Schema):
    session: str = Field(alias="sessionID")
    message: str = Field(alias="messageID")
    id: str


class ToolOrigin(Schema):
    native: bool
    namespace: str | None = None


class ToolCallPacket(CallReference):
    tool: str
    agent: str
    input: Json
    origin: ToolOrigin | None = None
    """None if OpenCode has no tool of that name."""


class ExecutionError(Schema):
    type: str
    message: str
    status: Annotated[int | None, Decisive(int, "status")] = None


class FailedExecution(Schema):
    error: ExecutionError


class ScheduledRetry(FailedExecution):
    at: float = Field(ge=0, lt=1e14)
    """In milliseconds since 1970."""


def call_key(message: str, call: str) -> str:
    """Some providers use the same call ids in each message."""
    return f"{message}_{call}"
