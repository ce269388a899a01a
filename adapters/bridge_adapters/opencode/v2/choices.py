"""The agent, the model and the effort that a conversation runs with. OpenCode 2 stores them with the conversation."""

from collections.abc import Mapping

from bridge.model.adapter import SessionSpec
from bridge.model.choices import nearest_effort
from bridge.model.errors import HostError, Problem
from bridge.model.events import Notice
from bridge_adapters.common.schema import Json, as_object, as_text
from bridge_adapters.opencode.model_ids import model_id
from bridge_adapters.opencode.models import Models


def leading_agents(agents: Mapping[str, Json]) -> dict[str, Json]:
    """Those that can lead a conversation, with OpenCode's default first."""
    return {name: each for name, each in agents.items() if each.get("mode") != "subagent" and not each.get("hidden")}


def choose_agent(agents: Mapping[str, Json], wanted: str | None) -> str:
    leading = leading_agents(agents)
    if wanted and wanted not in leading:
        raise HostError(Problem.UNKNOWN_AGENT, f"OpenCode has no agent {wanted}. It has {', '.join(leading)}.")
    # bridge has a plan mode of its own, which OpenCode's could not be told to leave.
    if chosen := wanted or next((name for name in leading if name != "plan"), None):
        return chosen
    raise HostError(Problem.HOST_FAILED, "OpenCode's settings leave no agent that can lead a session.")


def choose_model(spec: SessionSpec, models: Models, agent: Json, stored: Json) -> tuple[Json | None, Notice | None]:
    """Left to itself, OpenCode may take a model that needs a pick. None if there is no other."""
    reference = as_object(agent.get("model") or stored.get("model"))
    own, notice = model_id(reference), None
    model = spec.model or (own if own in models.listed and not models.objection(own) else models.default)
    if model is None:
        return None, None
    if not spec.model and model != own and (unpicked := own if models.objection(own) else models.passed_over):
        words = f"OpenCode would use {unpicked}, which is {models.objection(unpicked)}"
        notice = Notice(text=f"{words}. The session runs on {model}, unless you pick another.")
    provider, _, name = model.partition("/")
    chosen = {"providerID": provider, "id": name}
    if variant := _variant(spec, models, model, as_object(agent.get("model"))):
        chosen["variant"] = variant
    return chosen, notice


def _variant(spec: SessionSpec, models: Models, model: str, agents_own: Json) -> str | None:
    """Levels of effort are a model's variants. The conversation's last one is not kept."""
    if spec.effort and model in models.listed:
        return nearest_effort(spec.effort, models.listed[model].efforts)
    return as_text(agents_own.get("variant")) if model_id(agents_own) == model else None
