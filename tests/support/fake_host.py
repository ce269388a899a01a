"""A host with no process, played by the test, for the faults and races that a real one cannot produce on cue."""

import asyncio
from dataclasses import replace

from bridge.hub.context import Context
from bridge.hub.hosts.proof import PROOF_SESSION
from bridge.hub.settings.config import Config
from bridge.hub.settings.data_folder import DataFolder
from bridge.model.adapter import Host, HostPaths
from bridge.model.calls import Call, Shell, Unknown
from bridge.model.events import TurnEnded
from bridge.model.handback import Resumption
from tests.support.waiting import until


class FakeSession:
    def __init__(self, adapter, spec, link):
        self.spec, self.link, self.version = spec, link, adapter.version
        self.prompts = []
        self.compactions = []
        self.hangs = self.closed = False
        self.takes_steering = True
        self.takes_choices = False
        self.unsuited = set()

    async def prompt(self, prompt):
        self.prompts.append(prompt)

    async def compact(self, focus):
        self.compactions.append(focus)

    async def steer(self, prompt):
        return self.takes_steering

    async def interrupt(self, spared=()):
        if self.hangs:
            await asyncio.Future()
        self.end("stopped")

    async def choose(self, model, effort, agent):
        if self.takes_choices:
            self.spec = replace(self.spec, model=model, effort=effort, agent=agent)
        return self.takes_choices

    async def mode_changed(self):
        pass

    def suits(self, mode):
        return mode not in self.unsuited

    async def close(self):
        self.closed = True

    def end(self, status="completed", **more):
        self.link.emit(TurnEnded(status=status, **more))

    def call(self, action, id="c1", **more):
        action = Shell(action) if isinstance(action, str) else action
        return asyncio.create_task(self.link.gate(Call(id, "Tool", action, **more)))

    def tool(self, name, **arguments):
        return asyncio.create_task(self.link.call_tool(name, arguments, "t1"))


class FakeAdapter:
    def __init__(self):
        self.deleted = []
        self.sessions = []
        self.version = "1.0.0"
        self.offered = []
        self.own_agents = []
        self.no_images = None
        self.open_error = None
        self.may_open = asyncio.Event()
        self.may_open.set()

    async def logged_in(self):
        return True

    async def models(self):
        return self.offered

    async def why_no_images(self, model):
        return self.no_images

    async def agents(self):
        return self.own_agents

    async def open(self, spec, link):
        await self.may_open.wait()
        if self.open_error:
            raise self.open_error
        session = FakeSession(self, spec, link)
        if spec.id != PROOF_SESSION:
            self.sessions.append(session)
        return session

    async def close(self):
        pass

    async def hand_back(self, conversation):
        return Resumption(("--resume", conversation))

    async def delete(self, conversation):
        self.deleted.append(conversation)

    async def prompted(self, count=1):
        """The newest session, once the host has had this many prompts in all."""
        await until(lambda: sum(len(session.prompts) for session in self.sessions) >= count)
        return self.sessions[-1]


def fake_context(folder, adapter, **config):
    programs = folder / "bin"
    programs.mkdir(exist_ok=True)
    (programs / "fake").write_text("#!/bin/sh\necho 1.0.0\n")
    (programs / "fake").chmod(0o755)
    host = Host(
        name="fake",
        title="Fake",
        npm_package="fake-host",
        tested_version="1.0.0",
        login_command="fake login",
        control_files=(".fake",),
        paths=lambda env: HostPaths(secrets=(f"{env['HOME']}/.fake/login",), plans=(f"{env['HOME']}/.fake/plans",)),
        read_packet=lambda packet: Call("c", "Tool", Unknown("fake")),
        adapter=lambda context: adapter,
        scripted_module="",
    )
    env = {"HOME": str(folder / "home"), "PATH": f"{programs}:/usr/bin:/bin"}
    return Context(env, DataFolder(folder / "data"), Config(**({"sandbox": "off"} | config)), (host,))
