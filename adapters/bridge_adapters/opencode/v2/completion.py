"""One answer from version 2, on a server that has a throwaway database, and no plugin but `answer.js`."""

import asyncio
import json
import tempfile
import time
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from bridge.model.adapter import HostContext
from bridge.model.completions import Completion
from bridge.model.errors import HostError, Problem
from bridge.model.events import TurnEnded
from bridge.sandbox.trees import remove_tree
from bridge_adapters.common.completion import CALLED_A_TOOL, completion
from bridge_adapters.common.schema import Json, as_list, as_object, as_objects, as_text
from bridge_adapters.opencode.model_ids import model_id
from bridge_adapters.opencode.models import Models
from bridge_adapters.opencode.output import usage
from bridge_adapters.opencode.picks import Picks
from bridge_adapters.opencode.programs import install
from bridge_adapters.opencode.project import OpenCodeProject
from bridge_adapters.opencode.small import PendingAnswer
from bridge_adapters.opencode.v2 import output
from bridge_adapters.opencode.v2.choices import leading_agents
from bridge_adapters.opencode.v2.launch import sessionless_environment
from bridge_adapters.opencode.v2.models import read_models
from bridge_adapters.opencode.v2.server import SessionServer
from bridge_adapters.opencode.v2.settings import refuse_unread, users_files
from bridge_adapters.opencode.v2.storage import Storage

_NO_TOOLS = [{"action": "*", "resource": "*", "effect": "deny"}]


class Version2Answers:
    def __init__(self, context: HostContext) -> None:
        self._context = context
        self._folder = Path(tempfile.mkdtemp(prefix="answers-", dir=context.folder)).resolve()
        self._pending = PendingAnswer()
        self._server = SessionServer(
            replace(context, folder=self._folder), str(self._folder), self._on_event, self._on_lost
        )
        self._session = self._text = ""
        self._steps: list[Json] = []
        self.alive = True
        self.models = Models({}, Picks())
        self.agents: dict[str, str] = {}

    async def start(self, resources: AsyncExitStack) -> "Version2Answers":
        env, server, database = self._context.env, self._server, Storage(self._context, None)
        resources.push_async_callback(asyncio.to_thread, remove_tree, self._folder)
        resources.push_async_callback(database.close)
        resources.push_async_callback(server.close)
        await server.start(self._with_plugin(sessionless_environment(env, await database.prepare())))
        await database.lend_logins()
        await asyncio.to_thread(
            refuse_unread, users_files(env), as_objects(await server.request("GET", "/config")), env
        )
        self.models = await read_models(server, OpenCodeProject(self._folder, (self._folder,), None), env)
        listed = {as_text(each.get("id")): each for each in as_objects(await server.request("GET", "/agent"))}
        self.agents = {name: model_id(agent.get("model")) for name, agent in leading_agents(listed).items()}
        if not any(each.get("id") == "bridge.answer" for each in as_objects(await server.request("GET", "/plugin"))):
            raise HostError(Problem.HOST_FAILED, "OpenCode did not load the plugin by which bridge asks a small model.")
        return self

    def _with_plugin(self, env: dict[str, str]) -> dict[str, str]:
        (plugin := self._folder / "plugin").mkdir()
        install("v2/answer.js", plugin / "index.js")
        config = json.loads(env["OPENCODE_CONFIG_CONTENT"])
        rules = (("*", "deny"), (str(plugin), "allow"))
        config["policies"] += [{"action": "plugin.use", "resource": each, "effect": effect} for each, effect in rules]
        config |= {"plugins": [*as_list(config.get("plugins")), str(plugin)], "share": "disabled"}
        return env | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}

    async def complete(self, model: str, system: str, text: str) -> Completion:
        provider, _, name = model.partition("/")
        session = {"title": "bridge", "location": {"directory": str(self._folder)}, "permissions": _NO_TOOLS}
        created = await self._server.request(
            "POST", "/session", session | {"model": {"providerID": provider, "id": name}}
        )
        self._session = as_text(as_object(created).get("id"))
        self._pending, self._text, self._steps = PendingAnswer(), "", []
        question = json.dumps({"system": system, "text": text})
        await self._server.request("POST", f"/session/{self._session}/prompt", {"text": question})
        await self._pending.wait()
        used = [usage(step, model, self.models.listed.get(model), main=False) for step in self._steps]
        return completion(self._text, model, used)

    def _on_lost(self, detail: str) -> None:
        self.alive = False
        self._pending.lose(detail)

    def _on_event(self, kind: str, event: Json) -> None:
        if event.get("sessionID") != self._session:
            return
        match kind.removeprefix("session."):
            case "text.ended":
                self._text = as_text(event.get("text"))
            case "step.ended":
                self._steps.append(event)
            case "tool.input.started":
                self._pending.end(CALLED_A_TOOL)
            case "retry.scheduled":
                words = as_text(as_object(event.get("error")).get("message"))
                self._pending.retry(output.retry_outcome(event, time.time()), words)
            case "execution.succeeded":
                self._pending.end(TurnEnded(status="completed"))
            case "execution.failed":
                self._pending.end(output.failed_turn(event))
            case "execution.interrupted":
                self._pending.end(TurnEnded(status="stopped"))
