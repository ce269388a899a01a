"""OpenCode's parts, statuses and errors as events."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from bridge.model.errors import Problem, problem_of_status
from bridge.model.events import Notice, Todo, Todos, ToolFinished, TurnEnded, Usage
from bridge.model.usage_limits import LimitHit
from bridge_adapters.common.schema import SchemaError, as_list, as_object, as_text
from bridge_adapters.opencode import mistakes, schemas
from bridge_adapters.opencode.models import Model

_RATE_LIMITED = re.compile(r"\b429\b|rate.?limit|too many requests|usage (limit|exceeded)|quota", re.IGNORECASE)
_UNAVAILABLE = re.compile(r"\b5\d\d\b|overloaded|unavailable|maintenance", re.IGNORECASE)
LOGGED_OUT = re.compile(
    r"no providers?\b|NoProviders|api.?key is missing|token refresh failed\W+40[013]|auth login", re.IGNORECASE
)
# OpenCode's own pauses between retries stay below this. A longer one is the provider's `Retry-After`.
_LONGEST_RETRY_SECONDS = 60
_MODEL_ERRORS = ("ContextOverflowError", "ContentFilterError", "MessageOutputLengthError")
_TODO_STATUSES = ("pending", "in_progress", "completed", "cancelled")
_TODO_PRIORITIES = ("high", "medium", "low")


def usage(part: object, model_id: str, model: Model | None, main: bool) -> Usage:
    """Takes a `step-finish` part. Raises `SchemaError`."""
    step = schemas.StepFinish.parse(part, "OpenCode's usage")
    tokens = step.tokens
    sent = tokens.input + tokens.cache.read + tokens.cache.write
    received = tokens.output + tokens.reasoning
    return Usage(
        input_tokens=sent,
        cached_tokens=tokens.cache.read,
        output_tokens=received,
        cost=step.cost if step.cost or (model and model.priced) else None,
        context_tokens=sent + received if main else None,
        context_window=model.window if model and main else None,
        model=model_id if main else None,
    )


def tool_finished(part: Mapping[str, Any], agent: str | None) -> ToolFinished:
    state, tool = as_object(part.get("state")), as_text(part.get("tool"))
    completed = state.get("status") == "completed"
    # A failing command, and a call of a tool that does not exist, both count as completed.
    ok = completed and tool != "invalid" and (tool != "bash" or as_object(state.get("metadata")).get("exit", 0) == 0)
    output = as_text(state.get("output" if completed else "error"))
    return ToolFinished(call=as_text(part.get("id")), tool=tool, ok=ok, output=output, agent=agent)


def todos(listed: object, agent: str | None) -> Todos:
    return Todos(
        todos=tuple(
            Todo(
                text=as_text(todo.get("content")),
                status=todo["status"] if todo.get("status") in _TODO_STATUSES else "pending",
                priority=todo["priority"] if todo.get("priority") in _TODO_PRIORITIES else None,
            )
            for todo in map(as_object, as_list(listed))
        ),
        agent=agent,
    )


def retry_outcome(retry: schemas.Retry, now: float) -> Notice | TurnEnded:
    """OpenCode waits as long as the provider asks, even for days. A turn that would wait long ends instead."""
    words, due = retry.message.rstrip("."), retry.next / 1000
    if due - now <= _LONGEST_RETRY_SECONDS:
        return Notice(
            level="warning",
            text=f"The model's API failed: {words}. OpenCode keeps trying, next at {_clock(due, now, ':%S')}.",
            problem=Problem.RATE_LIMITED if _RATE_LIMITED.search(words) else Problem.MODEL_ERROR,
        )
    problem = Problem.MODEL_ERROR if _UNAVAILABLE.search(words) else Problem.RATE_LIMITED
    error = f"{words}. The provider asks to wait until {_clock(due, now)}."
    return TurnEnded(status="failed", error=error, problem=problem, limit=LimitHit(resets_at=due))


def unknown_request(what: str) -> Notice:
    return Notice(
        level="warning", text=f"OpenCode asked for {what}. bridge does not know that kind of request, and refused it."
    )


def _clock(due: float, now: float, seconds: str = "") -> str:
    moment = datetime.fromtimestamp(due).astimezone()
    day = "" if moment.date() == datetime.fromtimestamp(now).date() else " on %d %b"
    return moment.strftime(f"%H:%M{seconds} %Z{day}")


def error_words(error: object) -> str:
    error = as_object(error)
    words = (
        as_text(as_object(error.get("data")).get("message"))
        or as_text(error.get("message"))
        or as_text(error.get("name"))
    )
    if mistake := mistakes.in_error(error) or mistakes.in_output(words):
        return mistake
    words = words.partition("\n    at ")[0] or "OpenCode gave no reason."
    return f"{words} in {path}" if (path := as_text(as_object(error.get("data")).get("path"))) else words


def unreadable(error: SchemaError) -> TurnEnded:
    return TurnEnded(status="failed", error=f"{error}.", problem=error.problem)


def turn_ended(error: object) -> TurnEnded:
    if error is None:
        return TurnEnded(status="completed")
    words = error_words(error)
    try:
        parsed = schemas.OpenCodeTurnError.parse(error, "the error that ended OpenCode's turn")
    except SchemaError as mismatch:
        return TurnEnded(status="failed", error=f"{mismatch}. {words}", problem=mismatch.problem)
    name = parsed.name
    if name == "MessageAbortedError":
        return TurnEnded(status="stopped")
    if name == "APIError":
        problem = problem_of_status(parsed.data.status_code)
    elif name == "ProviderAuthError" or LOGGED_OUT.search(words):
        problem = Problem.LOGGED_OUT
    elif name in _MODEL_ERRORS or "Model not found" in words:
        problem = Problem.MODEL_ERROR
    else:
        problem = Problem.HOST_FAILED
    return TurnEnded(status="failed", error=words, problem=problem)
