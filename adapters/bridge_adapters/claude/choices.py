"""A session's effort and agent, checked against what the host lists in its handshake."""

from collections.abc import Mapping
from typing import NamedTuple

from bridge.model.adapter import SessionSpec
from bridge.model.choices import AgentInfo, Effort, effort_caveat, nearest_effort, on_the_scale
from bridge.model.errors import HostError, Problem
from bridge.model.events import Notice
from bridge_adapters.common.schema import Json, as_object, as_objects, as_text, as_texts

EFFORT_VARIABLE = "CLAUDE_CODE_EFFORT_LEVEL"

_LEVELS: tuple[Effort, ...] = ("low", "medium", "high", "xhigh", "max")


class Defaults(NamedTuple):
    """The user's own, to which a session goes back."""

    model: str
    effort: str
    agent: str | None


def defaults_in(settings: Json, env: Mapping[str, str]) -> Defaults:
    """Takes the answer to `get_settings`, whose sources come with the strongest last."""
    own = (each for each in as_objects(settings.get("sources")) if each.get("source") != "flagSettings")
    layers = [env, *(as_object(as_object(each.get("settings")).get("env")) for each in own)]
    variables = {name: as_text(value) for layer in layers for name, value in layer.items()}
    effective = as_object(settings.get("effective"))
    model = variables.get("ANTHROPIC_MODEL") or as_text(effective.get("model")) or "default"
    return Defaults(model, variables.get(EFFORT_VARIABLE, ""), as_text(effective.get("agent")) or None)


def model_for(spec: SessionSpec, hello: Json, defaults: Defaults) -> str:
    agents = (each for each in as_objects(hello.get("agents")) if each.get("name") == (spec.agent or defaults.agent))
    own = as_text(next(agents, {}).get("model"))
    return spec.model or (defaults.model if own in ("", "inherit") else own)


def level_for(effort: Effort) -> str:
    """The host itself lowers one that the model lacks."""
    return nearest_effort(effort, _LEVELS) or effort


def efforts_of(model: Json) -> tuple[Effort, ...]:
    return on_the_scale(as_texts(model.get("supportedEffortLevels")))


def agents_in(hello: Json) -> list[AgentInfo]:
    listed = (each for each in as_objects(hello.get("agents")) if as_text(each.get("name")))
    return [AgentInfo(name=each["name"], description=as_text(each.get("description"))) for each in listed]


def agent_names(hello: Json) -> list[str]:
    return [each.name for each in agents_in(hello)]


def check_agent(name: str, hello: Json) -> None:
    if name not in (names := agent_names(hello)):
        others = f"It has {', '.join(names)}. /agent chooses another."
        raise HostError(Problem.UNKNOWN_AGENT, f"Claude Code has no agent {name!r} here. {others}")


def effort_notice(spec: SessionSpec, hello: Json) -> Notice | None:
    if spec.effort is None:
        return None
    name, models = spec.model or "default", as_objects(hello.get("models"))
    model = next((each for each in models if name in (each.get("value"), each.get("resolvedModel"))), None)
    offered = efforts_of(model) if model else _LEVELS
    text = effort_caveat(spec.effort, offered, as_text((model or {}).get("resolvedModel")) or name)
    return Notice(text=text) if text else None
