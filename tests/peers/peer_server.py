"""An agent on the official SDK's server. The first word of a message says what it does."""

import asyncio
import contextlib
import socket

import uvicorn
from a2a import helpers, types
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette
from starlette.responses import Response

from tests.support.waiting import until

CARD = "/.well-known/agent-card.json"
KINDS = {
    "docs": ("JSONRPC", "1.0", True),
    "polled": ("JSONRPC", "1.0", False),
    "rest": ("HTTP+JSON", "1.0", True),
    "older": ("JSONRPC", "0.3.0", True),
}
"""Each one's binding and version, and whether it streams."""


class Agent(AgentExecutor):
    def __init__(self):
        self.heard, self.cancelled, self.parts = [], [], []

    async def execute(self, context, queue):
        text = context.get_user_input()
        self.heard.append((text, context.context_id, context.task_id))
        word, _, rest = text.partition(" ")
        if word == "say" and not context.current_task:
            return await queue.enqueue_event(helpers.new_text_message(rest, context_id=context.context_id))
        task = TaskUpdater(queue, context.task_id, context.context_id)

        def message(words):
            return task.new_agent_message([types.Part(text=words)])

        if not context.current_task:
            await queue.enqueue_event(helpers.new_task_from_user_message(context.message))
        await task.start_work(message("Looking it up."))
        if word == "ask":
            return await task.requires_input(message(rest))
        if word in ("fail", "reject", "login"):
            return await {"fail": task.failed, "reject": task.reject, "login": task.requires_auth}[word](message(rest))
        if word == "crash":
            raise RuntimeError("The index is on fire")
        if word == "hang":
            await asyncio.Future()
        parts = self.parts if word == "parts" else [types.Part(text=each) for each in text.split("|")]
        for number, part in enumerate(parts):
            await task.add_artifact([part], artifact_id="answer", append=number > 0)
        return await task.complete()

    async def cancel(self, context, queue):
        self.cancelled.append(context.task_id)
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


class PeerServer:
    """Serves each of `KINDS` under its name. `canned` maps a path to a response that is sent instead."""

    def __init__(self, port, scheme):
        self.port, self.url = port, f"{scheme}://127.0.0.1:{port}"
        self.agent, self.requests, self.canned, self.handlers = Agent(), [], {}, []
        self._app = Starlette(routes=[route for kind in KINDS for route in self._routes(kind)])

    def _routes(self, kind):
        binding, version, streams = KINDS[kind]
        address = types.AgentInterface(url=f"{self.url}/{kind}", protocol_binding=binding, protocol_version=version)
        card = types.AgentCard(
            name="Librarian",
            description="Knows the \x1b[31mmanual.",
            version="2.1",
            supported_interfaces=[address],
            capabilities=types.AgentCapabilities(streaming=streams),
            skills=[types.AgentSkill(id="find", name="Find", description="Finds a page.")],
        )
        self.handlers.append(handler := DefaultRequestHandler(self.agent, InMemoryTaskStore(), card))
        yield from create_agent_card_routes(card, card_url=f"/{kind}{CARD}")
        if binding == "JSONRPC":
            yield from create_jsonrpc_routes(handler, f"/{kind}", enable_v0_3_compat=version != "1.0")
        else:
            yield from (each for each in create_rest_routes(handler, path_prefix=f"/{kind}") if kind in each.path)

    async def __call__(self, scope, receive, send):
        self.requests.append((scope["path"], {name.decode(): value.decode() for name, value in scope["headers"]}))
        await self.canned.get(scope["path"], self._app)(scope, receive, send)

    def can(self, path, body=b"", status=200, **headers):
        self.canned[path] = Response(body, status, {name.replace("_", "-"): each for name, each in headers.items()})


class _Server(uvicorn.Server):
    def capture_signals(self):
        return contextlib.nullcontext()


@contextlib.asynccontextmanager
async def peer_server(certificate=None):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        peer = PeerServer(listener.getsockname()[1], "https" if certificate else "http")
        options = {"lifespan": "off", "ws": "none", "log_config": None, "timeout_graceful_shutdown": 1}
        server = _Server(uvicorn.Config(peer, interface="asgi3", ssl_certfile=certificate, **options))
        serving = asyncio.create_task(server.serve([listener]))
        await until(lambda: server.started)
        try:
            yield peer
        finally:
            server.should_exit = True
            await serving
