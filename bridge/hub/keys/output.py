"""A command's output, on its way through the hub to the host.

The host starts the command through `_SCRIPT`, outside any sandbox, so what programs pass each other stays whole. It
uses named pipes, which need no interpreter and which a host's own sandbox lets through.

    command → raw → the hub → out → cat → the host      until the command ends, and then also to those who watch
                            → late → cat → the host     from what it left running

The script takes the host's mark off the command, so that a server does not end with the host.
"""

import asyncio
import contextlib
import fcntl
import os
import secrets
import shlex
import shutil
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio

from bridge.hub.journal.kept_output import KeptOutput
from bridge.hub.journal.live_output import LiveOutput
from bridge.hub.keys.mask import Mask
from bridge.hub.keys.pieces import PieceMask
from bridge.model.textfiles import write_atomically
from bridge.sandbox.processes import CHILD_MARK

CurrentMask = Callable[[bytes], Awaitable[Mask | PieceMask]]
"""Takes output that has been read, and returns a mask for all that the key files held by then."""

_SCRIPT = """#!/bin/sh
pipes=$1
shift
exec 5<"$pipes.late" 6<"$pipes.out" 7>"$pipes.raw"
printf . >&7
{cat} <&6 5<&- 6<&- 7>&- 2>/dev/null &
exec 6>&2 2>/dev/null
(unset {child_mark}; exec "$@" >&7 2>&7 5<&- 6>&- 7>&-)
status=$?
printf '\\000%s' "${{pipes##*/}}" >&7
exec 6>&- 7>&-
wait
{cat} <&5 5<&- &
exit "$status"
"""
_START_SECONDS = 600
_GATHER_SECONDS = 0.05
_WIDE_PIPE = 1 << 20
_MAX_GATHERED = 8 << 20


class OutputPipes:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        script, self._stem = folder / "mask", folder / secrets.token_hex(12)
        if not script.exists():
            cat = shutil.which("cat", path=os.defpath) or shutil.which("cat") or "cat"
            write_atomically(script, _SCRIPT.format(cat=shlex.quote(cat), child_mark=CHILD_MARK), mode=0o700)
        self.prefix = (str(script), str(self._stem))
        """Goes before the command's own arguments."""
        self.started = False
        self._end_mark = b"\0" + self._stem.name.encode()
        self._until_started = contextlib.ExitStack()
        self._open: list[int] = []
        self._raw, self._out, self._late = self._pipe("raw", 0), self._pipe("out", 1), self._pipe("late", 1)

    def _pipe(self, name: str, own_end: int) -> int:
        """The other end is held open too, until the script has it."""
        os.mkfifo(path := self._stem.with_suffix(f".{name}"), 0o600)
        self._until_started.callback(path.unlink, missing_ok=True)
        ends = [os.open(path, access | os.O_NONBLOCK) for access in (os.O_RDONLY, os.O_WRONLY)]
        self._until_started.callback(os.close, ends[1 - own_end])
        self._open.append(ends[own_end])
        return ends[own_end]

    async def carry(self, current_mask: CurrentMask, live: LiveOutput, kept: KeptOutput | None = None) -> None:
        """Returns when nothing can write any more. If it fails, the output is lost, and never passes unmasked."""
        try:
            with anyio.move_on_after(_START_SECONDS) as waiting:
                await anyio.wait_readable(self._raw)
            if not waiting.cancelled_caught:
                self.started = bool(os.read(self._raw, 1))
                self._until_started.close()
                await self._pump(current_mask, live, kept or KeptOutput())
        finally:
            live.close()
            self._until_started.close()
            for descriptor in self._open:
                os.close(descriptor)

    async def _pump(self, current_mask: CurrentMask, live: LiveOutput, kept: KeptOutput) -> None:
        target, held, pause, more = self._out, b"", _GATHER_SECONDS, True
        while more:
            gathered, more = await self._gather(pause)
            data, ended, after = (held + gathered).partition(self._end_mark)
            began = time.monotonic()
            if len(gathered) >= _WIDE_PIPE:
                _widen(self._raw, target)
            if data:
                mask = await current_mask(data)
                # In a large tree, a command that never stops writing must not keep the hub searching.
                pause = max(_GATHER_SECONDS, min(10 * (time.monotonic() - began), 1))
                cut = len(data) if ended or not more else min(mask.settled(data), self._before_end_mark(data))
                ready = data[:cut]
                large = mask and len(ready) > 1 << 16
                masked = await asyncio.to_thread(mask.apply, ready) if large else mask.apply(ready)
                kept.write(masked)
                if target == self._out:
                    live.write(masked)
                await _write(target, masked)
                held = data[cut:]
            if ended:
                live.close()
                self._open.remove(target)
                os.close(target)
                target, held, more = self._late, after, more or bool(after)

    def _before_end_mark(self, data: bytes) -> int:
        start = data.rfind(b"\0", -len(self._end_mark))
        return start if start >= 0 and self._end_mark.startswith(data[start:]) else len(data)

    async def _gather(self, seconds: float) -> tuple[bytes, bool]:
        """Reads for a moment from the first byte on. Also says whether there can be more."""
        chunks, size = list[bytes](), 0
        with anyio.CancelScope() as gathering:
            while size < _MAX_GATHERED:
                try:
                    chunk = os.read(self._raw, 1 << 20)
                except BlockingIOError:
                    await anyio.wait_readable(self._raw)
                    continue
                if not chunk:
                    return b"".join(chunks), False
                if not chunks:
                    gathering.deadline = anyio.current_time() + seconds
                chunks.append(chunk)
                size += len(chunk)
                if self._end_mark in chunk:
                    break
        return b"".join(chunks), True


def _widen(*pipes: int) -> None:
    """Only Linux can, and a user's pipes have a quota, so this is left to the commands that write much."""
    for pipe in pipes:
        with contextlib.suppress(AttributeError, OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _WIDE_PIPE)


async def _write(descriptor: int, data: bytes) -> None:
    """What the host no longer listens to is dropped, so that a server which the command left running lives on."""
    rest = memoryview(data)
    with contextlib.suppress(BrokenPipeError):
        while rest:
            try:
                rest = rest[os.write(descriptor, rest) :]
            except BlockingIOError:
                await anyio.wait_writable(descriptor)
