"""Translating the host's frames into events."""

from collections.abc import Iterator
from typing import Any

from bridge.model.errors import Problem, problem_of_status
from bridge.model.events import (
    HostEvent,
    Message,
    Notice,
    Reasoning,
    ReasoningDelta,
    TextDelta,
    Todo,
    Todos,
    ToolFinished,
    ToolStarted,
    TurnEnded,
    Usage,
)
from bridge_adapters.claude.compaction import compacted
from bridge_adapters.claude.limits import RateLimits
from bridge_adapters.claude.notices import Notices
from bridge_adapters.claude.schemas import TurnResult
from bridge_adapters.claude.usage import UsageMeter
from bridge_adapters.common.schema import Json, SchemaError, as_object, as_objects, as_text

_PROBLEMS = {"authentication_failed": Problem.LOGGED_OUT, "rate_limit": Problem.RATE_LIMITED}
_TITLE_FIELDS = ("command", "file_path", "notebook_path", "url", "description")


class Output:
    """Holds the little that one frame needs to know of those before it."""

    def __init__(self) -> None:
        self._streaming = ""
        self._streamed: dict[str, str] = {}
        self._calls: dict[str, ToolStarted] = {}
        self._meter = UsageMeter()
        self._usage_unreadable = False
        self._api_error = ""
        self._limits = RateLimits()
        self.notices = Notices()

    def events(self, frame: Json) -> Iterator[HostEvent]:
        """A call's `ToolStarted` comes with its end: the gate has announced every call that reached it."""
        yield from self.notices.of(frame)
        agent = as_text(frame.get("parent_tool_use_id")) or None
        message = as_object(frame.get("message"))
        match frame.get("type"):
            case "stream_event" if agent is None:
                yield from self._stream(as_object(frame.get("event")))
            case "assistant" if frame.get("error"):
                # These are the host's own words, which the result repeats.
                if agent is None:
                    self._api_error = as_text(frame["error"])
            case "assistant":
                if agent:
                    yield from self._usage(self._meter.subagent_message(message))
                for index, block in enumerate(as_objects(message.get("content"))):
                    yield from self._block(block, f"{frame.get('uuid') or message.get('id')}:{index}", agent)
            case "user":
                for block in as_objects(message.get("content")):
                    if block.get("type") == "tool_result":
                        yield from self._result(block, agent)
            case "system" if frame.get("subtype") == "compact_boundary" and agent is None:
                self._meter.forget_context()
                yield compacted(frame)
            case "rate_limit_event":
                yield from self._limits.read(as_object(frame.get("rate_limit_info")))
            case "result":
                yield from self._usage(self._meter.result(frame))

    def ending(self, result: Json) -> TurnEnded:
        api_error, self._api_error = self._api_error, ""
        self._streamed.clear()
        return self._limits.explain(ending(result, api_error))

    def _stream(self, event: Json) -> Iterator[HostEvent]:
        match event:
            case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": str(text)}} if text:
                yield TextDelta(message=self._streamed_id("text", event), text=text)
            case {"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": str(text)}} if text:
                yield ReasoningDelta(message=self._streamed_id("thinking", event), text=text)
            case {"type": "message_start"}:
                self._streaming = as_text(as_object(event.get("message")).get("id"))
                self._streamed.clear()
                yield from self._usage(self._meter.message_start(event.get("message")))
            case {"type": "message_delta"}:
                yield from self._usage(self._meter.message_delta(event))

    def _usage(self, counted: Iterator[Usage]) -> Iterator[HostEvent]:
        """Usage that cannot be read does not fail the turn, but the person is warned once."""
        try:
            yield from counted
        except SchemaError as error:
            if not self._usage_unreadable:
                self._usage_unreadable = True
                yield Notice(level="warning", text=f"{error}. Totals and spending limits may miss some of it.")

    def _streamed_id(self, kind: str, event: Json) -> str:
        key = self._streamed[kind] = f"{self._streaming}:{event.get('index')}"
        return key

    def _block(self, block: Json, key: str, agent: str | None) -> Iterator[HostEvent]:
        # Each block comes whole, in a frame of its own, before the next one streams.
        if agent is None:
            key = self._streamed.pop(as_text(block.get("type")), key)
        match block:
            case {"type": "text", "text": str(text)} if text:
                yield Message(id=key, role="assistant", text=text, agent=agent)
            case {"type": "thinking", "thinking": str(text)} if text:
                yield Reasoning(id=key, text=text, agent=agent)
            case {"type": "tool_use", "id": str(call), "name": str(tool)}:
                arguments = as_object(block.get("input"))
                title = next(filter(None, (as_text(arguments.get(name)) for name in _TITLE_FIELDS)), tool)
                self._calls[call] = ToolStarted(call=call, tool=tool, title=title, input=arguments, agent=agent)

    def _result(self, block: Json, agent: str | None) -> Iterator[HostEvent]:
        call, ok = as_text(block.get("tool_use_id")), not block.get("is_error")
        if not call:
            return
        started = self._calls.pop(call, None)
        if started:
            yield started
        tool = started.tool if started else ""
        yield ToolFinished(call=call, tool=tool, ok=ok, output=result_text(block.get("content")), agent=agent)
        if ok and started and tool == "TodoWrite":
            yield Todos(todos=todos(started.input), agent=agent)


def result_text(content: object) -> str:
    blocks = [as_text(block.get("text")) or f"[{block.get('type')}]" for block in as_objects(content)]
    text = as_text(content) or "\n".join(blocks)
    if text.startswith("<tool_use_error>"):
        return text.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    return text


def todos(arguments: Json) -> tuple[Todo, ...]:
    def status(item: Json) -> Any:
        return item["status"] if item.get("status") in ("in_progress", "completed") else "pending"

    return tuple(
        Todo(text=as_text(item.get("content")), status=status(item)) for item in as_objects(arguments.get("todos"))
    )


def ending(frame: Json, api_error: str = "") -> TurnEnded:
    """A result that cannot be read still ends the turn, as a failure that names the field."""
    try:
        result = TurnResult.parse(frame, "the end of Claude Code's turn")
    except SchemaError as error:
        return TurnEnded(status="failed", error=str(error), problem=error.problem)
    if (result.terminal_reason or "").startswith("aborted"):
        return TurnEnded(status="stopped")
    if not result.is_error:
        return TurnEnded(status="completed")
    words = result.result or "\n".join(result.errors) or "The turn failed."
    if result.api_error_status:
        problem = problem_of_status(result.api_error_status)
    elif api_error or result.terminal_reason == "api_error":
        problem = _PROBLEMS.get(api_error, Problem.MODEL_ERROR)
    else:
        problem = Problem.HOST_FAILED
    return TurnEnded(status="failed", error=words, problem=problem)
