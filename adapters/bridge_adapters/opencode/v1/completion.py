"""One answer from version 1, on a server that has no plugins, no MCP servers and a database in memory."""

import asyncio
import glob
import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from bridge.model.adapter import HostContext
from bridge.model.completions import Completion
from bridge.model.errors import HostError, Problem
from bridge.model.events import TurnEnded
from bridge.sandbox.trees import remove_tree
from bridge_adapters.common.blanking import with_blanked
from bridge_adapters.common.completion import CALLED_A_TOOL, completion
from bridge_adapters.common.schema import Json, as_list, as_object, as_objects, as_text, as_texts
from bridge_adapters.opencode import locations, output, schemas
from bridge_adapters.opencode.agents import leading, main_agent
from bridge_adapters.opencode.model_ids import model_id
from bridge_adapters.opencode.models import Models
from bridge_adapters.opencode.picks import Picks, read_configs, read_picks
from bridge_adapters.opencode.project import OpenCodeProject, inline_config
from bridge_adapters.opencode.small import PendingAnswer
from bridge_adapters.opencode.v1.server import Server

_AGENT = "bridge-answer"
_SWITCHES = {
    "OPENCODE_DB": ":memory:",
    "OPENCODE_PURE": "1",
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
}
_NO_TOOLS = [{"permission": "*", "pattern": "*", "action": "deny"}]
"""A session's rules come after the user's, and a tool that they deny is not offered."""


class Version1Answers:
    def __init__(self, context: HostContext) -> None:
        self._context = context
        self._folder = Path(tempfile.mkdtemp(prefix="answers-", dir=context.folder)).resolve()
        self._pending = PendingAnswer()
        self._server = Server(replace(context, folder=self._folder), self._on_event, self._on_lost)
        self._session = ""
        self.alive = True
        self.models = Models({}, Picks())
        self.agents: dict[str, str] = {}

    async def start(self, resources: AsyncExitStack) -> "Version1Answers":
        env = self._context.env
        resources.push_async_callback(asyncio.to_thread, remove_tree, self._folder)
        resources.push_async_callback(self._server.close)
        settings = await asyncio.to_thread(self._settings)
        prefix = await asyncio.to_thread(with_blanked, self._context, self._instructions())
        await self._server.start_bare({**env, **_SWITCHES, **settings}, prefix)
        config = as_object(await self._request("GET", "/config"))
        agents, listing = as_list(await self._request("GET", "/agent")), await self._request("GET", "/config/providers")
        merged = {"model": config.get("model"), "small": config.get("small_model")}
        merged["providers"] = list(as_object(config.get("provider")))
        nowhere = OpenCodeProject(self._folder, (self._folder,), None)
        picks = await asyncio.to_thread(read_picks, merged, main_agent(agents, None), listing, nowhere, env)
        self.models = Models(listing, picks)
        self.agents = {name: model_id(agent.get("model")) for name, agent in leading(agents).items()}
        return self

    def _instructions(self) -> Iterator[Path]:
        """Those that it loads with no project. A config can add to the list, and none can take from it."""
        env = self._context.env
        folders, files = locations.user_folders(env), locations.user_config_files(env)
        yield from (folder / "AGENTS.md" for folder in folders)
        for config in (*read_configs([*files, *locations.managed_config_files()], env), inline_config(env)):
            for named in as_texts(config.get("instructions")):
                pattern = f"{glob.escape(str(locations.home(env)))}{named[1:]}" if named.startswith("~/") else named
                for folder in folders:
                    yield from (folder / found for found in glob.glob(pattern, root_dir=folder, recursive=True))

    def _settings(self) -> dict[str, str]:
        env = self._context.env
        try:
            config = inline_config(env)
        except ValueError as error:
            raise HostError(Problem.HOST_FAILED, f"OPENCODE_CONFIG_CONTENT cannot be read: {error}") from None
        files = [*locations.user_config_files(env), *locations.managed_config_files()]
        servers = {name for each in (*read_configs(files, env), config) for name in as_object(each.get("mcp"))}
        # An agent's prompt takes the place of OpenCode's own.
        prompt = "Follow the instructions at the end of this message."
        agent = {"mode": "primary", "hidden": True, "prompt": prompt, "permission": {"*": "deny"}}
        config |= {
            "mcp": {name: {"enabled": False} for name in servers},
            "agent": as_object(config.get("agent")) | {_AGENT: agent},
            "snapshot": False,
            "share": "disabled",
            "compaction": {"auto": False},
        }
        return {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}

    async def complete(self, model: str, system: str, text: str) -> Completion:
        created = await self._request("POST", "/session", {"title": _AGENT, "permission": _NO_TOOLS})
        self._session = as_text(as_object(created).get("id"))
        path, (provider, _, name) = f"/session/{self._session}", model.partition("/")
        message = {"agent": _AGENT, "model": {"providerID": provider, "modelID": name}, "system": system}
        self._pending = PendingAnswer()
        await self._request("POST", f"{path}/prompt_async", message | {"parts": [{"type": "text", "text": text}]})
        await self._pending.wait()
        _, *answers = as_objects(await self._request("GET", f"{path}/message")) or [{}]
        await self._request("DELETE", path)
        parts = [part for answer in answers for part in as_objects(answer.get("parts"))]
        steps = (part for part in parts if part.get("type") == "step-finish")
        used = [output.usage(step, model, self.models.listed.get(model), main=False) for step in steps]
        texts = [as_text(part.get("text")) for part in parts if part.get("type") == "text"]
        return completion(texts[-1] if texts else "", model, used)

    def _on_lost(self, detail: str) -> None:
        self.alive = False
        self._pending.lose(detail)

    def _on_event(self, directory: str, kind: str, event: Json) -> None:
        status = as_object(event.get("status"))
        if event.get("sessionID") != self._session:
            return
        if kind == "session.error":
            self._pending.end(output.turn_ended(event.get("error") or {}))
        elif kind == "session.status" and status.get("type") == "retry":
            retry = schemas.Retry.parse(status, "OpenCode's retry")
            self._pending.retry(output.retry_outcome(retry, time.time()), retry.message)
        elif as_object(event.get("part")).get("type") == "tool":
            self._pending.end(CALLED_A_TOOL)
        elif kind == "session.idle":
            self._pending.end(TurnEnded(status="completed"))

    async def _request(self, method: str, path: str, body: object = None) -> Any:
        return await self._server.request(method, path, str(self._folder), body)
