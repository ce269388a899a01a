"""OpenCode 2's results and errors as events."""

import re

from bridge.model.errors import Problem, problem_of_status
from bridge.model.events import Notice, ToolFinished, TurnEnded
from bridge_adapters.common.schema import Json, SchemaError, as_object, as_objects, as_text
from bridge_adapters.opencode import output, schemas
from bridge_adapters.opencode.v2.schemas import FailedExecution, ScheduledRetry

_LIMITS = re.compile(r"provider\.(.*limit|quota)")


def tool_finished(event: Json, call: str, tool: str, succeeded: bool, agent: str | None) -> ToolFinished:
    texts = [text for part in as_objects(event.get("content")) if (text := as_text(part.get("text")))]
    details = as_object(event.get("metadata"))
    if not succeeded:
        texts.append(as_text(as_object(event.get("error")).get("message")))
    # A command that fails, is ended or runs out of time counts as a success.
    failed = tool == "shell" and (details.get("exit", 0) != 0 or details.get("timeout") or details.get("signal"))
    return ToolFinished(call=call, tool=tool, ok=succeeded and not failed, output="\n".join(texts), agent=agent)


def retry_outcome(event: Json, now: float) -> Notice | TurnEnded:
    """Raises `SchemaError`."""
    retry = ScheduledRetry.parse(event, "OpenCode's retry")
    outcome = output.retry_outcome(schemas.Retry(message=retry.error.message, next=retry.at), now)
    limited = _LIMITS.fullmatch(retry.error.type) or retry.error.status == 429
    return outcome.model_copy(update={"problem": Problem.RATE_LIMITED if limited else Problem.MODEL_ERROR})


def failed_turn(event: Json) -> TurnEnded:
    try:
        error = FailedExecution.parse(event, "the error that ended OpenCode's turn").error
    except SchemaError as mismatch:
        return output.unreadable(mismatch)
    words = output.error_words({"message": error.message})
    if error.type == "provider.auth" or output.LOGGED_OUT.search(words):
        problem = Problem.LOGGED_OUT
    elif _LIMITS.fullmatch(error.type):
        problem = Problem.RATE_LIMITED
    elif error.type.startswith(("provider.", "output-limit", "compaction.")):
        problem = problem_of_status(error.status)
    else:
        problem = Problem.HOST_FAILED
    return TurnEnded(status="failed", error=words, problem=problem)
