"""A session's effort and agent.

Codex has agents only as roles for subagents. A session takes a role's instructions, model and effort, and none of its
other settings, which could reach around the gate.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bridge.model.adapter import Link, SessionSpec
from bridge.model.choices import AgentInfo, Effort, effort_caveat, nearest_effort, on_the_scale
from bridge.model.errors import HostError, Problem
from bridge.model.events import Notice
from bridge_adapters.codex.app_server import AppServer
from bridge_adapters.codex.library import definitions
from bridge_adapters.common.instructions import folders_down_to
from bridge_adapters.common.schema import Json, as_objects, as_text

_EFFORT = "model_reasoning_effort"
_ROLE = "# Your role\n\n"


def efforts_of(model: Json) -> tuple[Effort, ...]:
    return on_the_scale(each.get("reasoningEffort") for each in as_objects(model.get("supportedReasoningEfforts")))


def own_agents(env: Mapping[str, str]) -> list[AgentInfo]:
    return [
        AgentInfo(name=name, description=as_text(role.get("description"))) for name, role in _roles(env, ()).items()
    ]


async def with_role(spec: SessionSpec, link: Link, env: Mapping[str, str]) -> SessionSpec:
    """What was chosen for the session outranks the role."""
    if not spec.agent:
        return spec
    tops = filter(None, (str(spec.cwd), link.places.origin))
    folders = [folder for top in tops for folder in reversed(folders_down_to(Path(top)))]
    roles = await asyncio.to_thread(_roles, env, folders)
    if (role := roles.get(spec.agent)) is None:
        others = f"It has {', '.join(roles) or 'none'}. /agent chooses another."
        raise HostError(Problem.UNKNOWN_AGENT, f"Codex has no agent {spec.agent!r} here. {others}")
    own = f"{_ROLE}You are the agent {spec.agent}.\n\n{await link.mask(as_text(role.get('body')))}"
    return replace(
        spec,
        instructions=f"{own}\n\n{spec.instructions}",
        # As one of these, it also reaches a thread that began without it.
        library=replace(spec.library, sections=(*spec.library.sections, own)),
        model=spec.model or as_text(role.get("model")) or spec.model,
        effort=spec.effort or next(iter(on_the_scale([role.get(_EFFORT)])), None),
    )


async def with_default_model(spec: SessionSpec, server: AppServer, config: Json) -> SessionSpec:
    """A thread keeps its last model, so going back to the default must name that."""
    if spec.model != "":
        return spec
    listed = (as_text(each.get("id")) for each in await server.pages("model/list", {}) if each.get("isDefault"))
    return replace(spec, model=as_text(config.get("model")) or next(listed, None))


def role_of(spec: SessionSpec) -> str:
    """Takes what `with_role` gave."""
    role = spec.library.sections[-1] if spec.agent else f"{_ROLE}You are the default agent."
    return f"{role}\n\nThis takes the place of any role that you were given before."


async def effort_for(server: AppServer, spec: SessionSpec, link: Link, model: str, config: Json) -> str | None:
    """What each turn names. A thread keeps its last effort, so going back to the default must name that."""
    if not (spec.effort or spec.conversation or spec.fork):
        return None
    models = await server.pages("model/list", {"includeHidden": True})
    listed = next((each for each in models if each.get("id") == model), None)
    if spec.effort is None:
        return as_text(config.get(_EFFORT)) or as_text((listed or {}).get("defaultReasoningEffort")) or None
    if listed is None:  # Another provider's model, of which Codex knows nothing.
        return spec.effort
    if caveat := effort_caveat(spec.effort, efforts_of(listed), model):
        link.emit(Notice(text=caveat))
    return nearest_effort(spec.effort, efforts_of(listed))


def _roles(env: Mapping[str, str], folders: Sequence[Path]) -> dict[str, Mapping[str, object]]:
    roles: dict[str, Mapping[str, object]] = {}
    for each in definitions(env, folders, trusted=False):
        if each.kind == "subagent" and each.fields is not None:
            roles.setdefault(as_text(each.fields.get("name")) or each.name, each.fields)
    return roles
