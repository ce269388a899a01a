"""OpenCode's parts, statuses and errors as events."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from bridge.model.errors import Problem, problem_of_status
from bridge.model.events import Notice, Todo, Todos, ToolFinished, TurnEnded, Usage
from bridge_adapters.opencode import mistakes
from bridge_adapters.opencode.models import Model
from bridge_adapters.opencode.shapes import count, fields, items, text

_RATE_LIMITED = re.compile(r"\b429\b|rate.?limit|too many requests|usage (limit|exceeded)|quota", re.IGNORECASE)
_UNAVAILABLE = re.compile(r"\b5\d\d\b|overloaded|unavailable|maintenance", re.IGNORECASE)
_LOGGED_OUT = re.compile(
    r"no providers?\b|NoProviders|api.?key is missing|token refresh failed\W+40[013]|auth login", re.IGNORECASE
)
# OpenCode's own pauses between retries stay below this. A longer one is the provider's `Retry-After`.
_LONGEST_RETRY_SECONDS = 60
_MODEL_ERRORS = ("ContextOverflowError", "ContentFilterError", "MessageOutputLengthError")
_TODO_STATUSES = ("pending", "in_progress", "completed", "cancelled")


def usage(step: Mapping[str, Any], model_id: str, model: Model | None, main: bool) -> Usage:
    tokens = fields(step.get("tokens"))
    cache = fields(tokens.get("cache"))
    sent = count(tokens.get("input")) + count(cache.get("read")) + count(cache.get("write"))
    received = count(tokens.get("output")) + count(tokens.get("reasoning"))
    cost = step.get("cost")
    return Usage(
        input_tokens=sent,
        cached_tokens=count(cache.get("read")),
        output_tokens=received,
        cost=cost if isinstance(cost, int | float) and (cost or (model and model.priced)) else None,
        context_tokens=sent + received if main else None,
        context_window=model.window if model and main else None,
        model=model_id if main else None,
    )


def tool_finished(part: Mapping[str, Any], agent: str | None) -> ToolFinished:
    state, tool = fields(part.get("state")), text(part.get("tool"))
    completed = state.get("status") == "completed"
    # A failing command, and a call of a tool that does not exist, both count as completed.
    ok = completed and tool != "invalid" and (tool != "bash" or fields(state.get("metadata")).get("exit", 0) == 0)
    output = text(state.get("output" if completed else "error"))
    return ToolFinished(call=text(part.get("id")), tool=tool, ok=ok, output=output, agent=agent)


def todos(listed: object, agent: str | None) -> Todos:
    return Todos(
        todos=tuple(
            Todo(text=text(todo.get("content")), status=todo["status"])
            if todo.get("status") in _TODO_STATUSES
            else Todo(text=text(todo.get("content")))
            for todo in map(fields, items(listed))
        ),
        agent=agent,
    )


def retry_outcome(status: Mapping[str, Any], now: float) -> Notice | TurnEnded:
    """OpenCode waits as long as the provider asks, even for days. A turn that would wait long ends instead."""
    words, due = text(status.get("message")).rstrip("."), count(status.get("next")) / 1000
    if due - now <= _LONGEST_RETRY_SECONDS:
        return Notice(
            level="warning",
            text=f"The model's API failed: {words}. OpenCode keeps trying, next at {_clock(due, now, ':%S')}.",
            problem=Problem.RATE_LIMITED if _RATE_LIMITED.search(words) else Problem.MODEL_ERROR,
        )
    problem = Problem.MODEL_ERROR if _UNAVAILABLE.search(words) else Problem.RATE_LIMITED
    return TurnEnded(
        status="failed", error=f"{words}. The provider asks to wait until {_clock(due, now)}.", problem=problem
    )


def unknown_request(what: str) -> Notice:
    return Notice(
        level="warning", text=f"OpenCode asked for {what}. bridge does not know that kind of request, and refused it."
    )


def _clock(due: float, now: float, seconds: str = "") -> str:
    moment = datetime.fromtimestamp(due).astimezone()
    day = "" if moment.date() == datetime.fromtimestamp(now).date() else " on %d %b"
    return moment.strftime(f"%H:%M{seconds} %Z{day}")


def error_words(error: object) -> str:
    error = fields(error)
    words = text(fields(error.get("data")).get("message")) or text(error.get("message")) or text(error.get("name"))
    if mistake := mistakes.in_error(error) or mistakes.in_output(words):
        return mistake
    words = words.partition("\n    at ")[0] or "OpenCode gave no reason."
    return f"{words} in {path}" if (path := text(fields(error.get("data")).get("path"))) else words


def turn_ended(error: object) -> TurnEnded:
    if not error:
        return TurnEnded(status="completed")
    name, words = fields(error).get("name"), error_words(error)
    if name == "MessageAbortedError":
        return TurnEnded(status="stopped")
    if name == "APIError":
        problem = problem_of_status(count(fields(fields(error).get("data")).get("statusCode")))
    elif name == "ProviderAuthError" or _LOGGED_OUT.search(words):
        problem = Problem.LOGGED_OUT
    elif name in _MODEL_ERRORS or "Model not found" in words:
        problem = Problem.MODEL_ERROR
    else:
        problem = Problem.HOST_FAILED
    return TurnEnded(status="failed", error=words, problem=problem)
