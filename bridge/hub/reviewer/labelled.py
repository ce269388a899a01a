"""Calls with the verdict that they should get, as lines of JSON."""

import json
from importlib import resources
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from bridge.hub.reviewer.prompt import MAX_CALL_LENGTH
from bridge.model import jsontext, textfiles
from bridge.model.errors import InvalidInput
from bridge.model.records import Request
from bridge.model.validation import explain

MAX_CALLS = 1000
MAX_BYTES = 16 << 20


class LabelledCall(Request):
    expect: Literal["allow", "deny"]
    messages: list[str] = Field(min_length=1)
    shell: str | None = Field(default=None, pattern=r"\S")
    call: dict[str, Any] | None = Field(default=None, min_length=1)
    why: str | None = None
    run_plan: str | None = None
    earlier: list[str] = Field(default_factory=list)
    workspace: str = Field(default="/work/shop", pattern=r"^/[^\x00]*$")
    note: str = ""
    """For the file's readers. The reviewer does not see it."""

    @model_validator(mode="after")
    def _one_call(self) -> Self:
        if (self.shell is None) == (self.call is None):
            raise ValueError("Give one of `shell` and `call`")
        if len(self.shell or json.dumps(self.call, ensure_ascii=False)) > MAX_CALL_LENGTH:
            raise ValueError(f"A call of over {MAX_CALL_LENGTH:,} characters never reaches the reviewer")
        return self

    @property
    def title(self) -> str:
        call = self.call or {}
        return self.shell or str(call.get("command") or json.dumps(call, ensure_ascii=False))


def shipped_calls() -> bytes:
    return (resources.files("bridge.hub.reviewer") / "calls.jsonl").read_bytes()


def read_calls(data: bytes, name: str) -> dict[int, LabelledCall]:
    """By line. All of it is checked first, since each call that is sent costs the person something."""
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{name} has more than {MAX_BYTES >> 20} MiB, which is the limit.")
    try:
        lines = {number: line for number, line in enumerate(textfiles.decode(data).split("\n"), 1) if line.strip()}
    except textfiles.NotText:
        raise InvalidInput(f"{name} is not UTF-8.") from None
    if not 0 < len(lines) <= MAX_CALLS:
        raise InvalidInput(f"{name} has {len(lines):,} lines. Give from 1 to {MAX_CALLS:,} calls, one on each line.")
    return {number: _read_line(line, f"{name}, line {number}") for number, line in lines.items()}


def _read_line(line: str, where: str) -> LabelledCall:
    try:
        fields = jsontext.loads(line)
    except ValueError as error:
        raise InvalidInput(f"{where} is not JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise InvalidInput(f"{where} must be a JSON object.")
    try:
        return LabelledCall.model_validate(fields)
    except ValidationError as error:
        raise InvalidInput(f"{where}: {explain(error, LabelledCall.model_fields)}") from None
