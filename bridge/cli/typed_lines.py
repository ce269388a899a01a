"""Reading one line from the terminal without blocking the event loop."""

import asyncio
import os
import sys
import termios


def forget_typeahead() -> None:
    """What was typed before a card was shown is no answer to it."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)


async def next_line() -> str | None:
    """None at the end of input. Can be cancelled, which a thread blocked in `input` could not."""
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return os.read(sys.stdin.fileno(), 1 << 16).decode(errors="replace") or None
