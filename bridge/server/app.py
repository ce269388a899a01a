"""The server: the API and the panel behind their guard, on a port."""

import asyncio
import contextlib
import errno
import functools
import socket
from collections.abc import AsyncIterator, Collection

from aiohttp import web
from aiohttp.typedefs import Handler

from bridge.hub.hub import Hub
from bridge.model.errors import Conflict
from bridge.server import openapi, panel
from bridge.server.chat_door import ChatDoor
from bridge.server.dispatch import ApiDispatcher
from bridge.server.errors import MAX_BODY_BYTES, JsonRequestHandler, as_json_errors
from bridge.server.guard import guard
from bridge.server.idempotency import Replies, idempotency
from bridge.server.machines_door import MACHINES, MachinesDoor
from bridge.server.preview.door import PREVIEWS, PreviewDoor, contain, divert_previews
from bridge.server.push_door import PushDoor
from bridge.server.rate import is_stop, rate_limit
from bridge.server.routes import all_routes
from bridge.server.routing import CHAT, HUB, PUSH
from bridge.server.stream import SOCKETS, close_sockets


def bind(address: str, port: int) -> socket.socket:
    """Apart from `serving`, so that a port in use is found before anything else is started."""
    try:
        return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Conflict(f"Port {port} is in use. Pick another with --port, or any free one with --port 0.") from None
        raise Conflict(f"Cannot listen on {address}, port {port}: {error.strerror}.") from None


@contextlib.asynccontextmanager
async def serving(
    hub: Hub, listener: socket.socket, token: str, allowed_hosts: Collection[str] = (), chat: bool = False
) -> AsyncIterator[None]:
    replies = Replies(hub.context.data.replies)
    for_the_hub = [guard(token, allowed_hosts), rate_limit(), idempotency(replies), _wait_for_the_log]
    app = web.Application(middlewares=[as_json_errors, divert_previews, *for_the_hub], client_max_size=MAX_BODY_BYTES)
    app[HUB], app[SOCKETS], app[CHAT] = hub, {}, ChatDoor(hub, runs_channels=chat)
    app[MACHINES] = MachinesDoor(hub.context)
    app[PUSH] = PushDoor(hub, app[MACHINES], notifies=chat)
    app[PREVIEWS] = PreviewDoor(hub, token)
    app.on_cleanup.append(app[PREVIEWS].close)
    app.router.add_get("/api/openapi.json", _openapi)
    app.router.add_route("*", "/api/{path:(?!openapi.json$)(?s:.*)}", ApiDispatcher().handle)
    app.router.add_get("/{path:(?!api(?:/|$)).*}", panel.serve_file)
    app.on_response_prepare.append(_add_safety_headers)
    # This order lets clients hear how each turn ended.
    app.on_shutdown.extend([_close_hub, close_sockets])
    runner = web.AppRunner(app, shutdown_timeout=1)
    await runner.setup()
    try:
        assert runner.server
        connect = functools.partial(JsonRequestHandler, runner.server)
        with contextlib.closing(await asyncio.get_running_loop().create_server(connect, sock=listener)):
            app[CHAT].start_if_set_up()
            app[PUSH].start_if_set_up()
            if chat:
                app[MACHINES].start_if_set_up()
            yield
    finally:
        await runner.cleanup()


@web.middleware
async def _wait_for_the_log(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.method in ("POST", "PATCH", "DELETE") and not is_stop(request):
        await request.app[HUB].wait_for_log()
    return await handler(request)


async def _close_hub(app: web.Application) -> None:
    await app[CHAT].close()  # This comes first, so that no message starts a turn in a hub that is closing.
    await app[PUSH].close()
    await app[MACHINES].close()
    await app[HUB].close()


async def _openapi(request: web.Request) -> web.Response:
    return web.json_response(openapi.document(all_routes()))


async def _add_safety_headers(request: web.Request, response: web.StreamResponse) -> None:
    if contain(request, response):
        return
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Content-Security-Policy"] = panel.CONTENT_SECURITY_POLICY
    response.headers["Referrer-Policy"] = "no-referrer"
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
