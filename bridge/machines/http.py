"""HTTP to the hub at a link's far end: one request a connection, and no retry, redirect, cookie or compression."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, field

import h11
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, WebSocketException

from bridge.machines.replies import MAX_REPLY_BYTES, printable, read_reply
from bridge.model.errors import BridgeError, Conflict, InvalidInput, NotFound, RemoteError, TooLarge
from bridge.model.machines import BadReply
from bridge.model.records import Record

# A 401 is left out: a client would take it for this hub's, and forget its token.
_ERRORS: dict[int, type[BridgeError]] = {400: InvalidInput, 404: NotFound, 409: Conflict, 413: TooLarge}
_NOT_ITS_TO_SAY = ("unauthorized", "forbidden", "link_down", "upgraded")


@dataclass(frozen=True, slots=True)
class HubRequest:
    method: str
    target: str
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)


class _Detail(Record):
    code: str
    message: str


class _Failure(Record):
    error: _Detail


async def exchange(end: socket.socket, request: HubRequest) -> bytes:
    """Gives the body of a success, and raises a failure as our own error. `ConnectionError` if no whole reply came."""
    loop, http = asyncio.get_running_loop(), h11.Connection(h11.CLIENT)
    headers = {"Host": "localhost", "Connection": "close", "Content-Length": str(len(request.body)), **request.headers}
    status, body = 0, bytearray()
    with end:
        end.setblocking(False)
        try:
            head = http.send(h11.Request(method=request.method, target=request.target, headers=list(headers.items())))
        except (h11.LocalProtocolError, UnicodeError):
            raise InvalidInput("The address or a header has a character that HTTP does not allow.") from None
        with contextlib.suppress(ConnectionError):  # It may have refused the body, and said why.
            await loop.sock_sendall(end, head + request.body)
        received, chunk = 0, b""
        try:
            while not isinstance(event := http.next_event(), h11.EndOfMessage):
                if event is h11.NEED_DATA:
                    http.receive_data(chunk := await loop.sock_recv(end, 1 << 18))
                    if (received := received + len(chunk)) > MAX_REPLY_BYTES:
                        raise BadReply(f"Its reply has more than {MAX_REPLY_BYTES >> 20} MiB, which is the limit.")
                elif isinstance(event, h11.Response):
                    status = event.status_code
                elif isinstance(event, h11.Data):
                    body += event.data
                else:
                    raise BadReply("Its reply is not one that a hub gives.")
        except h11.RemoteProtocolError:
            raise BadReply("Its reply is not HTTP.") if chunk else ConnectionResetError() from None
    if not 200 <= status < 300:
        raise _error_of(status, bytes(body))
    return bytes(body)


def _error_of(status: int, body: bytes) -> BridgeError:
    detail, kind = read_reply(_Failure, body).error, _ERRORS.get(status, RemoteError)
    lines = detail.message[: kind.most_characters].splitlines()
    error = kind("\n".join("".join(each if each.isprintable() else " " for each in line) for line in lines))
    if detail.code.isidentifier() and detail.code not in _NOT_ITS_TO_SAY:
        error.code = printable(detail.code, 40)
    return error


@contextlib.asynccontextmanager
async def event_socket(end: socket.socket, query: str) -> AsyncGenerator[ClientConnection, None]:
    with end:
        try:
            stream = await connect(
                f"ws://localhost/api/stream?{query}",
                sock=end,
                proxy=None,
                compression=None,
                # The link has pings of its own.
                ping_interval=None,
                open_timeout=30,
                max_size=MAX_REPLY_BYTES,
                max_queue=2,
            )
        except InvalidStatus as error:
            raise _error_of(error.response.status_code, bytes(error.response.body)) from None
        except (WebSocketException, ValueError, TimeoutError) as error:
            raise ConnectionResetError from error
        try:
            yield stream
        finally:
            stream.transport.abort()
