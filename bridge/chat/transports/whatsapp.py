"""WhatsApp as a linked device. neonize runs in a process of its own, since it prints, and a Go panic ends it."""

import asyncio
import base64
import logging
import shutil
import socket
import sys
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import anyio

from bridge.chat.transport import Button, Dialect, Incoming, Receiver, TransportHealth, Undeliverable
from bridge.chat.transports.limits import check_image_size, seconds_to_wait
from bridge.chat.transports.linked.wire import LID_SERVER, PHONE_SERVER, DevicePipe
from bridge.model.chat import WhatsAppSettings
from bridge.sandbox.processes import start_process

log = logging.getLogger(__name__)

_HOW_TO_LINK = (
    "Unofficial clients break WhatsApp's terms, and accounts have been banned for them, so use a spare number. "
    "On the phone, open Linked devices, choose Link a device, and scan the code."
)
_NOT_LINKED = "Linking timed out. Link again for a new code. An account that is asked for a passkey may not link."
_NOT_CONNECTED = "WhatsApp is not connected."
_STEADY_SECONDS = 60


class LinkedDevice:
    dialect: Dialect = "whatsapp"
    most_characters = 4096
    most_with_buttons = 0
    seconds_between_messages = 2.0
    seconds_to_link = 170.0
    """WhatsApp's codes last about 160 s in all, and neonize does not say when they run out."""
    program: Sequence[str] = (sys.executable, "-P", "-m", "bridge.chat.transports.linked.process")

    def __init__(self, settings: WhatsAppSettings, folder: Path, env: Mapping[str, str]) -> None:
        self._folder = folder.absolute() / "linked-device"
        self._env = env
        self._health = TransportHealth("connecting")
        self._wire: DevicePipe | None = None
        self._numbers = count()
        self._answers: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._messages: asyncio.Queue[Incoming] = asyncio.Queue()
        self._connection: anyio.CancelScope | None = None
        self._disconnected = asyncio.Event()

    def address_of(self, identity: str) -> str | None:
        kind, _, user = identity.partition(":")
        server = {"phone": PHONE_SERVER, "lid": LID_SERVER}.get(kind)
        return server and f"{user}@{server}"

    async def run(self, inbox: Receiver) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._hand_over, inbox)
            self._disconnected.clear()
            try:
                with anyio.CancelScope() as self._connection:
                    await self._stay_connected(inbox)
            finally:
                self._disconnected.set()
            self._report(inbox, TransportHealth("failing", "This device is unlinked."))

    async def unlink(self) -> None:
        """Disconnects and deletes the keys, whatever happens. Raises `Undeliverable` if WhatsApp was not told."""
        try:
            await self._call("logout", 10)
        finally:
            if self._connection:
                self._connection.cancel()
                await self._disconnected.wait()
            self._forget()

    async def send(self, address: str, text: str, buttons: Sequence[Button] = (), markup: bool = True) -> str:
        """A personal account has no buttons, and WhatsApp no way to turn its markup off."""
        return await self._call("send", 90, address=address, text=text)

    async def show_typing(self, message: Incoming) -> None:
        with suppress(Undeliverable):
            await self._call("typing", 5, address=message.address)

    async def _hand_over(self, inbox: Receiver) -> None:
        """WhatsApp never sends a message again, so it is kept here until the inbox has it."""
        while True:
            message = await self._messages.get()
            for failures in count(1):
                try:
                    await inbox.receive(message)
                    break
                except Exception:
                    log.exception("A WhatsApp message could not be stored.")
                    await asyncio.sleep(seconds_to_wait(failures))

    async def _stay_connected(self, inbox: Receiver) -> None:
        failures = 0
        while True:
            self._report(inbox, TransportHealth("connecting"))
            started = time.monotonic()
            try:
                async with self._process() as wire:
                    why, then = await self._follow(wire, inbox)
            except (OSError, ValueError) as error:
                why, then = f"WhatsApp's process could not run: {error}", "retry"
            if then == "forget":
                self._forget()
            self._report(inbox, TransportHealth("failing", why))
            if then != "retry":
                # Asking again and again would not help, and could get the account banned.
                await asyncio.Event().wait()
            failures = 1 if time.monotonic() - started > _STEADY_SECONDS else failures + 1
            await asyncio.sleep(seconds_to_wait(failures))

    @asynccontextmanager
    async def _process(self) -> AsyncIterator[DevicePipe]:
        """It ends by itself when its socket closes, so also when the hub is killed."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        self._folder.chmod(0o700)
        for name in ("keys.db", "errors.log"):
            (self._folder / name).touch(0o600)
        ours, theirs = socket.socketpair()
        with ours, theirs, (self._folder / "errors.log").open("ab") as errors:
            if errors.tell() > 1 << 20:
                errors.truncate(0)
            process = await start_process(
                *self.program,
                str(theirs.fileno()),
                # The path is relative, since it becomes part of a URI, where a folder's `?` or `%` would be misread.
                "keys.db",
                cwd=self._folder,
                env=self._env,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.DEVNULL,
                stderr=errors,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
            try:
                theirs.close()
                self._wire = await DevicePipe.over(ours.dup())
                yield self._wire
            finally:
                self._hang_up()
                with suppress(ProcessLookupError):
                    process.kill()  # The keys are in SQLite, which survives this.
                with anyio.CancelScope(shield=True):
                    await process.wait()

    def _hang_up(self) -> None:
        if self._wire:
            self._wire.abort()
        self._wire = None
        for answer in self._answers.values():
            if not answer.done():
                answer.set_result({"error": _NOT_CONNECTED, "remedy": "retry"})

    async def _follow(self, wire: DevicePipe, inbox: Receiver) -> tuple[str, str]:
        """Gives why it ended, and what to do then."""
        try:
            async with asyncio.timeout(self.seconds_to_link) as limit:
                async for packet in wire.packets():
                    match packet:
                        case {"end": why, "then": then}:
                            return why, then
                        case {"health": fields}:
                            health = TransportHealth(**fields)
                            self._report(inbox, replace(health, detail=_HOW_TO_LINK) if health.qr else health)
                            if health.state == "ready":
                                limit.reschedule(None)
                        case {"message": fields}:
                            self._messages.put_nowait(self._incoming(**fields))
                        case {"call": number} if (answer := self._answers.get(number)) and not answer.done():
                            answer.set_result(packet)
        except TimeoutError:
            return (_NOT_LINKED, "halt") if self._health.qr else ("WhatsApp did not answer.", "retry")
        return f"WhatsApp's process ended. See {self._folder / 'errors.log'}.", "retry"

    def _incoming(self, identities: list[str], image: dict[str, Any] | None = None, **fields: Any) -> Incoming:
        download = partial(self._download, **image) if image else None
        return Incoming(identities=tuple(identities), image=download, **fields)

    async def _download(self, ticket: str, size: int) -> bytes:
        check_image_size(size)
        return base64.b64decode(await self._call("download", 60, ticket=ticket))

    async def _call(self, do: str, seconds: float, **arguments: str) -> str:
        # Messages that waited at WhatsApp can come before it says "connected", and their images are wanted then.
        if not self._wire or (self._health.state != "ready" and do != "download"):
            raise Undeliverable(_NOT_CONNECTED, "retry")
        number = next(self._numbers)
        self._answers[number] = asyncio.get_running_loop().create_future()
        try:
            self._wire.write(call=number, do=do, **arguments)
            answer = await asyncio.wait_for(self._answers[number], seconds)
        except TimeoutError:
            raise Undeliverable("WhatsApp did not answer in time.", "retry") from None
        except TypeError:
            raise Undeliverable("The message is not valid Unicode.", "drop") from None
        finally:
            del self._answers[number]
        if "error" in answer:
            raise Undeliverable(answer["error"], answer["remedy"])
        return str(answer["result"])

    def _report(self, inbox: Receiver, health: TransportHealth) -> None:
        self._health = health
        inbox.report(health)

    def _forget(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._folder)
