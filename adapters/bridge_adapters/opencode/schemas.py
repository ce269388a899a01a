"""The fields that bridge decides by, in the gate plugin's packets and in OpenCode's asks, turn endings and usage.

Streaming deltas have no schema: they are only shown, and a turn can have thousands.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from bridge_adapters.common.schema import DECISIVE_PATH, DECISIVE_SERVER, DECISIVE_SWITCH, Decisive, Json, Schema


class _CamelCase(Schema):
    """OpenCode spells its fields as in `filePath` and `sessionID`."""

    model_config = ConfigDict(alias_generator=lambda name: to_camel(name).replace("Id", "ID"))


# The gate plugin posts these packets.


class PluginPacket(_CamelCase):
    kind: Literal["tools", "hello", "session", "step", "call", "run", "mask", "system", "compaction"]
    directory: str


class Hello(_CamelCase):
    """The plugin has loaded, and reports these parts of the merged config."""

    displaced: bool
    providers: list[str]
    agent: str | None = None
    model: str | None = None
    small: str | None = None


class SessionPacket(_CamelCase):
    session_id: str


class StepPacket(SessionPacket):
    model: str


class RunPacket(SessionPacket):
    call_id: str


class CallPacket(RunPacket):
    tool: str
    args: Json


class StandaloneCall(_CamelCase):
    """A call that is checked with no session at hand, so the packet itself has to name the MCP servers."""

    tool: str
    args: Json
    call_id: str = ""
    servers: list[str] = Field(default_factory=list)


# These are the built-in tools' inputs. Models often send null for an argument that they mean to leave out.


class BashInput(_CamelCase):
    command: str
    workdir: Annotated[str | None, DECISIVE_PATH] = None
    description: Any = None
    timeout: Any = None


class FileInput(_CamelCase):
    file_path: str


class OpenCodeWriteInput(FileInput):
    content: str


class OpenCodeEditInput(FileInput):
    old_string: str
    new_string: str
    replace_all: Annotated[bool | None, DECISIVE_SWITCH] = None


class PatchInput(_CamelCase):
    patch_text: str


class GrepInput(_CamelCase):
    path: Annotated[str | None, DECISIVE_PATH] = None
    pattern: Any = None
    include: Any = None


class GlobInput(GrepInput):
    pattern: str


class FetchInput(_CamelCase):
    url: str


class OpenCodeListResourcesInput(_CamelCase):
    server: Annotated[str | None, DECISIVE_SERVER] = None


class OpenCodeReadResourceInput(_CamelCase):
    server: str
    uri: str


class OpenCodeQuestionOption(_CamelCase):
    label: str
    description: str = ""


class QuestionItem(_CamelCase):
    question: str
    options: list[OpenCodeQuestionOption]
    header: str = ""
    multiple: bool | None = None
    custom: bool | None = None


class QuestionInput(_CamelCase):
    questions: list[QuestionItem]


# OpenCode's own asks come as `permission.asked` and `question.asked` events.


class AskingCall(_CamelCase):
    call_id: str


class AskOrigin(SessionPacket):
    id: str
    tool: AskingCall | None = None


class NamedPermission(_CamelCase):
    permission: str


class PermissionAsk(NamedPermission):
    patterns: list[str]
    metadata: Json


class RepeatedCall(_CamelCase):
    tool: str
    input: Json


class OutsideCommand(_CamelCase):
    command: str
    directories: list[str]


class FileMetadata(_CamelCase):
    filepath: str = Field(min_length=1)
    diff: str = ""


class PatchedFile(_CamelCase):
    file_path: str = Field(min_length=1)
    type: Literal["add", "update", "move", "delete"]
    patch: str
    move_path: str | None = None

    @model_validator(mode="after")
    def _move_has_target(self) -> Self:
        if self.type == "move" and not self.move_path:
            raise ValueError("a move needs `movePath`")
        return self


class PatchMetadata(_CamelCase):
    files: list[PatchedFile] = Field(min_length=1)


# These tell how a turn goes and ends, and what it used.


class Status(_CamelCase):
    type: Literal["busy", "idle", "retry"]


class Retry(_CamelCase):
    message: str
    next: float = Field(ge=0, lt=1e14)
    """The time of the next attempt, in milliseconds since 1970."""


class ErrorData(_CamelCase):
    status_code: Annotated[int | None, Decisive(int, "status")] = None


class OpenCodeTurnError(_CamelCase):
    name: str
    data: ErrorData


def _is_error(value: object) -> bool:
    return isinstance(value, dict) and value.keys() >= {"name", "data"}


class MessageInfo(_CamelCase):
    id: str
    role: Literal["user", "assistant"]
    parent_id: str = ""
    error: Annotated[Json | None, Decisive(object, "error|fail", _is_error)] = None

    @model_validator(mode="after")
    def _answer_has_parent(self) -> Self:
        if self.role == "assistant" and not self.parent_id:
            raise ValueError("an assistant's message needs `parentID`")
        return self


class StoredMessage(_CamelCase):
    """OpenCode answers a prompt with the turn's last message, which is the user's own if the model was never asked."""

    info: MessageInfo


class CacheTokens(_CamelCase):
    read: int
    write: int


class Tokens(_CamelCase):
    input: int
    output: int
    reasoning: int
    cache: CacheTokens


class StepFinish(_CamelCase):
    cost: float
    tokens: Tokens
