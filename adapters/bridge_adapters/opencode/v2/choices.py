"""The agent, the model and the effort that a conversation runs with. OpenCode 2 stores them with the conversation."""

from collections.abc import Mapping

from bridge.model.adapter import SessionSpec
from bridge.model.choices import effort_caveat, nearest_effort
from bridge.model.errors import HostError, Problem
from bridge.model.events import Notice
from bridge_adapters.common.schema import Json, as_object, as_text
from bridge_adapters.opencode.model_ids import model_id
from bridge_adapters.opencode.v2.location import Location


def leading_agents(agents: Mapping[str, Json]) -> dict[str, Json]:
    """Those that can lead a conversation, the default first. bridge could not have OpenCode's `plan` leave its mode."""
    return {
        name: agent
        for name, agent in agents.items()
        if name != "plan" and agent.get("mode") != "subagent" and not agent.get("hidden")
    }


def choose_agent(agents: Mapping[str, Json], wanted: str | None) -> str:
    leading = leading_agents(agents)
    if wanted and wanted not in leading:
        raise HostError(Problem.UNKNOWN_AGENT, f"OpenCode has no agent {wanted}. It has {', '.join(leading)}.")
    if not leading:
        raise HostError(Problem.HOST_FAILED, "OpenCode's settings leave no agent that can lead a session.")
    return wanted or next(iter(leading))


def choose_model(spec: SessionSpec, location: Location, agent: str, stored: Json) -> tuple[Json | None, list[Notice]]:
    """Left to itself, OpenCode may take a model that needs a pick. None if there is no other."""
    models, agents_own, notices = location.models, as_object(location.agents[agent].get("model")), []
    own = model_id(agents_own or (stored.get("model") if spec.model is None else None))
    model = spec.model or (own if own in models.listed and not models.objection(own) else models.default)
    if model is None:
        return None, []
    if not spec.model and model != own and (unpicked := own if models.objection(own) else models.passed_over):
        words = f"OpenCode would use {unpicked}, which is {models.objection(unpicked)}"
        notices.append(Notice(text=f"{words}. The session runs on {model}, unless you pick another."))
    # Levels of effort are a model's variants. With none asked for, the settings' holds, and not the conversation's.
    named = (each for each in (agents_own, location.configured_model) if model_id(each) == model)
    variant = as_text(next(named, {}).get("variant"))
    if spec.effort and (listed := models.listed.get(model)):
        variant = nearest_effort(spec.effort, listed.efforts) or variant
        if caveat := effort_caveat(spec.effort, listed.efforts, model):
            notices.append(Notice(text=caveat))
    provider, _, name = model.partition("/")
    return {"providerID": provider, "id": name} | ({"variant": variant} if variant else {}), notices
