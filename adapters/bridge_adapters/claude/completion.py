"""One answer from Claude Code's small model, in a process that has none of its tools or customisations."""

import asyncio
import json
import re
from collections.abc import Mapping

from bridge.model.completions import Asker, Completion
from bridge.model.errors import HostError, Problem
from bridge_adapters.claude.choices import EFFORT_VARIABLE
from bridge_adapters.claude.launch import STREAM_JSON
from bridge_adapters.claude.output import ending
from bridge_adapters.claude.project import read_project
from bridge_adapters.claude.usage import usage
from bridge_adapters.claude.wire import StdioProtocol
from bridge_adapters.common.completion import completion, failure, own_provider
from bridge_adapters.common.schema import Json, as_object, as_text

_SMALL = "haiku"
_NAMES_SMALL = ("ANTHROPIC_DEFAULT_HAIKU_MODEL", "ANTHROPIC_SMALL_FAST_MODEL")
_ANTHROPICS = re.compile(r"claude|opus|sonnet|haiku|^(default|best)\b", re.IGNORECASE)
_CHOOSES_PROVIDER = re.compile(
    r"ANTHROPIC_(\w*BASE_URL|API_KEY|AUTH_TOKEN)|CLAUDE_CODE_(OAUTH_TOKEN|USE_(BEDROCK|VERTEX|FOUNDRY))"
)
PINNED = {
    "MAX_THINKING_TOKENS": "0",
    EFFORT_VARIABLE: "low",
    "CLAUDE_CODE_MAX_RETRIES": "1",  # The usual ten take minutes, and somebody waits.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}
OPTIONS = (
    *STREAM_JSON,
    *("--setting-sources", "user", "--safe-mode", "--strict-mcp-config", "--disable-slash-commands"),
    *("--tools", "", "--permission-mode", "default", "--max-turns", "1", "--no-session-persistence"),
    *("--settings", json.dumps({"disableAllHooks": True, "autoMemoryEnabled": False, "env": PINNED})),
)


def small_model(asker: Asker, env: Mapping[str, str]) -> str:
    """Blocks."""
    project = read_project(asker.cwd, env)
    variables = {**env, **as_object(project.user_settings.get("env"))}
    for layer in project.settings:
        changed = (name for name, value in as_object(layer.get("env")).items() if value != variables.get(name))
        if layer.get("apiKeyHelper") or any(map(_CHOOSES_PROVIDER.fullmatch, changed)):
            raise own_provider("Claude Code")
    main = asker.model or as_text(variables.get("ANTHROPIC_MODEL")) or as_text(project.user_settings.get("model"))
    # A gateway to another maker's model is not known to have any other.
    usual = main if main and variables.get("ANTHROPIC_BASE_URL") and not _ANTHROPICS.search(main) else _SMALL
    small = next(filter(None, (as_text(variables.get(name)) for name in _NAMES_SMALL)), usual)
    return (main or "default") if small in asker.lacking else small


class AnswerReader:
    """Our side of the process."""

    def __init__(self) -> None:
        self._ended = asyncio.Event()
        self._result: Json | None = None
        self._api_error = self._report = self._model = ""

    async def ask(self, wire: StdioProtocol, model: str, system: str, text: str) -> Completion:
        await wire.request("initialize", systemPrompt=[system])
        wire.send({"type": "user", "client_composed": True, "message": {"role": "user", "content": text}})
        await self._ended.wait()
        if self._result is None:
            raise HostError(Problem.HOST_FAILED, f"Claude Code stopped before it answered. {self._report}")
        if (ended := ending(self._result, self._api_error)).status != "completed":
            raise failure(ended)
        used = usage(self._result, self._model, 0)
        return completion(as_text(self._result.get("result")), self._model or model, [used] if used else [])

    def on_frame(self, frame: Json) -> None:
        if frame.get("type") == "assistant":
            self._api_error = as_text(frame.get("error"))
            self._model = as_text(as_object(frame.get("message")).get("model"))
        elif frame.get("type") == "result":
            self._result = frame
            self._ended.set()

    async def on_request(self, request: Json) -> Json:
        raise ValueError("there is no session")

    def on_exit(self, report: str) -> None:
        self._report = report
        self._ended.set()
