"""A short visit to one of the user's MCP servers, for the prompts that no host passes on."""

import asyncio
import contextlib
import itertools
import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bridge.hub.settings.temporary import temporary_folder
from bridge.model.errors import HostError
from bridge.model.mcp_servers import LocalServer, RemoteServer
from bridge.sandbox.processes import Child

SECONDS = 30
_MAX_BYTES = 32 << 20
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bridge", "version": "1"}}

Json = dict[str, Any]
Post = Callable[[Json], Awaitable[Json]]
"""Sends a message, and gives the answer to it. A notification has an empty one."""


class ServerFailed(Exception):
    """The message is a sentence about "it". It has no address or argument, since those can hold keys."""


@dataclass(frozen=True, slots=True)
class Footing:
    """How a local server is started."""

    env: Mapping[str, str] = field(repr=False)
    folder: str | None
    """None for an empty one."""
    prefix: Sequence[str] = ()


class ServerVisit:
    def __init__(self, post: Post) -> None:
        self._post = post
        self._numbers = itertools.count(1)
        self.capabilities: Json = {}

    async def greet(self) -> None:
        self.capabilities = (await self.ask("initialize", _HELLO)).get("capabilities") or {}
        await self._post({"jsonrpc": "2.0", "method": "notifications/initialized"})

    async def ask(self, method: str, params: Json) -> Json:
        answer = await self._post({"jsonrpc": "2.0", "id": next(self._numbers), "method": method, "params": params})
        match answer:
            case {"result": dict(result)}:
                return result
            case {"error": {"message": str(message)}}:
                raise ServerFailed(f"It answered: {message}")
        raise ServerFailed("Its answer has no result.")


@contextlib.asynccontextmanager
async def visit(server: LocalServer | RemoteServer, footing: Footing) -> AsyncIterator[ServerVisit]:
    """Raises `ServerFailed`. A local server has ended when this returns."""
    connection = _local(server, footing) if isinstance(server, LocalServer) else _remote(server)
    try:
        async with asyncio.timeout(SECONDS), connection as post:
            await (opened := ServerVisit(post)).greet()
            yield opened
    except TimeoutError:
        raise ServerFailed(f"It did not answer in {SECONDS} s.") from None
    except (HostError, OSError, ValueError):
        raise ServerFailed("It did not start, or does not speak MCP.") from None


@contextlib.asynccontextmanager
async def _local(server: LocalServer, footing: Footing) -> AsyncIterator[Post]:
    env = {name: value for name, value in footing.env.items() if server.inherits is None or name in server.inherits}
    with temporary_folder("server", ignore_cleanup_errors=True) as empty:
        folder = Path(footing.folder or empty, server.cwd if footing.folder or os.path.isabs(server.cwd) else "")
        child = await Child.start([*footing.prefix, *server.command], {**env, **server.env}, folder)
        lines = _lines(_chunks(child.stdout))

        async def post(message: Json) -> Json:
            child.stdin.write(f"{json.dumps(message)}\n".encode())
            return await _answer_to(message, lines)

        try:
            yield post
        finally:
            await child.end()


@contextlib.asynccontextmanager
async def _remote(server: RemoteServer) -> AsyncIterator[Post]:
    import httpx

    async def stay(request: httpx.Request) -> None:
        """The headers can hold a key, which is for this site alone."""
        own = httpx.URL(server.url)
        if (request.url.scheme, request.url.netloc) != (own.scheme, own.netloc):
            raise ServerFailed("It sends its clients to another site.")

    def checked(response: httpx.Response) -> httpx.Response:
        if response.status_code in (401, 403):
            raise ServerFailed("It wants a login, which only its own host has.")
        if not response.is_success:
            raise ServerFailed(f"It answered with the status {response.status_code}.")
        return response

    async def streamable(message: Json) -> Json:
        async with client.stream("POST", server.url, json=message) as response:
            if session := checked(response).headers.get("mcp-session-id"):
                client.headers["mcp-session-id"] = session
            if "text/event-stream" in response.headers.get("content-type", ""):
                answer = await _answer_to(message, _events(response.aiter_bytes()))
            else:
                answer = _parsed(b"".join([line async for line in _lines(response.aiter_bytes())]))
        if isinstance(result := answer.get("result"), dict) and "protocolVersion" in result:
            client.headers["mcp-protocol-version"] = str(result["protocolVersion"])
        return answer

    async def beside_stream(message: Json) -> Json:
        checked(await client.post(endpoint, json=message))
        return await _answer_to(message, events)

    headers = {"Accept": "application/json, text/event-stream", **server.headers}
    client = httpx.AsyncClient(headers=headers, timeout=None, follow_redirects=True, event_hooks={"request": [stay]})
    try:
        async with client:
            if not server.sse:
                yield streamable
                if "mcp-session-id" in client.headers:
                    with contextlib.suppress(httpx.HTTPError, ServerFailed):  # The server would keep the session.
                        await client.delete(server.url, timeout=2)
                return
            async with client.stream("GET", server.url) as stream:
                events = _events(checked(stream).aiter_bytes())
                endpoint = stream.url.join((await anext(events, b"")).decode().strip())
                yield beside_stream
    except (httpx.HTTPError, httpx.InvalidURL):
        raise ServerFailed("It cannot be reached.") from None


async def _answer_to(message: Json, texts: AsyncIterator[bytes]) -> Json:
    """Passes over notifications, and the lines that some servers log to their output."""
    if "id" not in message:
        return {}
    async for text in texts:
        if (answer := _parsed(text)).get("id") == message["id"] and "method" not in answer:
            return answer
    raise ServerFailed("It ended without an answer.")


def _parsed(text: bytes) -> Json:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(text), dict):
            return found
    return {}


async def _chunks(stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while chunk := await stream.read(1 << 18):
        yield chunk


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    rest, size = b"", 0
    async for chunk in chunks:
        if (size := size + len(chunk)) > _MAX_BYTES:
            raise ServerFailed(f"It sent more than {_MAX_BYTES >> 20} MiB.")
        *whole, rest = (rest + chunk).split(b"\n")
        for line in whole:
            yield line.removesuffix(b"\r")
    yield rest


async def _events(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """The data of each server-sent event."""
    data: list[bytes] = []
    async for line in _lines(chunks):
        if line.startswith(b"data:"):
            data.append(line[5:])
        elif data and not line:
            yield b"\n".join(data)
            data.clear()
