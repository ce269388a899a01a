"""One adapter on its real host, with a recording link in place of the hub: for tests of what only that host does."""

import asyncio
import contextlib
import inspect
import json
import uuid
from dataclasses import dataclass
from pathlib import Path

from bridge.model.adapter import Adapter, HostContext, Launch, Prompt, SessionSpec, ToolSpec, Verdict
from bridge.model.calls import Shell
from bridge.model.cards import Reply
from bridge.model.events import TurnEnded
from bridge.model.modes import Mode
from bridge.scripted import script
from bridge.scripted.home import scratch_environment
from bridge.scripted.server import ScriptedModel, serve
from tests.support.hosts import SHORT_LIVED, program
from tests.support.waiting import until


def allow(call, wrapper=None):
    launch = Launch({"BRIDGE_COMMAND": "test"}, wrapper) if isinstance(call.action, Shell) else None
    return Verdict(True, launch=launch)


class RecordingLink:
    tools = (ToolSpec("echo", "Says its text back", {"type": "object", "properties": {"text": {"type": "string"}}}),)

    def __init__(self, mode=Mode.ASK, decide=allow):
        self.mode = mode
        self.decide = decide
        self.is_trusted = False
        self.reply = Reply(True, "accepted")
        self.events, self.calls, self.requests = [], [], []
        self.conversation = self.lost_because = None

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def reminder(self):
        return f"You are in {self.mode} mode."

    def emit(self, event):
        self.events.append(event)

    def remember(self, conversation):
        self.conversation = conversation

    def saved(self, path):
        pass

    def made_image(self, call, image, prompt, agent=None):
        pass

    def returned(self, call, result):
        pass

    def lost(self, detail):
        self.lost_because = detail

    async def gate(self, call):
        self.calls.append(call)
        verdict = self.decide(call)
        return await verdict if inspect.isawaitable(verdict) else verdict

    async def trusted(self):
        return self.is_trusted

    async def mask(self, result):
        return result

    async def ask(self, questions, call, agent=None):
        self.requests.append(("ask", questions, call, agent))
        return self.reply

    async def propose_plan(self, plan, call, agent=None):
        self.requests.append(("propose_plan", plan, call, agent))
        return self.reply

    async def call_tool(self, name, arguments, call, agent=None):
        self.requests.append(("call_tool", name, arguments, call, agent))
        return Reply(True, f"echo: {arguments.get('text')}")


@dataclass
class AdapterRig:
    adapter: Adapter
    model: ScriptedModel
    env: dict[str, str]
    home: Path
    workspace: Path

    async def open(self, link, model=None, conversation=None, cwd=None):
        spec = SessionSpec(uuid.uuid4().hex, cwd or self.workspace, model, "Instructions of the hub.", conversation)
        return await self.adapter.open(spec, link)

    async def turn(self, session, link, steps):
        """Plays the steps and returns the event that ended the turn."""
        ended = len(link.of(TurnEnded))
        await session.prompt(Prompt(script.prompt(steps)))
        await until(lambda: len(link.of(TurnEnded)) > ended or link.lost_because)
        assert link.lost_because is None
        return link.of(TurnEnded)[ended]

    def model_saw(self, text):
        return any(json.dumps(text)[1:-1] in json.dumps(request) for request in self.model.requests)


@contextlib.asynccontextmanager
async def adapter_rig(host, folder, mcp_servers=None, permissive=True, env=None, label=None):
    """No process starts before the first `open`, so a test can still change the files in `home` and `workspace`."""
    home, workspace, private = (folder / name for name in ("home", "workspace", "adapter"))
    workspace.mkdir(parents=True, exist_ok=True)
    private.mkdir(exist_ok=True)
    executable = program(label or host.name)
    async with serve([host]) as model:
        scratch = scratch_environment(home, model, [host], [executable], mcp_servers, permissive)
        env = scratch | SHORT_LIVED | (env or {})
        adapter = host.adapter(HostContext(executable, env, private))
        try:
            yield AdapterRig(adapter, model, env, home, workspace)
        finally:
            await asyncio.shield(adapter.close())
