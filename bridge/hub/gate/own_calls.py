"""The reads and commands that the hub itself makes for a session. Each passes the gate, as a host's call does."""

import asyncio
import contextlib
import os
import secrets
import shutil
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any

from bridge.hub.context import Context
from bridge.hub.gate.commands import Commands
from bridge.hub.gate.gate import Gate
from bridge.hub.journal.transcript import Transcript
from bridge.model import textfiles
from bridge.model.adapter import Launch
from bridge.model.calls import Call, Mcp, Read, Shell
from bridge.model.events import ToolFinished, ToolStarted
from bridge.sandbox.processes import end_marked, start_process

TIME_LIMIT_SECONDS = 120
_KEPT_BYTES = 15_000
"""Of each end of a command's output."""
_MARK = "BRIDGE_INLINE"


class CallRefused(Exception):
    """The message is what the gate would have told the model."""


@dataclass(slots=True)
class CallReport:
    launch: Launch | None = None
    ok: bool = False
    output: str = "Cut short."


@dataclass(frozen=True, slots=True)
class Ran:
    output: str
    failure: str | None = None
    """A sentence about "it"."""


@dataclass(frozen=True, slots=True)
class OwnCalls:
    gate: Gate
    transcript: Transcript
    commands: Commands
    context: Context

    @contextlib.asynccontextmanager
    async def allowed(
        self, action: Read | Shell | Mcp, arguments: Mapping[str, Any], agent: str | None, title: str = ""
    ) -> AsyncIterator[CallReport]:
        """Raises `CallRefused`, or lets the caller carry the call out and fill in how that went."""
        call, outcome = (
            Call(f"hub-{secrets.token_hex(8)}", type(action).__name__, action, arguments, agent),
            CallReport(),
        )
        try:
            if title:  # It is for the transcript alone. The decision and a card name the real path.
                started = ToolStarted(call=call.id, tool=call.tool, title=title, input=dict(arguments), agent=agent)
                self.transcript.start_call(started)
            verdict = await self.gate.pass_call(call)
            if not verdict.allowed:
                raise CallRefused(verdict.reason)
            outcome.launch = verdict.launch
            yield outcome
        finally:  # The transcript drops this for a call that the gate has ended.
            self.transcript.finish_call(ToolFinished(call=call.id, ok=outcome.ok, output=outcome.output))

    async def run(self, command: str, variables: Mapping[str, str], agent: str | None) -> Ran:
        """Its output is masked. Cancel it only once, so that it can end the command."""
        async with self.allowed(Shell(command), {"command": command}, agent) as outcome:
            assert outcome.launch
            env = {**variables, **self.commands.marks()}
            try:
                ran = await run_launched(command, outcome.launch, env, self.gate.places.workspace, TIME_LIMIT_SECONDS)
            except (OSError, ValueError) as error:
                ran = Ran("", f"It could not be started: {getattr(error, 'strerror', error)}.")
            outcome.ok, outcome.output = ran.failure is None, "\n".join(filter(None, (ran.output, ran.failure)))
            return ran


class _Output:
    """The two ends of all that comes through a pipe."""

    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self._descriptor = descriptor
        self._kept = bytearray()
        self._left_out = 0

    def read(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._kept += os.read(self._descriptor, 1 << 20)
        self._left_out += len(self._kept[_KEPT_BYTES:-_KEPT_BYTES])
        del self._kept[_KEPT_BYTES:-_KEPT_BYTES]

    def text(self) -> str:
        gap = f"\n[bridge left out {self._left_out} bytes here]\n".encode() if self._left_out else b""
        data = bytes(self._kept[:_KEPT_BYTES] + gap + self._kept[_KEPT_BYTES:])
        return textfiles.decode(data, errors="replace").replace("\0", "\ufffd").rstrip()


async def run_launched(command: str, launch: Launch, env: Mapping[str, str], cwd: str, seconds: float) -> Ran:
    """Cancel it only once, so that it can end the command."""
    shell = shutil.which("bash", path=os.defpath) or "/bin/sh"
    program = [launch.wrapper, command, shell] if launch.wrapper else [shell, "-c", command]
    argv = [*launch.filter, "/bin/sh", "-c", f'{launch.exports}exec "$@"', "sh", *program]
    loop, mark = asyncio.get_running_loop(), secrets.token_hex(16)
    with contextlib.ExitStack() as stack:
        # With a pipe of its own, asyncio would also wait for what the command leaves running.
        reading, writing = os.pipe()
        stack.callback(os.close, reading)
        stack.callback(os.close, writing)
        output = _Output(reading)
        loop.add_reader(reading, output.read)
        stack.callback(loop.remove_reader, reading)
        process = await start_process(
            *argv,
            env={**env, _MARK: mark},
            cwd=cwd,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=writing,
            stderr=writing,
            start_new_session=True,
        )
        try:
            status = await _status_of(process, launch.card_file, seconds)
        finally:
            if process.returncode is None:
                await asyncio.to_thread(end_marked, _MARK, mark.__eq__, [process.pid])
                await process.wait()
        output.read()
    if status is None:
        return Ran(output.text(), f"It was ended at the time limit of {seconds:g} s.")
    return Ran(output.text(), f"It ended with status {status}." if status else None)


async def _status_of(process: asyncio.subprocess.Process, card_file: str | None, left: float) -> int | None:
    """None at the time limit, in which the wait for one of the command's cards does not count."""
    while left > 0:
        began = time.monotonic()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(min(left, 1)):
                return await process.wait()
        if not (card_file and os.path.exists(card_file)):
            left -= time.monotonic() - began
    return None
