"""Sending the live stream down a WebSocket."""

import asyncio
import contextlib
import struct

import anyio
from aiohttp import WSCloseCode, web

from bridge.hub.journal.feed import Subscription
from bridge.model.errors import InvalidInput
from bridge.model.tasks import TaskScope

SOCKETS = web.AppKey("sockets", dict[web.WebSocketResponse, Subscription])
_WRITE_BYTES = 1 << 16


async def stream_to(request: web.Request, subscription: Subscription) -> web.StreamResponse:
    socket = web.WebSocketResponse(protocols=("bridge",), compress=False, max_msg_size=1024, timeout=1)
    if not socket.can_prepare(request):
        raise InvalidInput("This route needs a WebSocket upgrade.")
    await socket.prepare(request)
    tasks = TaskScope()
    tasks.spawn(_send(request, socket, subscription))
    request.app[SOCKETS][socket] = subscription
    try:
        async for _ in socket:  # Clients have nothing to say, but reading notices when they leave.
            pass
    finally:
        del request.app[SOCKETS][socket]
        await tasks.close()
    return socket


def _text_frame(payload: bytes) -> bytes:
    """RFC 6455, section 5.2: final, text, and not masked."""
    size = len(payload)
    if size < 126:
        return struct.pack("!BB", 0x81, size) + payload
    return (struct.pack("!BBH", 0x81, 126, size) if size < 1 << 16 else struct.pack("!BBQ", 0x81, 127, size)) + payload


async def _send(request: web.Request, socket: web.WebSocketResponse, subscription: Subscription) -> None:
    """aiohttp makes a system call for each frame, which under load costs more than all the rest. So these share one."""
    try:
        async for first in subscription:
            if socket.closed or request.transport is None or request.transport.is_closing():
                return
            request.transport.write(b"".join(map(_text_frame, (first, *subscription.more_at_hand(_WRITE_BYTES)))))
            await request.writer.drain()
    except ConnectionError:
        pass
    except Exception:
        # An open socket that has gone quiet would look like a hub at rest.
        with anyio.CancelScope(shield=True):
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
