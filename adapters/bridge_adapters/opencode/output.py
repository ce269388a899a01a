"""OpenCode's parts, statuses and errors as events."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bridge.model.errors import Problem, problem_of_status
from bridge.model.events import Notice, Todo, Todos, ToolFinished, TurnEnded, Usage
from bridge_adapters.opencode import mistakes
from bridge_adapters.opencode.shapes import count, fields, items, text

_RATE_LIMITED = re.compile(r"\b429\b|rate.?limit|too many requests|usage (limit|exceeded)|quota", re.IGNORECASE)
_LOGGED_OUT = re.compile(r"no providers?\b|NoProviders|api.?key is missing", re.IGNORECASE)
_MODEL_ERRORS = ("ContextOverflowError", "ContentFilterError", "MessageOutputLengthError")
_TODO_STATUSES = ("pending", "in_progress", "completed", "cancelled")


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    window: int | None
    priced: bool


def read_models(listing: object) -> dict[str, Model]:
    """By `provider/model`. It takes named fields only, since the listing also holds the API keys."""
    return {
        f"{text(provider.get('id'))}/{key}": Model(
            name=text(fields(model).get("name")) or key,
            window=count(fields(fields(model).get("limit")).get("context")) or None,
            priced=any(fields(fields(model).get("cost")).get(side) for side in ("input", "output")),
        )
        for provider in map(fields, items(fields(listing).get("providers")))
        for key, model in fields(provider.get("models")).items()
    }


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


def retry_notice(status: Mapping[str, Any]) -> Notice:
    words = text(status.get("message"))
    return Notice(
        level="warning",
        text=f"OpenCode is trying the model again (attempt {count(status.get('attempt'))}): {words}",
        problem=Problem.RATE_LIMITED if _RATE_LIMITED.search(words) else Problem.MODEL_ERROR,
    )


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
