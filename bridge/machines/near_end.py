"""This hub's end of one SSH connection. When that breaks it is thrown away, with all that it had yet to send."""

import asyncio
import itertools
import socket
import time

from bridge.machines.wire import PING_SECONDS, SILENCE_SECONDS, LinkFailure, Multiplexer, Signal
from bridge.model.tasks import TaskScope

_STAMP_BYTES = 16


class NearEnd:
    def __init__(self, wire: Multiplexer) -> None:
        self.round_trip: float | None = None
        self.is_open = True
        self._wire = wire
        self._numbers = itertools.count(1)
        self._stamp = b""
        self._pongs: dict[int, asyncio.Event] = {}

    @property
    def connections(self) -> int:
        return self._wire.open_channels

    async def run(self) -> None:
        """Returns when ssh has ended, and raises if the far end falls silent or breaks the protocol."""
        pinging = TaskScope()
        pinging.spawn(self._keep_pinging())
        try:
            async for signal, number, payload in self._wire.frames(SILENCE_SECONDS):
                if signal != Signal.PONG:
                    self._wire.deliver(signal, number, payload)
                    continue
                self._stamp = payload[:_STAMP_BYTES]
                if waiting := self._pongs.get(number):
                    waiting.set()
        except TimeoutError:
            raise LinkFailure("unreachable", f"It has not answered for {SILENCE_SECONDS} seconds.") from None
        finally:
            self.is_open = False
            for waiting in self._pongs.values():
                waiting.set()
            await self._wire.close()
            await pinging.close()

    async def _keep_pinging(self) -> None:
        pings = TaskScope()
        try:
            while True:
                await asyncio.sleep(PING_SECONDS)
                pings.spawn(self.ping(SILENCE_SECONDS))
        finally:
            await pings.close()

    async def ping(self, seconds: float) -> bool:
        number, began = next(self._numbers), time.monotonic()
        self._pongs[number] = pong = asyncio.Event()
        self._wire.send(Signal.PING, number, self._stamp)
        try:
            async with asyncio.timeout(seconds if self.is_open else 0):
                await pong.wait()
        except TimeoutError:
            return False
        finally:
            del self._pongs[number]
        if self.is_open:
            self.round_trip = time.monotonic() - began
        return self.is_open

    def connect(self) -> socket.socket:
        """A connection to the hub over there. Its first request gets that hub's token."""
        (ours, theirs), number = socket.socketpair(), next(self._numbers)
        if self.is_open:
            self._wire.send(Signal.OPEN, number, self._stamp)
            self._wire.attach(number, theirs)
        else:
            theirs.close()
        return ours
