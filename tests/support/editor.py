"""An editor, played with the official SDK's client."""

import asyncio
import contextlib
import socket

import acp
from acp import schema

from bridge.cli.acp.keeper import HubKeeper
from bridge.cli.acp.stdio import converse
from bridge.cli.client import Client
from bridge.scripted import script
from bridge.server.address import Address
from tests.support.api import TOKEN
from tests.support.cli import BRIDGE, PIPE
from tests.support.waiting import until

_LINE_BYTES = 1 << 24


def wire(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


class Asked:
    def __init__(self, call, options):
        self.call, self.options, self.reply = call, options, asyncio.get_running_loop().create_future()

    def choose(self, option):
        outcome = schema.AllowedOutcome(option_id=option) if option else schema.DeniedOutcome()
        self.reply.set_result(schema.RequestPermissionResponse(outcome=outcome))

    @property
    def text(self):
        return "\n".join(each["content"]["text"] for each in self.call["content"] if each["type"] == "content")


class Editor:
    def __init__(self):
        self.updates, self.requests, self._taken = [], [], 0

    async def start(self, writer, reader, **abilities):
        self.agent = acp.connect_to_agent(self, writer, reader, use_unstable_protocol=True)
        self.hello = await self.agent.initialize(1, schema.ClientCapabilities.model_validate(abilities))

    async def session_update(self, session_id, update, **_):
        self.updates.append(wire(update))

    async def request_permission(self, session_id, tool_call, options, **_):
        self.requests.append(Asked(wire(tool_call), {each.option_id: each.kind for each in options}))
        return await self.requests[-1].reply

    async def create_elicitation(self, message, mode, **_):
        self.requests.append(Asked(wire(mode), {}))
        return await self.requests[-1].reply

    async def new(self, cwd, **more):
        self.opened = await self.agent.new_session(str(cwd), **{"mcp_servers": [], **more})
        self.id = self.opened.session_id
        return self.id

    async def load(self, cwd, id):
        self.id, self.opened = id, await self.agent.load_session(cwd=str(cwd), session_id=id, mcp_servers=[])

    def prompt(self, steps, *blocks):
        """A task, whose result is why the turn stopped."""
        text = schema.TextContentBlock(text=steps if isinstance(steps, str) else script.prompt(steps))

        async def prompt():
            return (await self.agent.prompt(session_id=self.id, prompt=[text, *blocks])).stop_reason

        return asyncio.create_task(prompt())

    async def asked(self):
        await until(lambda: self.requests[self._taken :])
        self._taken += 1
        return self.requests[self._taken - 1]

    def of(self, kind):
        return [each for each in self.updates if each["sessionUpdate"] == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(each["content"].get("text", "") for each in self.of(kind))

    def calls(self):
        """Each as it stands after its updates."""
        calls = {}
        for each in self.updates:
            if each["sessionUpdate"] == "tool_call":
                assert each["toolCallId"] not in calls
                calls[each["toolCallId"]] = dict(each)
            elif each["sessionUpdate"] == "tool_call_update":
                calls[each["toolCallId"]] |= each
        return list(calls.values())


@contextlib.asynccontextmanager
async def editor_of(api=None, keeper=None, **abilities):
    """With the agent in this process, on the test's hub. Leaving it is what the editor's death is to the agent."""
    address = api and Address(api.url, TOKEN)
    keeper = keeper or HubKeeper(lambda: client_of(address), lambda: address)
    ours, theirs = [await asyncio.open_connection(sock=each, limit=_LINE_BYTES) for each in socket.socketpair()]
    serving = asyncio.create_task(converse(keeper, {"host": "fake"}, *theirs))
    editor = Editor()
    try:
        await editor.start(ours[1], ours[0], **{"session": {"notices": {}}, **abilities})
        yield editor
    finally:
        ours[1].close()
        await serving
        theirs[1].close()
        await editor.agent.close()


@contextlib.asynccontextmanager
async def client_of(address, private=False):
    yield Client(address, private)


@contextlib.asynccontextmanager
async def editor_running(env, *options):
    """With `bridge acp` as its child."""
    process = await asyncio.create_subprocess_exec(
        BRIDGE, "acp", *options, env=env, cwd="/", stdin=PIPE, stdout=PIPE, stderr=PIPE, limit=_LINE_BYTES
    )
    editor = Editor()
    editor.process = process
    try:
        await editor.start(process.stdin, process.stdout, session={"notices": {}})
        yield editor
    finally:
        process.stdin.close()
        editor.errors = (await process.stderr.read()).decode()
        await process.wait()
        await editor.agent.close()
