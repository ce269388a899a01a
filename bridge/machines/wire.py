"""Many connections over ssh's one pair of pipes. Both ends of a link use this.

The far end greets with one line of text. After that all is frames. Only the near end opens channels and pings.

An answer must not take effect after the person was told that the link is down, yet TCP delivers what it holds when a
cut heals. So each pong carries the far end's time, the near end quotes the latest, and the far end passes nothing to
its API on a quote that is older than `LEASE_SECONDS`. The near end gives a link up only after a longer silence.
"""

import asyncio
import contextlib
import socket
import struct
from collections.abc import AsyncIterator, Callable
from enum import IntEnum

from bridge.model.errors import BridgeError
from bridge.model.machines import BadReply, LinkFault
from bridge.model.records import Record
from bridge.model.tasks import Job, TaskScope

PROTOCOL = 1
GREETING = b"bridge-link "
PING_SECONDS = 3
LEASE_SECONDS = 10
SILENCE_SECONDS = 12

_HEAD = struct.Struct("!BIH")
_COUNT = struct.Struct("!I")
_CHUNK_BYTES = 32 << 10
_WINDOW_BYTES = 512 << 10
"""What a channel may have under way. A slow reader thus holds up no other channel, and costs no more memory."""


class Greeting(Record):
    protocol: int
    version: str = ""
    booted: float = 0
    fault: LinkFault | None = None
    problem: str = ""


class LinkFailure(BridgeError):
    def __init__(self, fault: LinkFault, problem: str) -> None:
        super().__init__(problem)
        self.fault = fault


class Signal(IntEnum):
    OPEN = 1
    DATA = 2
    CREDIT = 3
    CLOSE = 4
    PING = 5
    PONG = 6


class _Channel:
    def __init__(self, send: Callable[[Signal, bytes], None]) -> None:
        self.job: Job | None = None
        self._send = send
        self._received = bytearray()
        self._uncredited = 0
        self._credit = _WINDOW_BYTES
        self._closed = False
        self._has_input, self._has_credit = asyncio.Event(), asyncio.Event()

    def take(self, signal: int, payload: bytes) -> None:
        if signal == Signal.DATA:
            self._uncredited += len(payload)
            if self._uncredited > _WINDOW_BYTES:
                raise BadReply("It sent more than it was asked for.")
            self._received += payload
        elif signal == Signal.CREDIT and len(payload) == _COUNT.size:
            self._credit = min(_WINDOW_BYTES, self._credit + _COUNT.unpack(payload)[0])
            self._has_credit.set()
        else:
            self._closed = True
        self._has_input.set()

    async def to_socket(self, end: socket.socket, header: bytes) -> None:
        loop, delivered = asyncio.get_running_loop(), 0
        while self._received or not self._closed:
            if not self._received or (header and b"\r\n" not in self._received and not self._closed):
                self._has_input.clear()
                await self._has_input.wait()
                continue
            chunk, self._received = bytes(self._received), bytearray()
            # A server that has refused a body stops reading, and its reply must still get through.
            with contextlib.suppress(OSError):
                await loop.sock_sendall(end, chunk.replace(b"\r\n", b"\r\n" + header, 1) if header else chunk)
            header, delivered = b"", delivered + len(chunk)
            if delivered >= _WINDOW_BYTES // 4:
                self._send(Signal.CREDIT, _COUNT.pack(delivered))
                self._uncredited, delivered = self._uncredited - delivered, 0

    async def from_socket(self, end: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        with contextlib.suppress(OSError):
            while chunk := await loop.sock_recv(end, _CHUNK_BYTES):
                while self._credit < len(chunk):
                    self._has_credit.clear()
                    await self._has_credit.wait()
                self._credit -= len(chunk)
                self._send(Signal.DATA, chunk)
        assert self.job
        self.job.cancel()


class Multiplexer:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._channels: dict[int, _Channel] = {}
        self._tasks = TaskScope()

    @property
    def open_channels(self) -> int:
        return len(self._channels)

    def send(self, signal: Signal, number: int, payload: bytes = b"") -> None:
        if not self._writer.is_closing():
            self._writer.write(_HEAD.pack(signal, number, len(payload)) + payload)

    async def frames(self, silence: float) -> AsyncIterator[tuple[int, int, bytes]]:
        """Ends with the pipe. Raises `TimeoutError` after that many seconds without a frame."""
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                async with asyncio.timeout(silence):
                    signal, number, size = _HEAD.unpack(await self._reader.readexactly(_HEAD.size))
                    payload = await self._reader.readexactly(size)
                yield signal, number, payload

    def deliver(self, signal: int, number: int, payload: bytes) -> None:
        if signal not in (Signal.DATA, Signal.CREDIT, Signal.CLOSE):
            raise BadReply("It sent something that is no part of a link.")
        if channel := self._channels.get(number):
            channel.take(signal, payload)

    def attach(self, number: int, end: socket.socket, header: bytes = b"") -> None:
        """Joins a socket to a channel, and closes it in the end. `header` goes after the first line that arrives."""
        end.setblocking(False)
        channel = self._channels[number] = _Channel(lambda signal, payload: self.send(signal, number, payload))
        channel.job = self._tasks.spawn(self._carry(number, channel, end, header))

    def abort(self, number: int) -> None:
        if (channel := self._channels.pop(number, None)) and channel.job:
            channel.job.cancel()

    async def _carry(self, number: int, channel: _Channel, end: socket.socket, header: bytes) -> None:
        reading = TaskScope()
        try:
            reading.spawn(channel.from_socket(end))
            await channel.to_socket(end, header)
        finally:
            await reading.close()
            end.close()
            self._channels.pop(number, None)
            self.send(Signal.CLOSE, number)

    async def close(self) -> None:
        self._writer.close()
        await self._tasks.close()
