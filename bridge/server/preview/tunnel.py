"""A preview of another machine's session. Only a server's bare bytes cross the link, so this hub contains the page.

The hub there says which ports the page may reach, as it does for its own previews.
"""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterable, Awaitable, Callable
from http import HTTPStatus
from urllib.parse import quote, urlsplit

from aiohttp import WSCloseCode, WSMsgType, web
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosedError, InvalidStatus, WebSocketException

from bridge.machines.link import MachineLink
from bridge.machines.replies import printable
from bridge.model.errors import BridgeError, InvalidInput
from bridge.model.machines import BadReply, LinkCut, LinkDown
from bridge.model.previews import NewPreview, OpenedPreview
from bridge.model.tasks import TaskScope
from bridge.sandbox.ports import Streams
from bridge.server.preview.origins import Origins
from bridge.server.preview.upstream import WATCH_SECONDS, PreviewServers, SessionServers, Unreachable

_PIECE_BYTES = 1 << 16
_OPEN_SECONDS = 30


async def open_there(link: MachineLink, session: str, port: int | None) -> tuple[str, int]:
    """The preview's key on that machine, and its port. The address that comes with them is not used."""
    path = f"/api/sessions/{quote(session, safe='', errors='replace')}/preview"
    opened = await link.call("POST", path, OpenedPreview, NewPreview(port=port).model_dump())
    with contextlib.suppress(ValueError):
        named = Origins.parse(urlsplit(opened.url).netloc)
        if named and 0 < opened.port < 1 << 16 and port in (None, opened.port):
            return named[0].key, opened.port
    raise link.blamed(BadReply("Its reply is not the preview that was asked for."))


class RemoteServers(PreviewServers):
    def __init__(self, link: Callable[[], MachineLink], session: str, key: str) -> None:
        super().__init__()
        self._link = link
        self._session, self._key = session, key
        self._tasks = TaskScope()

    async def is_granted(self, port: int) -> bool:
        """The hub there ends the connections to a port whose grant is taken back."""
        return False

    async def close(self) -> None:
        await super().close()
        await self._tasks.close()

    async def connect(self, port: int) -> Streams:
        link = self._link()
        try:
            async with asyncio.timeout(_OPEN_SECONDS):
                tunnel = await self._tunnel(link, port)
        except (LinkDown, LinkCut, OSError, WebSocketException, ValueError):
            raise Unreachable(f"{link.machine.name} cannot be reached now. Its servers go on.") from None
        ours, theirs = socket.socketpair()
        streams = await asyncio.open_connection(sock=ours)
        self._tasks.spawn(_carry_for_page(tunnel, await asyncio.open_connection(sock=theirs), streams[0]))
        return streams

    async def _tunnel(self, link: MachineLink, port: int) -> ClientConnection:
        try:
            tunnel = await self._upgraded(link, port)
        except InvalidStatus as error:
            if error.response.status_code != HTTPStatus.NOT_FOUND:
                raise
            # That hub has restarted. A page whose server has since left the sandbox gets another key, and stays shut.
            try:
                await open_there(link, self._session, port)
            except BridgeError as refusal:
                raise Unreachable(printable(str(refusal))) from None
            tunnel = await self._upgraded(link, port)
        try:
            if refusal_there := await tunnel.recv(decode=True):
                raise Unreachable(printable(refusal_there))
        except BaseException:
            tunnel.transport.abort()
            raise
        return tunnel

    async def _upgraded(self, link: MachineLink, port: int) -> ClientConnection:
        return await connect(
            f"ws://localhost/api/previews/{self._key}/{port}",
            sock=await link.connect(),
            proxy=None,
            compression=None,
            open_timeout=None,
            ping_interval=None,
            max_size=2 * _PIECE_BYTES,
            max_queue=4,
        )


async def _carry_for_page(tunnel: ClientConnection, streams: Streams, page: asyncio.StreamReader) -> None:
    async def pieces() -> AsyncIterable[bytes]:
        try:
            while True:
                yield await tunnel.recv(decode=False)
        except ConnectionClosedError:
            # A body that ends with its connection would otherwise look whole.
            page.set_exception(ConnectionResetError())

    try:
        await _carry(pieces(), tunnel.send, streams)
    finally:
        tunnel.transport.abort()


async def serve_tunnel(request: web.Request, servers: SessionServers, port: int) -> web.StreamResponse:
    """The first frame is empty if the server was reached, and else says why not."""
    tunnel = web.WebSocketResponse(compress=False, max_msg_size=2 * _PIECE_BYTES, timeout=1)
    if not tunnel.can_prepare(request):
        raise InvalidInput("This route needs a WebSocket upgrade.")
    await tunnel.prepare(request)

    async def pieces() -> AsyncIterable[bytes]:
        async for message in tunnel:
            if message.type is WSMsgType.BINARY:
                await servers.check(port)  # A connection is kept for later requests, and the mode may have changed.
                yield message.data

    async def until_revoked() -> None:
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            await servers.check(port)

    is_whole = True
    with contextlib.suppress(ConnectionError):
        try:
            granted, streams = await servers.is_granted(port), await servers.connect(port)
        except (Unreachable, BridgeError) as error:
            await tunnel.send_str(str(error))
        except OSError:
            await tunnel.send_str(f"The server on port {port} does not answer.")
        else:
            with contextlib.closing(streams[1]):
                await tunnel.send_str("")
                await _carry(pieces(), tunnel.send_bytes, streams, *([until_revoked()] if granted else []))
                is_whole = streams[0].at_eof()
        await tunnel.close(code=WSCloseCode.OK if is_whole else WSCloseCode.BAD_GATEWAY)
    return tunnel


async def _carry(
    pieces: AsyncIterable[bytes], send: Callable[[bytes], Awaitable[None]], streams: Streams, *others: Awaitable[None]
) -> None:
    """Both ways, until either side ends. HTTP has no use for a connection that is half closed."""
    reader, writer = streams

    async def inwards() -> None:
        async for piece in pieces:
            writer.write(piece)
            await writer.drain()

    async def outwards() -> None:
        while piece := await reader.read(_PIECE_BYTES):
            await send(piece)

    ended, tasks = asyncio.Event(), TaskScope()

    async def to_its_end(work: Awaitable[None]) -> None:
        try:
            with contextlib.suppress(OSError, WebSocketException, Unreachable, BridgeError):
                await work
        finally:
            ended.set()

    try:
        for work in (inwards(), outwards(), *others):
            tasks.spawn(to_its_end(work))
        await ended.wait()
    finally:
        writer.close()
        await tasks.close()
