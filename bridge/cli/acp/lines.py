"""An editor's messages, a line each. The SDK's own reader has no limit, and some lines end it."""

import asyncio
import json
import re

from acp import RequestError

from bridge.cli.client import Json

MAX_LINE_BYTES = 64 << 20
"""Well above the largest prompt, whose refusal says more."""
_LEADING_ID = re.compile(
    rb'\s*\{\s*(?:"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,\s*)*"id"\s*:\s*(-?[1-9]\d{0,17}|0|"[\w-]*")\s*,'
)


class EditorLines:
    """A transport for the SDK. A bad line is answered with an error, and the next one is read."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def send(self, message: Json) -> None:
        self._writer.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")
        await self._writer.drain()

    async def receive(self) -> Json | None:
        while line := await self._line():
            try:
                if not line.isspace():
                    return message_in(line)
            except RequestError as error:
                # Without its id, the editor would wait for ever for the answer to a request.
                id = json.loads(found[1]) if (found := _LEADING_ID.match(line[:500])) else None
                await self.send({"jsonrpc": "2.0", "id": id, "error": error.to_error_obj()})
        return None

    async def close(self) -> None:
        """The streams are the caller's."""

    async def _line(self) -> bytes:
        """Of one that is too long, just enough is kept to tell that."""
        line, is_whole = bytearray(), False
        while not is_whole:
            try:
                piece, is_whole = await self._reader.readuntil(), True
            except asyncio.LimitOverrunError as error:
                piece = await self._reader.readexactly(error.consumed)
            except asyncio.IncompleteReadError as error:
                piece, is_whole = error.partial, True
            line += piece[: MAX_LINE_BYTES + 1 - len(line)]
        return bytes(line)


def message_in(line: bytes) -> Json:
    if len(line) > MAX_LINE_BYTES:
        raise RequestError(RequestError.invalid_request().code, f"A message can have {MAX_LINE_BYTES >> 20} MiB.")
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        raise RequestError.parse_error() from None
    if not (
        isinstance(message, dict)
        and message
        and isinstance(message.get("id"), str | int | float | None)
        and isinstance(message.get("method"), str | None)
    ):
        raise RequestError.invalid_request()
    return message
