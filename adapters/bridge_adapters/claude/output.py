"""Translating the host's frames into events."""

from collections.abc import Iterator
from typing import Any

from bridge.model.errors import Problem, problem_of_status
from bridge.model.events import (
    HostEvent,
    Message,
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
from bridge_adapters.claude.notices import Notices
from bridge_adapters.claude.shapes import Json, as_count, as_object, as_objects, as_text, as_texts

_PROBLEMS = {"authentication_failed": Problem.LOGGED_OUT, "rate_limit": Problem.RATE_LIMITED}
_TITLE_FIELDS = ("command", "file_path", "notebook_path", "url", "description")
_COUNTS = ("input_tokens", "cached_tokens", "output_tokens")
_CONTEXT_FIELDS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")


class Output:
    """Holds the little that one frame needs to know of those before it."""

    def __init__(self) -> None:
        self._streaming = ""
        self._streamed: dict[str, str] = {}
        self._calls: dict[str, ToolStarted] = {}
        self._model = ""
        self._context = 0
        self._requests: dict[str, dict[str, int]] = {}
        """By the id of the model's message, the tokens that have been reported for it."""
        self._told = Usage()
        self._api_error = ""
        self._notices = Notices()

    def events(self, frame: Json) -> Iterator[HostEvent]:
        """A call's `ToolStarted` comes with its end: the gate has announced every call that reached it."""
        yield from self._notices.of(frame)
        agent = as_text(frame.get("parent_tool_use_id")) or None
        message = as_object(frame.get("message"))
        match frame.get("type"):
            case "stream_event" if agent is None:
                yield from self._stream(as_object(frame.get("event")))
            case "assistant" if frame.get("error"):
                # The host's own words, which the result repeats.
                if agent is None:
                    self._api_error = as_text(frame["error"])
            case "assistant":
                if agent:  # a subagent has no stream
                    yield from self._usage_so_far(as_text(message.get("id")), as_object(message.get("usage")))
                for index, block in enumerate(as_objects(message.get("content"))):
                    yield from self._block(block, f"{frame.get('uuid') or message.get('id')}:{index}", agent)
            case "user":
                for block in as_objects(message.get("content")):
                    if block.get("type") == "tool_result":
                        yield from self._result(block, agent)
            case "result":
                told, self._told = self._told, Usage()
                self._requests.clear()
                if used := usage(frame, self._model, self._context):
                    yield used.model_copy(update={n: max(getattr(used, n) - getattr(told, n), 0) for n in _COUNTS})

    def ending(self, result: Json) -> TurnEnded:
        api_error, self._api_error = self._api_error, ""
        self._streamed.clear()
        return ending(result, api_error)

    def _stream(self, event: Json) -> Iterator[HostEvent]:
        match event:
            case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": str(text)}} if text:
                yield TextDelta(message=self._streamed_id("text", event), text=text)
            case {"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": str(text)}} if text:
                yield ReasoningDelta(message=self._streamed_id("thinking", event), text=text)
            case {"type": "message_start", "message": dict(message)}:
                self._streaming, self._model = as_text(message.get("id")), as_text(message.get("model"))
                self._streamed.clear()
                self._context = _context_size(message)
                yield from self._usage_so_far(self._streaming, as_object(message.get("usage")))
            case {"type": "message_delta", "usage": dict(counts)}:
                self._context = max(self._context, _context_size(event))
                yield from self._usage_so_far(self._streaming, counts)

    def _usage_so_far(self, request: str, counts: Json) -> Iterator[Usage]:
        """The host gives totals and a price only when a turn ends: too late for a spending limit, or after a crash."""
        told, more = self._requests.setdefault(request, {}), {}
        for name in _CONTEXT_FIELDS:
            more[name] = max(as_count(counts.get(name)) - told.get(name, 0), 0)
            told[name] = told.get(name, 0) + more[name]
        if not any(more.values()):
            return
        used = Usage(
            input_tokens=sum(more.values()) - more["output_tokens"],
            cached_tokens=more["cache_read_input_tokens"],
            output_tokens=more["output_tokens"],
            price_follows=True,
            context_tokens=self._context or None,
            model=self._model or None,
        )
        self._told = self._told.model_copy(update={n: getattr(self._told, n) + getattr(used, n) for n in _COUNTS})
        yield used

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


def _context_size(message: Json) -> int:
    return sum(as_count(as_object(message.get("usage")).get(name)) for name in _CONTEXT_FIELDS)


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


def usage(result: Json, model: str, context: int) -> Usage | None:
    by_model = {name: as_object(used) for name, used in as_object(result.get("model_usage_since_last_result")).items()}
    if not by_model:
        return None

    def total(*names: str) -> int:
        return sum(as_count(used.get(name)) for used in by_model.values() for name in names)

    costs = [used["costUSD"] for used in by_model.values() if isinstance(used.get("costUSD"), int | float)]
    # A key can carry a suffix that the API's name for the model lacks, such as `[1m]`.
    main = next((name for name in by_model if name.startswith(model)), next(iter(by_model)))
    return Usage(
        input_tokens=total("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"),
        cached_tokens=total("cacheReadInputTokens"),
        output_tokens=total("outputTokens"),
        cost=sum(costs) if costs else None,
        context_tokens=context or None,
        context_window=as_count(by_model[main].get("contextWindow")) or None,
        model=main,
    )


def ending(result: Json, api_error: str = "") -> TurnEnded:
    reason = as_text(result.get("terminal_reason"))
    if reason.startswith("aborted"):
        return TurnEnded(status="stopped")
    if not result.get("is_error"):  # `subtype` says "success" of a failed request too
        return TurnEnded(status="completed")
    words = as_text(result.get("result")) or "\n".join(as_texts(result.get("errors"))) or "The turn failed."
    if status := as_count(result.get("api_error_status")):
        problem = problem_of_status(status)
    elif api_error or reason == "api_error":
        problem = _PROBLEMS.get(api_error, Problem.MODEL_ERROR)
    else:
        problem = Problem.HOST_FAILED
    return TurnEnded(status="failed", error=words, problem=problem)
