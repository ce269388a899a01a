"""The agent, the model and the effort that a session's messages name."""

from typing import Any

from bridge.model.adapter import Link, SessionSpec
from bridge.model.choices import effort_caveat, nearest_effort
from bridge.model.errors import Problem
from bridge.model.events import Notice, TurnEnded
from bridge_adapters.common.schema import as_object
from bridge_adapters.opencode.agents import hidden_tools_notice, leading
from bridge_adapters.opencode.model_ids import model_id
from bridge_adapters.opencode.v1.instance import Instance
from bridge_adapters.opencode.versions import login_advice


class Choices:
    def __init__(self, instance: Instance, link: Link, spec: SessionSpec) -> None:
        self._instance = instance
        self._link = link
        self._spec = spec
        self.agent = leading(instance.agents).get(spec.agent, {}) if spec.agent else instance.main_agent
        """Empty if OpenCode has none of that name."""
        self._variant: str | None = None
        self._own = ""
        self._model = spec.model
        """With none, OpenCode keeps to the agent's or the conversation's own."""
        self._settled = False
        """The instance's models do not change, and the conversation keeps the one that it was last sent."""

    async def settle(self, conversation: str) -> TurnEnded | None:
        """Returns the turn's end if it cannot begin."""
        if self._settled:
            return None
        if self._spec.agent and not self.agent:
            others = f"It has {', '.join(leading(self._instance.agents))}. /agent chooses another."
            why = f"OpenCode has no agent {self._spec.agent!r} that can lead a session here. {others}"
            return TurnEnded(status="failed", error=why, problem=Problem.UNKNOWN_AGENT)
        if not self._model and (no_model := await self._settle_model(conversation)):
            return no_model
        if self._spec.agent and (hidden := hidden_tools_notice(self.agent, [tool.name for tool in self._link.tools])):
            self._link.emit(hidden)
        if (effort := self._spec.effort) and (model := self._instance.models.listed.get(self.model)):
            self._variant = nearest_effort(effort, model.efforts)
            if caveat := effort_caveat(effort, model.efforts, self.model):
                self._link.emit(Notice(text=caveat))
        self._settled = True
        return None

    @property
    def model(self) -> str:
        """The one that answers, once that is settled."""
        return self._model or self._own

    async def _settle_model(self, conversation: str) -> TurnEnded | None:
        """Left to itself, OpenCode may take a model that needs a pick."""
        instance, models = self._instance, self._instance.models
        stored = as_object(await instance.request("GET", f"/session/{conversation}"))
        last = model_id(stored.get("model")) if self._spec.model is None else ""
        own = self._own = model_id(self.agent.get("model")) or last
        if own and not models.objection(own):
            return None
        if models.default is None:
            why = login_advice(instance.server.context) or models.why_no_default()
            return TurnEnded(status="failed", error=why, problem=Problem.LOGGED_OUT)
        if unpicked := own or models.passed_over:
            words = f"OpenCode would use {unpicked}, which is {models.objection(unpicked)}"
            self._link.emit(Notice(text=f"{words}. The session runs on {models.default}, unless you pick another."))
        self._model = models.default
        return None

    def of_message(self) -> dict[str, Any]:
        named = {"agent": self._spec.agent or self._instance.agent, "variant": self._variant}
        choices: dict[str, Any] = {key: value for key, value in named.items() if value}
        if self._model:
            provider, _, model = self._model.partition("/")
            choices["model"] = {"providerID": provider, "modelID": model}
        return choices
