"""Codex's catalogue of models, with their tools taken out. No setting removes a tool that a model's entry gives it."""

import json
from dataclasses import dataclass
from pathlib import Path

from bridge.model import jsontext
from bridge.model.adapter import HostContext
from bridge.model.errors import HostError, Problem
from bridge.model.textfiles import write_atomically
from bridge.sandbox.processes import run_briefly
from bridge_adapters.common.schema import Json, as_object, as_objects, as_text

_WITHOUT_TOOLS: Json = {
    "tool_mode": "direct",
    "shell_type": "disabled",
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
    "multi_agent_version": None,
    "node_repl_disabled": True,
    "default_service_tier": None,  # The faster one uses up more of a subscription.
}


@dataclass(frozen=True, slots=True)
class BareCatalogue:
    file: Path
    least_effort: dict[str, str]
    """By model."""


async def write_bare_catalogue(context: HostContext) -> BareCatalogue:
    _, printed = await run_briefly([context.executable, "debug", "models"], context.env, context.folder)
    try:
        models = as_objects(as_object(jsontext.loads(printed)).get("models"))
    except ValueError:
        raise HostError(Problem.HOST_FAILED, "`codex debug models` did not print its catalogue.") from None
    file = context.folder / "models-without-tools.json"
    write_atomically(file, json.dumps({"models": [model | _WITHOUT_TOOLS for model in models]}))
    levels = {as_text(model.get("slug")): as_objects(model.get("supported_reasoning_levels")) for model in models}
    return BareCatalogue(file, {name: as_text(each[0].get("effort")) for name, each in levels.items() if each})
