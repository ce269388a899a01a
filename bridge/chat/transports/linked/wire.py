"""The lines of JSON between the hub and the device's process.

hub → device   {"call": N, "do": "send" | "typing" | "download" | "logout", ...arguments}
device → hub   {"call": N, "result": TEXT} or {"call": N, "error": WHY, "remedy": REMEDY}
               {"health": FIELDS}, {"message": FIELDS}, or {"end": WHY, "then": "retry" | "halt" | "forget"}
"""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import orjson

from bridge.chat.transports.limits import MAX_IMAGE_BYTES

PHONE_SERVER, LID_SERVER = "s.whatsapp.net", "lid"


class DevicePipe:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def over(cls, end: socket.socket) -> "DevicePipe":
        return cls(*await asyncio.open_connection(sock=end, limit=2 * MAX_IMAGE_BYTES))

    def write(self, **packet: object) -> None:
        self._writer.write(orjson.dumps(packet, option=orjson.OPT_APPEND_NEWLINE))

    async def packets(self) -> AsyncIterator[dict[str, Any]]:
        """Until the other side is gone."""
        with suppress(ConnectionError):
            while (line := await self._reader.readline()).endswith(b"\n"):
                yield orjson.loads(line)

    async def finish(self) -> None:
        """Closes once all is written."""
        self._writer.close()
        with suppress(ConnectionError):
            await self._writer.wait_closed()

    def abort(self) -> None:
        self._writer.transport.abort()
