"""All the tools, as one session's host lists and calls them."""

import functools
import importlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from bridge.hub.lifecycle.sending import Messenger
from bridge.hub.schedules.schedules import Schedules
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.hub.tools import conversation
from bridge.hub.tools.base import Caller, Tool
from bridge.hub.workers.crew import Crew
from bridge.model.adapter import ToolSpec
from bridge.model.calls import Call, HubTool
from bridge.model.cards import Question, Reply
from bridge.model.errors import BridgeError
from bridge.model.records import Request
from bridge.model.validation import explain
from bridge.policy.hub_tools import WITH_ARGUMENTS

_MODULES = (
    "conversation",
    "workers",
    "routing",
    "scope",
    "keys",
    "skills",
    "memory",
    "schedules",
    "design",
    "style",
    "browsing",
    "cloning",
    "peers",
)
"""Every session loads these for their schemas, so a tool imports what it works with only when it is called."""
TOOLS: dict[str, Tool] = {
    name: tool
    for module in _MODULES
    for name, tool in importlib.import_module(f"bridge.hub.tools.{module}").tools.items()
}


@functools.cache
def tool_specs() -> tuple[ToolSpec, ...]:
    """The list is the same for every session, since a host may share one list among the sessions of a folder."""
    schemas = {name: _plain(tool.arguments.model_json_schema()) for name, tool in TOOLS.items()}
    return tuple(ToolSpec(name, " ".join(each.pop("description").split()), each) for name, each in schemas.items())


def _plain(schema: dict[str, Any], definitions: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Drops references, unions, formats and defaults, which some providers refuse, and what only costs tokens."""
    definitions = schema.get("$defs", definitions)
    if "anyOf" in schema:
        schema = schema["anyOf"][0] | {key: value for key, value in schema.items() if key != "anyOf"}
    if definitions and "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    noise = ("$defs", "$ref", "title", "pattern", "minLength", "maxLength", "format", "default")
    plain = {key: value for key, value in schema.items() if key not in noise and value is not None}
    if default := schema.get("default"):
        plain["description"] = f"{plain.get('description', '')} Default: {json.dumps(default)}.".lstrip()
    if "properties" in plain:
        plain["properties"] = {name: _plain(each, definitions) for name, each in plain["properties"].items()}
    if "items" in plain:
        plain["items"] = _plain(plain["items"], definitions)
    return plain


def _read(tool: Tool, arguments: Mapping[str, Any]) -> Request | str:
    """Returns the request, or what is wrong with it."""
    # Some models fill in every argument, and give a blank for one that they mean to leave out.
    optional = {each.alias or key for key, each in tool.arguments.model_fields.items() if not each.is_required()}
    given = {key: value for key, value in arguments.items() if key not in optional or value not in (None, "")}
    try:
        return tool.arguments.model_validate(given)
    except ValidationError as error:
        return explain(error, tool.arguments.model_fields, "argument")


class Toolbox:
    def __init__(
        self, registry: SessionRegistry, crew: Crew, messenger: Messenger, scheduled: Schedules, live: LiveSession
    ) -> None:
        self._caller = functools.partial(Caller, registry, crew, messenger, scheduled, live)

    @property
    def specs(self) -> Sequence[ToolSpec]:
        return tool_specs()

    def restrict(self, call: Call) -> Call:
        name = call.action.name if isinstance(call.action, HubTool) else ""
        if name in WITH_ARGUMENTS and name in TOOLS and isinstance(problem := _read(TOOLS[name], call.input), str):
            return replace(call, refusal=call.refusal or problem)
        return call

    async def call(self, name: str, arguments: Mapping[str, Any], call: str, agent: str | None) -> Reply:
        if (tool := TOOLS.get(name)) is None:
            return Reply(False, f"There is no tool {name}. The tools are {', '.join(TOOLS)}.")
        if isinstance(request := _read(tool, arguments), str):
            return Reply(False, request)
        caller = self._caller(call, agent)
        was_allowed = caller.live.gate.take_allowed(Call(call, name, HubTool(name), arguments))
        try:
            # A hook of the user's can change the arguments between the gate and here.
            if name in WITH_ARGUMENTS and not was_allowed:
                await caller.permit(name, arguments)
            return await tool.run(caller, request)
        except BridgeError as error:
            return Reply(False, str(error))

    async def ask(self, questions: Sequence[Question], call: str, agent: str | None) -> Reply:
        return await conversation.ask(self._caller(call, agent), questions)
