"""Sending the live stream down a WebSocket."""

import asyncio
import contextlib

from aiohttp import WSCloseCode, WSMsgType, web

from bridge.hub.feed import Subscription
from bridge.model.errors import InvalidInput

SOCKETS = web.AppKey("sockets", dict[web.WebSocketResponse, Subscription])


async def stream_to(request: web.Request, subscription: Subscription) -> web.StreamResponse:
    socket = web.WebSocketResponse(protocols=("bridge",), compress=False, max_msg_size=1024, timeout=1)
    if not socket.can_prepare(request):
        raise InvalidInput("This route needs a WebSocket upgrade.")
    await socket.prepare(request)
    sending = asyncio.create_task(_send(socket, subscription))
    request.app[SOCKETS][socket] = subscription
    try:
        async for _ in socket:  # clients have nothing to say; reading notices when they leave
            pass
    finally:
        del request.app[SOCKETS][socket]
        sending.cancel()
    return socket


async def _send(socket: web.WebSocketResponse, subscription: Subscription) -> None:
    try:
        async for frame in subscription:
            await socket.send_frame(frame, WSMsgType.TEXT)
    except ConnectionError:
        pass
    except Exception:
        # An open socket that has gone quiet would look like a hub at rest.
        await socket.close(code=WSCloseCode.INTERNAL_ERROR)
        raise


async def close_sockets(app: web.Application) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(1):
            await asyncio.gather(*(_close(socket, subscription) for socket, subscription in app[SOCKETS].items()))


async def _close(socket: web.WebSocketResponse, subscription: Subscription) -> None:
    while subscription.has_more:
        await asyncio.sleep(0.01)
    await socket.close(code=WSCloseCode.GOING_AWAY)
