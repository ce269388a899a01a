"""The end of a link that runs on the other machine. It adds the hub's token there, so the token never leaves."""

import asyncio
import contextlib
import socket
import struct
import time
from collections.abc import Callable

from bridge.machines.wire import LEASE_SECONDS, Multiplexer, Signal

_STAMP = struct.Struct("!dd")
_ABANDONED_SECONDS = 60

Dial = Callable[[], tuple[socket.socket, str]]
"""Gives a connection to the hub, and its token. It blocks, and raises `OSError` if the hub is gone."""
Clocks = Callable[[], tuple[float, float]]


def _clocks() -> tuple[float, float]:
    """The first stands still while the machine sleeps, and the second can be set back."""
    return time.monotonic(), time.time()


async def serve_link(wire: Multiplexer, dial: Dial, clocks: Clocks = _clocks) -> None:
    """Returns when the near end has gone."""
    quoted = (0.0, 0.0)
    with contextlib.suppress(TimeoutError):
        async for signal, number, payload in wire.frames(_ABANDONED_SECONDS):
            if payload and signal in (Signal.PING, Signal.OPEN):
                quoted = _STAMP.unpack(payload)
            if signal == Signal.PING:
                wire.send(Signal.PONG, number, _STAMP.pack(*clocks()))
            elif signal == Signal.OPEN:
                try:
                    end, token = await asyncio.to_thread(dial)
                except OSError:
                    wire.send(Signal.CLOSE, number)
                    continue
                wire.attach(number, end, f"Authorization: Bearer {token}\r\n".encode())
            elif signal == Signal.DATA and _is_stale(quoted, clocks()):
                wire.abort(number)
            else:
                wire.deliver(signal, number, payload)
    await wire.close()


def _is_stale(quoted: tuple[float, float], now: tuple[float, float]) -> bool:
    return any(later - earlier > LEASE_SECONDS for earlier, later in zip(quoted, now, strict=True))
