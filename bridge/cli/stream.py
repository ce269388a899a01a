"""The client's side of the event stream, which outlasts a broken connection."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator, Callable
from http import HTTPStatus
from typing import Any

import orjson
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, ConnectionClosedOK, InvalidStatus, WebSocketException
from websockets.frames import CloseCode

from bridge.model.errors import BridgeError
from bridge.server.address import Address

_RETRY_SECONDS = (0.1, 0.2, 0.5, 1, 2)
_STEADY_SECONDS = 5


class LinkBroke(Exception):
    """This machine's hub answers, but cannot reach the other machine whose stream it was to relay."""


def _is_the_links(error: Exception) -> bool:
    if isinstance(error, InvalidStatus):
        return error.response.status_code == HTTPStatus.BAD_GATEWAY
    closed = error.rcvd if isinstance(error, ConnectionClosed) else None
    return closed is not None and closed.code == CloseCode.TRY_AGAIN_LATER


async def follow_stream(
    address: Address, after: int, is_serving: Callable[[], bool], root: str = "/api"
) -> AsyncGenerator[dict[str, Any], None]:
    """Gives each stored event after `after` once, and the live ones. It ends when the hub is gone.

    `is_serving` is asked before each reconnection, since the port of a hub that has died may be a stranger's, who must
    not get the token. The library's own retry loop would neither ask that nor move `after` on.
    """
    delays = iter(_RETRY_SECONDS)
    while True:
        began, start = time.monotonic(), after
        try:
            async with contextlib.aclosing(_frames(address, root, after)) as frames:
                async for frame in frames:
                    event = orjson.loads(frame)
                    after = event.get("seq", after)
                    yield event
        except ConnectionClosedOK:
            return  # The hub closes the stream in order only when it shuts down.
        except (OSError, WebSocketException) as error:
            if _is_the_links(error):
                raise LinkBroke from None
            if isinstance(error, InvalidStatus) and error.response.status_code < HTTPStatus.INTERNAL_SERVER_ERROR:
                status = f"{error.response.status_code} {error.response.reason_phrase}"
                raise BridgeError(f"The hub refused its event stream ({status}). Run the command again.") from None
            if after > start or time.monotonic() - began > _STEADY_SECONDS:
                delays = iter(_RETRY_SECONDS)
        if (delay := next(delays, None)) is None:
            return
        await asyncio.sleep(delay)
        if not await asyncio.to_thread(is_serving):
            return


async def _frames(address: Address, root: str, after: int) -> AsyncGenerator[bytes, None]:
    socket = await connect(
        f"ws{address.url.removeprefix('http')}{root}/stream?after={after}",
        additional_headers={"Authorization": f"Bearer {address.token}"},
        # The hub is on this machine. A proxy would see the token, and a hub that is slow to answer is not gone.
        proxy=None,
        open_timeout=None,
        ping_interval=None,
        compression=None,
        max_size=None,
    )
    try:
        while True:
            yield await socket.recv(decode=False)
    finally:
        # A closing handshake would wait behind all the events that have not been read.
        socket.transport.abort()
