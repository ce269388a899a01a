"""The host's packets that decide something: gate requests, tool inputs, the end of a turn, and usage.

Each schema lists the fields that bridge reads, and as `Any` those that could pass for a `Decisive` one. A field has a
default only if the host may leave it out.
"""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from bridge_adapters.common.schema import DECISIVE_PATH, DECISIVE_SERVER, DECISIVE_SWITCH, Decisive, Json, Schema

Name = Annotated[str, Field(min_length=1)]
Flag = bool | Literal["true", "false"] | None
"""The host also takes a boolean that the model has quoted."""


class ControlRequest(Schema):
    request_id: Name
    request: Json


# These are the gate's requests.


class GateRequest(Schema):
    subtype: Literal["hook_callback", "can_use_tool"]


class McpOrigin(Schema):
    name: Name
    source: Name | None = None
    """A packet that is only classified may lack this. The gate refuses a live one that does."""


class ToolUse(Schema):
    tool_name: Name
    tool_use_id: Name | None = None
    """A packet that is only classified may lack this. The gate refuses a live one that does."""
    agent_id: Annotated[str | None, Decisive(str, "agent.?id")] = None
    mcp_server: McpOrigin | None = None


class PermissionRequest(ToolUse):
    input: Json


class HookInput(ToolUse):
    tool_input: Json
    cwd: Name
    transcript_path: str | None = None


class HookRequest(Schema):
    input: HookInput


# These are the built-in tools' inputs. A schema must take all that the host takes. Otherwise the model could make a
# call `Unknown` on purpose, and so hide its path from the rules.


class ShellInput(Schema):
    command: str
    ws: None = None
    """`Monitor` can watch a socket instead, which is no shell command."""


class ReadInput(Schema):
    file_path: str


class LspInput(Schema):
    path: str = Field(alias="filePath")


class SearchInput(Schema):
    pattern: str
    path: Annotated[str | None, DECISIVE_PATH] = None
    glob: Any = None
    type: Any = None
    output_mode: Any = None


class WriteInput(Schema):
    file_path: str
    content: str


class EditInput(Schema):
    file_path: str
    old_string: str
    new_string: str
    replace_all: Annotated[Flag, DECISIVE_SWITCH] = None


class NotebookEditInput(Schema):
    notebook_path: str
    new_source: str
    cell_id: Annotated[str | None, Decisive(str, "cell.?id|^cell$")] = None
    edit_mode: Annotated[str | None, Decisive(str, looks_like=lambda mode: mode in ("insert", "delete"))] = None


class WebFetchInput(Schema):
    url: str


class RemoteTriggerInput(Schema):
    action: str


class AgentInput(Schema):
    subagent_type: Annotated[str | None, Decisive(str, "agent|type|kind")] = None
    isolation: Annotated[
        Literal["worktree", "remote"] | None, Decisive(object, "isolat|worktree|remote", ("worktree", "remote").count)
    ] = None
    description: Any = None
    prompt: Any = None
    name: Any = None


class CronCreateInput(Schema):
    durable: Annotated[Flag, DECISIVE_SWITCH] = None
    recurring: Any = None


class ListResourcesInput(Schema):
    server: Annotated[str | None, DECISIVE_SERVER] = None


class ReadResourceInput(Schema):
    server: str


class QuestionOption(Schema):
    label: str
    description: str = ""
    preview: str | None = None


class AskedQuestion(Schema):
    question: str
    header: str = ""
    options: list[QuestionOption] = Field(default_factory=list)
    multiple: Flag = Field(default=None, alias="multiSelect")


class QuestionsInput(Schema):
    questions: list[AskedQuestion] = Field(min_length=1)


# These are the end of a turn, and usage. They are read apart, so that a change in one does not lose the other.


class TurnResult(Schema):
    is_error: bool
    """`subtype` says "success" of a failed request too."""
    terminal_reason: Annotated[str | None, Decisive(str, "terminal", lambda why: why.startswith("aborted"))] = None
    result: str | None = None
    errors: list[str] = Field(default_factory=list)
    api_error_status: Annotated[int | None, Decisive(int, "(error|http).?status|status.?code")] = None
    user_message_uuids: list[str] = Field(default_factory=list)
    """A turn that the host started by itself has none."""


class ModelUsage(Schema):
    input_tokens: NonNegativeInt = Field(alias="inputTokens")
    cache_read_tokens: NonNegativeInt = Field(alias="cacheReadInputTokens")
    cache_creation_tokens: NonNegativeInt = Field(alias="cacheCreationInputTokens")
    output_tokens: NonNegativeInt = Field(alias="outputTokens")
    cost: NonNegativeFloat = Field(alias="costUSD")
    context_window: NonNegativeInt = Field(alias="contextWindow")


class TurnUsage(Schema):
    by_model: dict[str, ModelUsage] = Field(alias="model_usage_since_last_result")


class TokenCounts(Schema):
    """The totals so far of one request to the model. After its start, the API need only repeat the output."""

    input_tokens: NonNegativeInt | None = None
    cache_read_input_tokens: Annotated[NonNegativeInt | None, Decisive(int, "cache.*read|cached")] = None
    cache_creation_input_tokens: Annotated[NonNegativeInt | None, Decisive(int, "cache.*(creat|writ)")] = None
    output_tokens: NonNegativeInt


class FirstTokenCounts(TokenCounts):
    input_tokens: NonNegativeInt


class MessageUsage(Schema):
    id: str
    usage: FirstTokenCounts


class DeltaUsage(Schema):
    usage: TokenCounts


def is_set(flag: Flag) -> bool:
    return flag in (True, "true")
