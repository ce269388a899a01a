"""Carrying one request, or one WebSocket, between the browser and a session's server."""

import asyncio
import contextlib
from collections.abc import AsyncIterable
from urllib.parse import urljoin

import httpcore
import websockets
from aiohttp import WSCloseCode, WSMsgType, web
from websockets.frames import EXTERNAL_CLOSE_CODES
from websockets.typing import Subprotocol

from bridge.model.errors import BridgeError
from bridge.model.tasks import TaskScope
from bridge.server.preview import headers
from bridge.server.preview.documents import fitted
from bridge.server.preview.origins import Origins
from bridge.server.preview.upstream import WATCH_SECONDS, PreviewServers, Unreachable

_MAX_MESSAGE_BYTES = 64 << 20
_DECODED_BY_AIOHTTP = ("gzip", "deflate", "br", "zstd")
_FAILURES = (httpcore.NetworkError, httpcore.ProtocolError, OSError, websockets.InvalidHandshake)


class LeadsOut(Exception):
    """A server redirected to this address, which is outside the preview."""


def is_document(request: web.Request) -> bool:
    return request.headers.get("Sec-Fetch-Dest") in ("iframe", "frame")


def is_websocket(request: web.Request) -> bool:
    return request.headers.get("Upgrade", "").lower() == "websocket"


class PreviewExchange:
    def __init__(self, request: web.Request, upstream: PreviewServers, origins: Origins, port: int) -> None:
        self._request = request
        self._upstream = upstream
        self._origins = origins
        self._port = port
        self._headers = headers.to_server(request.headers.items(), origins)
        self._begun: web.StreamResponse | None = None

    async def run(self) -> web.StreamResponse:
        granted = await self._upstream.is_granted(self._port)
        tasks = TaskScope()
        try:
            async with asyncio.timeout(None) as limit:
                tasks.spawn(self._watch(limit, granted))
                return await (self._websocket() if is_websocket(self._request) else self._http())
        except (*_FAILURES, Unreachable) as error:
            if self._begun is None:
                silent = Unreachable(f"The server on port {self._port} does not answer in plain HTTP.")
                raise error if isinstance(error, Unreachable) else silent from None
            if self._request.transport:
                self._request.transport.close()  # A body that was cut short must not look whole.
            return self._begun
        finally:
            await tasks.close()

    async def _watch(self, limit: asyncio.Timeout, granted: bool) -> None:
        """A quiet stream would otherwise outlast its page, or the grant of its port."""
        with contextlib.suppress(Unreachable, BridgeError):
            while self._request.transport:
                await asyncio.sleep(WATCH_SECONDS)
                if granted:
                    await self._upstream.is_granted(self._port)
        with contextlib.suppress(RuntimeError):  # The stream has just ended by itself.
            limit.reschedule(0)

    async def _http(self) -> web.StreamResponse:
        request = self._request
        url = httpcore.URL(scheme="http", host="localhost", port=self._port, target=_raw(request.raw_path))
        sent = [(_raw(name), _raw(value)) for name, value in self._request_headers()]
        content = request.content.iter_any() if request.body_exists else None
        async with self._upstream.pool.stream(request.method, url, headers=sent, content=content) as answer:
            given = [(name.decode().lower(), value.decode(errors="replace")) for name, value in answer.headers]
            response = self._response(answer.status, given)
            body: AsyncIterable[bytes] = answer.aiter_stream()
            if is_document(request):
                response.headers["Cache-Control"] = "no-store"
                if response.content_type == "text/html" and "Content-Encoding" not in response.headers:
                    response.headers.popall("Content-Length", None)
                    body = fitted(body, self._origins)
            self._begun = response
            await response.prepare(request)
            async for chunk in body:
                await response.write(chunk)
        return response

    def _request_headers(self) -> headers.Headers:
        dropped = {"transfer-encoding"}
        if is_document(self._request):
            dropped |= {"if-none-match", "if-modified-since"}
        if self._request.headers.get("Content-Encoding", "").lower() in _DECODED_BY_AIOHTTP:
            dropped |= {"content-encoding", "content-length"}
        kept = [(name, value) for name, value in self._headers if name.lower() not in dropped]
        return [("Host", f"localhost:{self._port}"), ("Accept-Encoding", "identity"), *kept]

    def _response(self, status: int, given: headers.Headers) -> web.StreamResponse:
        response = web.StreamResponse(status=status, headers=headers.to_browser(given, self._origins, self._port))
        if any(name == "transfer-encoding" for name, _ in given):
            response.headers.popall("Content-Length", None)
        if (location := dict(given).get("location")) is not None:
            with contextlib.suppress(ValueError):
                location = urljoin(f"http://localhost:{self._port}{self._request.raw_path}", location)
            if inside := self._origins.for_browser(location, self._port):
                response.headers["Location"] = inside
            elif 300 <= status < 400:
                raise LeadsOut(location)
        return response

    async def _websocket(self) -> web.StreamResponse:
        """The server is asked first, since Vite takes an open socket to mean that it is back."""
        offered = self._request.headers.get("Sec-WebSocket-Protocol", "").replace(",", " ").split()
        with await self._upstream.socket_to(self._port) as connected:
            async with websockets.connect(
                f"ws://localhost:{self._port}{self._request.raw_path}",
                sock=connected.dup(),
                subprotocols=[Subprotocol(each) for each in offered] or None,
                additional_headers=self._headers,
                user_agent_header=None,
                compression=None,
                ping_interval=None,
                close_timeout=1,
                max_size=_MAX_MESSAGE_BYTES,
            ) as server:
                chosen = [server.subprotocol] if server.subprotocol else []
                page = web.WebSocketResponse(protocols=chosen, compress=False, max_msg_size=_MAX_MESSAGE_BYTES)
                await page.prepare(self._request)
                self._begun = page
                await asyncio.gather(_to_server(page, server), self._to_page(server, page))
                return page

    async def _to_page(self, server: websockets.ClientConnection, page: web.WebSocketResponse) -> None:
        with contextlib.suppress(websockets.ConnectionClosed):
            async for message in server:
                await (page.send_str(message) if isinstance(message, str) else page.send_bytes(message))
        if server.close_code == WSCloseCode.ABNORMAL_CLOSURE and self._request.transport:
            self._request.transport.close()  # Pages reconnect only after a close that was not clean.
        else:
            await page.close(code=_sendable(server.close_code), message=(server.close_reason or "").encode())


async def _to_server(page: web.WebSocketResponse, server: websockets.ClientConnection) -> None:
    with contextlib.suppress(websockets.ConnectionClosed):
        async for message in page:
            if message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                await server.send(message.data)
    await server.close(_sendable(page.close_code))


def _sendable(code: int | None) -> int:
    return code if code and (code in EXTERNAL_CLOSE_CODES or 3000 <= code < 5000) else WSCloseCode.OK


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
