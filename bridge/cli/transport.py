"""One HTTP request to the hub. aiohttp's client takes longer to import than most commands take to run."""

import asyncio
import json
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

import h11

from bridge.server.address import Address

# Callers have quoted what is data, so the escapes and the separators that are left stay as they are.
_KEPT = "%/?&=+:@,;!$'()*"


async def exchange(address: Address, method: str, path: str, body: Mapping[str, object] | None) -> tuple[int, bytes]:
    """The answer's status and content. Raises `OSError` unless all of it has come. No proxy or redirect is followed."""
    hub, content = urlsplit(address.url), b"" if body is None else json.dumps(body).encode()
    headers = {"Host": hub.netloc, "Authorization": f"Bearer {address.token}", "Content-Length": str(len(content))}
    headers |= {} if body is None else {"Content-Type": "application/json"}
    request = h11.Request(method=method, target=quote(path, _KEPT, errors="surrogatepass"), headers=[*headers.items()])
    connection = h11.Connection(h11.CLIENT)
    reader, writer = await asyncio.open_connection(hub.hostname, hub.port)
    try:
        # The sending is not waited for, since the hub refuses a body that is too large before it has read it all.
        writer.write(connection.send(request) + connection.send(h11.Data(content)))
        return await _answer(connection, reader)
    except h11.RemoteProtocolError as error:
        raise ConnectionError(str(error)) from None
    finally:
        writer.transport.abort()


async def _answer(connection: h11.Connection, reader: asyncio.StreamReader) -> tuple[int, bytes]:
    status, parts = 0, []
    while True:
        match connection.next_event():
            case h11.Response(status_code=status):
                pass
            case h11.Data(data=data):
                parts.append(data)
            case h11.EndOfMessage():
                return status, b"".join(parts)
            case h11.InformationalResponse():
                pass
            case h11.NEED_DATA:
                connection.receive_data(await reader.read(1 << 16))
            case _:
                raise ConnectionError("The hub gave no answer.")
