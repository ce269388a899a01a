"""Codex's output as the hub's events."""

import re
from typing import Literal

import orjson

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
    TurnEnded,
    Usage,
)
from bridge_adapters.codex import schemas
from bridge_adapters.common.schema import Json, SchemaError, as_count, as_object, as_objects, as_text, as_texts

TURN_ENDING = "the end of Codex's turn"

_PART_BREAK = "\n\n"
_TODO_STATES: dict[str, Literal["in_progress", "completed"]] = {"inProgress": "in_progress", "completed": "completed"}
_NO_CREDENTIALS = ("Missing environment variable", "Failed to refresh token")
_KEPT_BYTES = 1 << 20
_MARK_BYTES = 32
_OMITTED = re.compile(rb"\n\.\.\. (\d+) bytes omitted \.\.\.\n")
_PROPOSED_PLAN = re.compile(r"^[ \t]*<proposed_plan>(.*?)</proposed_plan>[ \t]*$", re.DOTALL | re.MULTILINE)


def event_of(method: str, params: Json, agent: str | None) -> HostEvent | None:
    """Translates the notifications that mean the same whatever came before."""
    item_id, delta = as_text(params.get("itemId")), as_text(params.get("delta"))
    match method:
        case "item/agentMessage/delta" if delta:
            return TextDelta(message=item_id, text=delta, agent=agent)
        case "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" if delta:
            return ReasoningDelta(message=item_id, text=delta, agent=agent)
        case "item/reasoning/summaryPartAdded" if as_count(params.get("summaryIndex")):
            return ReasoningDelta(message=item_id, text=_PART_BREAK, agent=agent)
        case "item/completed":
            return _whole(as_object(params.get("item")), agent)
        case "turn/plan/updated" if isinstance(params.get("plan"), list):
            return Todos(todos=tuple(map(_todo, as_objects(params["plan"]))), agent=agent)
        case "error" if params.get("willRetry"):
            error = schemas.TurnError.parse(params.get("error"), "Codex's error")
            return Notice(level="warning", text=_words(error), problem=problem_of(error))
        case "warning" if agent is None and as_text(params.get("message")):
            return Notice(level="warning", text=params["message"])
    return None


def _whole(item: Json, agent: str | None) -> Message | Reasoning | None:
    if item.get("type") == "agentMessage" and as_text(item.get("text")):
        return Message(id=as_text(item.get("id")), role="assistant", text=item["text"], agent=agent)
    if item.get("type") == "reasoning" and (parts := as_texts(item.get("summary")) + as_texts(item.get("content"))):
        return Reasoning(id=as_text(item.get("id")), text=_PART_BREAK.join(parts), agent=agent)
    return None


def _todo(step: Json) -> Todo:
    return Todo(text=as_text(step.get("step")), status=_TODO_STATES.get(as_text(step.get("status")), "pending"))


def proposed_plan(item: Json) -> str:
    """Codex makes an item of the block only in its own plan mode. Otherwise it stays in the message."""
    words = as_text(item.get("text"))
    if item.get("type") == "agentMessage":
        words = next(reversed(_PROPOSED_PLAN.findall(words)), "")
    return words.strip() if item.get("type") in ("agentMessage", "plan") else ""


def usage(last: schemas.CodexTokenCounts, window: int | None, model: str | None, main: bool) -> Usage:
    return Usage(
        input_tokens=last.input_tokens,
        cached_tokens=last.cached_input_tokens,
        output_tokens=last.output_tokens,
        context_tokens=last.total_tokens if main else None,
        context_window=window if main else None,
        model=model if main else None,
    )


def turn_ended(turn: object) -> TurnEnded:
    try:
        ending = schemas.TurnEnding.parse(turn, TURN_ENDING)
    except SchemaError as error:
        return unreadable_ending(error)
    if ending.status != "failed":
        return TurnEnded(status="completed" if ending.status == "completed" else "stopped")
    cause = ending.error or schemas.TurnError()
    return TurnEnded(status="failed", error=_words(cause), problem=problem_of(cause))


def unreadable_ending(error: SchemaError) -> TurnEnded:
    return TurnEnded(status="failed", error=f"{error}.", problem=error.problem)


def problem_of(error: schemas.TurnError) -> Problem:
    info = error.codex_error_info
    if info == "unauthorized" or error.message.startswith(_NO_CREDENTIALS):
        return Problem.LOGGED_OUT
    if as_text(info).endswith("LimitExceeded"):
        return Problem.RATE_LIMITED
    return problem_of_status(
        next((as_count(as_object(each).get("httpStatusCode")) for each in as_object(info).values()), None)
    )


def _words(error: schemas.TurnError) -> str:
    return " ".join(filter(None, [error.message, error.additional_details])) or "Codex failed."


def tool_result(item: Json) -> tuple[bool, str]:
    """Whether a finished tool item succeeded, and its output."""
    ok = item.get("status") in (None, "completed")
    match item.get("type"):
        case "commandExecution":
            return ok and not item.get("exitCode"), _with_room_for_its_mark(as_text(item.get("aggregatedOutput")))
        case "fileChange":
            paths = "\n".join(as_text(change.get("path")) for change in as_objects(item.get("changes")))
            return ok, f"{'Changed' if ok else 'Could not change'}:\n{paths}"
        case "mcpToolCall":
            result = as_object(item.get("result"))
            return ok, as_text(as_object(item.get("error")).get("message")) or content_text(result.get("content"))
        case "collabAgentToolCall":
            states = as_object(item.get("agentsStates")).values()
            return ok, "\n".join(filter(None, (as_text(as_object(state).get("message")) for state in states)))
        case "imageGeneration" if not ok:
            failure = as_object(item.get("failure"))
            return ok, f"Codex made no image{f': {orjson.dumps(failure).decode()}' if failure else '.'}"
        case "webSearch" if item.get("results"):
            return ok, orjson.dumps(item["results"]).decode()
    return ok, as_text(item.get("path")) or as_text(item.get("savedPath"))


def _with_room_for_its_mark(printed: str) -> str:
    """Codex keeps as much output as the hub does, and adds a mark, which is just what the hub would then cut out."""
    data = printed.encode(errors="replace")
    if len(data) <= _KEPT_BYTES or not (mark := _OMITTED.search(data, _KEPT_BYTES // 2)):
        return printed
    head = data[: mark.start() - _MARK_BYTES].decode(errors="ignore")
    tail = data[mark.end() + _MARK_BYTES :].decode(errors="ignore")
    omitted = int(mark[1]) + len(data) - len(mark[0]) - len((head + tail).encode())
    return f"{head}\n[Codex left out {omitted} bytes here]\n{tail}"


def content_text(content: object) -> str:
    """The text of a tool's output, which is a string or a list of parts."""
    return as_text(content) or "\n".join(
        as_text(part.get("text")) or f"[{part.get('type')}]" for part in as_objects(content)
    )
