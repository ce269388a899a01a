"""The link to one machine: connecting, trying again after a break, and requests to its hub."""

import asyncio
import contextlib
import logging
import math
import random
import socket
import time
from collections.abc import AsyncGenerator, Callable, Coroutine, Mapping
from typing import Any

import anyio
import orjson
from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from bridge import __version__
from bridge.machines.health import responds, version_of, watch_hub
from bridge.machines.http import HubRequest, event_socket, exchange
from bridge.machines.mirror import Mirror
from bridge.machines.near_end import NearEnd
from bridge.machines.replies import Model, printable, read_reply
from bridge.machines.ssh import command_line, failure_of, greeting_of, hub_stopped, start_ssh
from bridge.machines.wire import SILENCE_SECONDS, LinkFailure, Multiplexer
from bridge.model.cards import Card
from bridge.model.errors import BridgeError
from bridge.model.machines import BadReply, LinkCut, LinkDown, LinkState, MachineView, NewMachine
from bridge.model.tasks import TaskScope
from bridge.sandbox.processes import Child

log = logging.getLogger(__name__)

_RETRY_SECONDS = (0.5, 1, 2, 4, 8, 15, 30)
_REFUSED_RETRY_SECONDS = 300
"""Servers ban an address from which logins keep failing."""
_STEADY_SECONDS = 30
_LOAD_SECONDS = 60
_READ_SECONDS = 300
_MAX_CONNECTIONS = 100
"""A machine that never replies must not use up this hub's file descriptors."""
PROBE_SECONDS = 5


class MachineLink:
    def __init__(
        self, machine: NewMachine, env: Mapping[str, str], changed: Callable[[str], None], own_mark: str | None = None
    ) -> None:
        self.machine = machine
        self.failure: LinkFailure | None = None
        self._env = env
        self._own_mark = own_mark
        self._changed: Callable[[], None] = lambda: changed(machine.name)
        self._mirror = Mirror(self._changed)
        self._state: LinkState = "connecting"
        self._since = time.time()
        self._version: str | None = None
        self._end: NearEnd | None = None
        self._booted = 0.0
        self._stopped_in_boot: float | None = None
        """Somebody stopped its hub. That is left stopped until the machine boots again, or the person asks."""
        self._tried, self._try_now = asyncio.Event(), asyncio.Event()
        self._tries_begun, self._tries_ended = 0, 0.0
        self._tasks = TaskScope()
        self._tasks.spawn(self._keep_up())

    def view(self) -> MachineView:
        return MachineView(
            **self.machine.model_dump(),
            state=self._state,
            since=self._since,
            fault=self.failure and self.failure.fault,
            problem=self.failure and str(self.failure),
            version=self._version,
            mismatch=self._mismatch(),
            round_trip=self._end and self._end.round_trip,
            sessions=self._mirror.sessions,
            cards=self._mirror.cards,
        )

    def waiting_cards(self) -> list[Card]:
        """Those that wait for a person, and can be answered now."""
        with_reviewer = {card for session in self._mirror.sessions for card in session.with_reviewer}
        return [card for card in self._mirror.cards if self._end and card.id not in with_reviewer]

    def _mismatch(self) -> str | None:
        if self._version in (None, __version__):
            return None
        return (
            f"{self.machine.name} runs bridge {self._version}, and this hub {__version__}. "
            "Install the same release on both, and restart the hub that was upgraded."
        )

    async def tried(self) -> None:
        """Waits for the end of the first try."""
        if self._state == "connecting":
            await self._tried.wait()

    async def try_now(self) -> None:
        await self.tried()
        if self._end is None:
            self._stopped_in_boot = None
            self._try_now.set()
        # A try that is under way began before the person's remedy, so it counts only if it succeeds.
        wanted = self._tries_begun + 1
        while self._end is None and self._tries_ended < wanted:
            await self._tried.wait()

    async def close(self) -> None:
        await self._tasks.close()
        self._tries_ended = math.inf
        self._settle("down", LinkFailure("unreachable", "The link was closed."))

    async def connect(self) -> socket.socket:
        """A connection to the hub there. Its first request gets that hub's token."""
        return (await self._open_end()).connect()

    async def request(self, request: HubRequest) -> bytes:
        """Sends it now or never."""
        end, name, is_read = await self._open_end(), self.machine.name, request.method == "GET"
        # A cut shows only after a while. This tells the person at once, and for sure, that nothing was sent.
        if not is_read and not all(await asyncio.gather(end.ping(PROBE_SECONDS), responds(end, PROBE_SECONDS))):
            raise LinkDown(f"{name} does not answer, so nothing was sent.")
        try:
            async with asyncio.timeout(_READ_SECONDS if is_read else None):
                return await exchange(end.connect(), request)
        except TimeoutError:
            raise BadReply(f"{name} gave no reply in {_READ_SECONDS // 60} minutes.") from None
        except ConnectionError:
            if is_read:
                raise LinkDown(f"The link to {name} broke.") from None
            raise LinkCut(
                f"The link to {name} broke before it replied, so this may have been done. It will not be sent again."
            ) from None
        except BadReply as error:
            raise self.blamed(error) from None

    async def call(self, method: str, path: str, model: type[Model], body: Mapping[str, Any] | None = None) -> Model:
        reply = await self.request(HubRequest(method, path, b"" if body is None else orjson.dumps(body)))
        try:
            return read_reply(model, reply)
        except BadReply as error:
            raise self.blamed(error) from None

    def blamed(self, error: BadReply) -> BadReply:
        return BadReply(f"{self.machine.name}: {error} {self._mismatch() or ''}".rstrip())

    @contextlib.asynccontextmanager
    async def stream(self, query: str) -> AsyncGenerator[ClientConnection, None]:
        async with contextlib.AsyncExitStack() as stack:
            try:
                stream = await stack.enter_async_context(event_socket(await self.connect(), query))
            except ConnectionError:
                raise LinkDown(f"The link to {self.machine.name} broke.") from None
            yield stream

    async def _open_end(self) -> NearEnd:
        await self.tried()
        if self._end is None or not self._end.is_open:
            raise LinkDown(
                f"The link to {self.machine.name} is down, so nothing was sent. {self.failure or ''}".strip()
            )
        if self._end.connections >= _MAX_CONNECTIONS:
            raise LinkDown(f"{self.machine.name} has {_MAX_CONNECTIONS} requests open already, so nothing was sent.")
        return self._end

    def _settle(self, state: LinkState, failure: LinkFailure | None) -> None:
        if state != self._state:
            self._since = time.time()
        self._state, self.failure = state, failure
        self._tried.set()
        self._tried = asyncio.Event()
        self._changed()

    async def _keep_up(self) -> None:
        failures = 0
        while True:
            self._try_now.clear()
            self._tries_begun += 1
            async with contextlib.AsyncExitStack() as stack:
                failure = await self._connect_once(stack)
                if self._state == "up" and time.time() - self._since > _STEADY_SECONDS:
                    failures = 0
                self._tries_ended += 1
                self._settle("down", failure)
            delay: float = _RETRY_SECONDS[min(failures, len(_RETRY_SECONDS) - 1)]
            if failure.fault in ("login", "host_key") and failures:
                delay = _REFUSED_RETRY_SECONDS
            failures += 1
            with anyio.move_on_after(delay * random.uniform(0.8, 1)):
                await self._try_now.wait()

    async def _connect_once(self, stack: contextlib.AsyncExitStack) -> LinkFailure:
        """Lasts as long as the connection."""
        ssh = None
        try:
            ssh = await start_ssh(command_line(self.machine, self._stopped_in_boot, self._own_mark), self._env)
            stack.push_async_callback(_end_ssh, ssh)
            self._booted = (await greeting_of(ssh, self.machine)).booted
            end = NearEnd(Multiplexer(ssh.stdout, ssh.stdin))
            try:
                await _first_to_end(end.run(), self._follow(end))
            finally:
                self._end = None
            return failure_of(await ssh.exit_report(), self.machine.target)
        except LinkFailure as failure:
            return failure
        except BridgeError as error:
            problem = f"{printable(str(error))} {self._mismatch() or ''}".rstrip()
            return LinkFailure("bad_reply" if ssh else "no_ssh", problem)
        except Exception:
            log.exception("The link to %s failed", self.machine.name)
            return LinkFailure("bad_reply", "This hub failed on what it sent. The hub's own output has the details.")

    async def _follow(self, end: NearEnd) -> None:
        try:
            async with asyncio.timeout(_LOAD_SECONDS):
                await end.ping(SILENCE_SECONDS)
                self._version = await version_of(end)
                seq = await self._mirror.load(end)
            async with event_socket(end.connect(), f"after={seq}") as stream:
                self._end, self._stopped_in_boot = end, None
                self._try_now.clear()
                self._settle("up", None)
                await _first_to_end(self._mirror.follow(stream), self._mirror.keep_fresh(end), watch_hub(end))
        except (ConnectionError, ConnectionClosed, TimeoutError) as error:
            if isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == CloseCode.GOING_AWAY:
                self._stopped_in_boot = self._booted
                raise hub_stopped() from None
            if end.is_open:  # Otherwise the connection itself has ended, and knows why.
                raise LinkFailure("hub_failed", "Its hub stopped answering.") from None


async def _end_ssh(ssh: Child) -> None:
    with anyio.CancelScope(shield=True):
        await ssh.end()


async def _first_to_end(*work: Coroutine[Any, Any, None]) -> None:
    """Cancels the others once one has ended, and raises the first error."""
    tasks, ended, errors = TaskScope(), asyncio.Event(), list[Exception]()

    async def run(each: Coroutine[Any, Any, None]) -> None:
        try:
            await each
        except Exception as error:
            errors.append(error)
        finally:
            ended.set()

    try:
        for each in work:
            tasks.spawn(run(each))
        await ended.wait()
    finally:
        await tasks.close()
    if errors:
        raise errors[0]
