"""Reading a host's output line by line, however long the lines and wherever the reads split them."""

import logging
from collections.abc import AsyncIterator
from typing import Any, Protocol

from bridge.model import jsontext

log = logging.getLogger(__name__)


class Readable(Protocol):
    async def read(self, n: int, /) -> bytes: ...


async def lines(stream: Readable) -> AsyncIterator[bytes]:
    """Splits before decoding, so a character that two reads share stays whole."""
    pieces: list[bytes] = []
    while chunk := await stream.read(1 << 18):
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*pieces, end])
            pieces.clear()
        pieces.append(rest)
    if last := b"".join(pieces):
        yield last


async def packets(stream: Readable, prefix: bytes = b"") -> AsyncIterator[dict[str, Any]]:
    """The JSON objects on the lines that start with `prefix`. Other lines are logged and passed over."""
    async for line in lines(stream):
        if not line.strip() or not line.startswith(prefix):
            continue
        try:
            packet = jsontext.loads(line[len(prefix) :])
        except ValueError:
            packet = None
        if isinstance(packet, dict):
            yield packet
        else:
            log.warning("Passed over a line of %d bytes that is not a JSON object", len(line))
