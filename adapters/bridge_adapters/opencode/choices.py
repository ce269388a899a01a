"""The agent and the model that a session's messages name."""

from typing import Any

from bridge.model.adapter import Link
from bridge.model.errors import Problem
from bridge.model.events import Notice, TurnEnded
from bridge_adapters.opencode.instance import Instance
from bridge_adapters.opencode.models import model_id
from bridge_adapters.opencode.shapes import fields
from bridge_adapters.opencode.versions import login_advice


class Choices:
    def __init__(self, instance: Instance, link: Link, picked: str | None) -> None:
        self._instance = instance
        self._link = link
        self._picked = picked
        self._model = picked
        """With none, OpenCode keeps to the agent's or the conversation's own."""

    async def settle(self, conversation: str) -> TurnEnded | None:
        """Left to itself, OpenCode may fall back on a free model. Returns the turn's end if there is no other."""
        if self._picked:
            return None
        instance, models = self._instance, self._instance.models
        stored = fields(await instance.request("GET", f"/session/{conversation}"))
        own = model_id(instance.main_agent.get("model")) or model_id(stored.get("model"))
        if own and not models.needs_pick(own):
            self._model = None
            return None
        if models.default is None:
            why = login_advice(instance.server.context) or models.why_no_default()
            return TurnEnded(status="failed", error=why, problem=Problem.LOGGED_OUT)
        self._model = models.default
        if own:
            words = f"This conversation ran on {own}, a free model that may train on your code"
            self._link.emit(Notice(text=f"{words}. It goes on with {self._model}, unless you pick another."))
        return None

    def of_message(self) -> dict[str, Any]:
        choices: dict[str, Any] = {"agent": self._instance.agent} if self._instance.agent else {}
        if self._model:
            provider, _, model = self._model.partition("/")
            choices["model"] = {"providerID": provider, "modelID": model}
        return choices
