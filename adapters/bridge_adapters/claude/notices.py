"""What the person should know of the host's frames, each thing once."""

import math
from collections.abc import Iterator

from bridge.model.errors import problem_of_status
from bridge.model.events import Notice
from bridge_adapters.common.mcp_failures import server_failed
from bridge_adapters.common.schema import Json, as_count, as_objects, as_text

_SWAPS = ("model_fallback", "model_refusal_fallback", "model_consent_fallback")
_LONG_WAIT_SECONDS = 10
_OVERAGE = "The subscription's usage limit is reached, so Claude Code is using extra usage, which is billed."


class Notices:
    """A usage limit that ends the turn gets none: the turn's error has the host's words, with the time it resets."""

    def __init__(self) -> None:
        self._failed_servers: set[str] = set()
        self._retried: set[int] = set()
        self._in_overage = False
        self._model = ""
        """The one that last answered. Empty after a swap that the host announced."""

    def expect_another_model(self) -> None:
        self._model = ""

    def of(self, frame: Json) -> Iterator[Notice]:
        match frame:
            case {"type": "system", "subtype": "init"}:  # It comes with every turn.
                servers = as_objects(frame.get("mcp_servers"))
                failed = {as_text(server.get("name")) for server in servers if server.get("status") == "failed"}
                yield from map(server_failed, sorted(failed - self._failed_servers))
                self._failed_servers |= failed
                self._retried.clear()
            case {"type": "system", "subtype": "api_retry"}:
                yield from self._retry(frame)
            case {"type": "rate_limit_event", "rate_limit_info": {"isUsingOverage": bool(in_overage)}}:
                if in_overage and not self._in_overage:
                    yield Notice(level="warning", text=_OVERAGE)
                self._in_overage = in_overage
            case {"type": "system", "subtype": str(subtype)} if subtype in _SWAPS:
                self._model = ""
                swap = _swap(as_text(frame.get("original_model")), as_text(frame.get("fallback_model")))
                yield Notice(level="warning", text=f"{swap} {as_text(frame.get('content'))}".rstrip())
            case {"event": {"type": "message_start", "message": {"model": str(model)}}, "parent_tool_use_id": None}:
                if self._model not in ("", model):
                    yield Notice(level="warning", text=_swap(self._model, model))
                self._model = model
            case {"type": "system", "subtype": "informational", "level": "warning", "content": str(text)}:
                yield Notice(level="warning", text=text)

    def _retry(self, frame: Json) -> Iterator[Notice]:
        status, attempt = as_count(frame.get("error_status")), as_count(frame.get("attempt"))
        if attempt == 1:
            self._retried.clear()
        # After a first 401 the host renews its token, which is no reason to log in again.
        if status in self._retried or (status, attempt) == (401, 1):
            return
        self._retried.add(status)
        what = f"answered {status}" if status else "did not answer"
        delay = frame.get("retry_delay_ms")
        seconds = math.ceil(delay / 1000) if isinstance(delay, int | float) else 0
        when = f" in {seconds} s" if seconds >= _LONG_WAIT_SECONDS else ""
        text = f"The model's API {what}. Claude Code tries again{when}, up to {frame.get('max_retries')} times."
        yield Notice(level="warning", text=text, problem=problem_of_status(status))


def _swap(old: str, new: str) -> str:
    return f"Claude Code switched from {old or 'its model'} to {new or 'another'}."


def declined(request: Json) -> Notice:
    """For a control request that bridge does not serve."""
    if request.get("subtype") == "elicitation":
        server = as_text(request.get("mcp_server_name"))
        return Notice(level="warning", text=f"The MCP server {server} asked for input, which bridge declined.")
    kind = str(request.get("subtype"))[:80]
    text = f"Claude Code sent a request that bridge does not know ({kind}), so it was refused."
    return Notice(level="warning", text=f"{text} `bridge doctor` checks Claude Code's version.")
