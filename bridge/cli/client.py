"""The CLI's side of the API. With no hub running, it brings up a private one for as long as the command lasts."""

import asyncio
import contextlib
import os
import sys
from collections.abc import AsyncIterator
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote

import orjson

from bridge.cli.machine_choice import chosen_machine, qualified, split_name
from bridge.cli.terminal import Terminal, one_line
from bridge.cli.transport import exchange
from bridge.hub.settings.data_folder import DataFolder
from bridge.model.errors import BridgeError, Conflict, InvalidInput, NotFound
from bridge.model.validation import in_plain_words
from bridge.server.address import Address, find_hub

Json = dict[str, Any]
"""Answers are kept as they come: a client ignores what it does not know."""

# The HTTP server refuses a longer request line before the hub sees it.
_MAX_ADDRESS_CHARACTERS = 8000
_LOOK_SECONDS = 0.5
_MAX_CONNECTIONS = 100
LINK_FAULTS = ("link_down", "link_cut")
"""The codes of a request that did not get to another machine, or whose reply did not get back."""
_ERRORS: dict[int, type[BridgeError]] = {400: InvalidInput, 404: NotFound, 409: Conflict}


class HubGone(BridgeError):
    def __init__(self) -> None:
        super().__init__("The hub has stopped. Start it again with `bridge serve`; the session is kept.")


class Client:
    machine: str | None = None
    """The other machine whose hub it talks to."""
    root = "/api"

    def __init__(self, address: Address, private: bool) -> None:
        self._connections = asyncio.Semaphore(_MAX_CONNECTIONS)
        self.address = address
        self.local = self
        """The client of this machine's hub."""
        self.terminal = Terminal(sys.stderr)
        """Where the person is told of the link to another machine."""
        self.private = private
        """The hub is this command's own, and ends with it."""

    def tell(self, news: str) -> None:
        self.terminal.line(one_line(news, 600), fg="yellow")

    async def call(self, method: str, path: str, body: Json | None = None) -> Json:
        answer: Json = orjson.loads(await self._request(method, path, body))
        return answer

    async def download(self, path: str) -> bytes:
        return await self._request("GET", path)

    async def _request(self, method: str, path: str, body: Json | None = None) -> bytes:
        if len(path) > _MAX_ADDRESS_CHARACTERS:
            raise InvalidInput(f"That is too long to look up. Give at most {_MAX_ADDRESS_CHARACTERS:,} characters.")
        try:
            async with self.local._connections:
                status, content = await exchange(self.address, method, f"{self.root}/{path}", body)
        except OSError:
            raise HubGone from None
        if status >= HTTPStatus.BAD_REQUEST:
            failure = orjson.loads(content)["error"]
            error = _ERRORS.get(status, BridgeError)(in_plain_words(failure["message"]))
            error.code = failure["code"]
            raise error
        return content

    async def send(self, session: str, text: str, **options: object) -> Json:
        return await self.call("POST", f"sessions/{session}/messages", {"text": text, **options})

    async def session_named(self, name: str | None) -> Json:
        """Finds a session by its id or the start of it. With no name, it gives the one that was last active."""
        machine, start = split_name(name or "")
        if machine and machine != self.machine:
            raise InvalidInput(f"This command works on this machine's sessions alone. Run it on {machine}.")
        sessions: list[Json] = (await self.call("GET", "sessions"))["sessions"]
        if name is None and sessions:
            return max(sessions, key=lambda session: session["updated_at"])
        found = [session for session in sessions if start and session["id"].startswith(start)]
        if len(found) > 1:
            raise InvalidInput(f"{name} could be any of {', '.join(qualified(session['id']) for session in found)}.")
        if not found:
            hint = "`bridge ls` lists them." if sessions else "Start one with `bridge new --host HOST`."
            raise NotFound(f"There is no session {name or 'yet'}. {hint}")
        return found[0]

    async def history(self, session: str, after: int = 0) -> list[Json]:
        events: list[Json] = []
        while True:
            after = events[-1]["seq"] if events else after
            if not (page := (await self.call("GET", f"sessions/{session}/events?after={after}"))["events"]):
                return events
            events += page

    async def events(self, after: int) -> AsyncIterator[Json]:
        from bridge.cli.stream import follow_stream  # Most commands follow nothing, and need not load websockets.

        async with contextlib.aclosing(follow_stream(self.address, after, self.is_serving)) as events:
            async for event in events:
                yield event
        raise HubGone

    def is_serving(self) -> bool:
        return self.private or find_hub(DataFolder.locate(os.environ)) == self.address


class RemoteClient(Client):
    """Another machine's hub, which this machine's relays. It is never `private`: its work outlasts this command."""

    machine: str

    def __init__(self, local: Client, machine: str) -> None:
        super().__init__(local.address, private=False)
        self.machine = machine
        self.root = f"/api/machines/{machine}/api"
        self.local = local

    async def _request(self, method: str, path: str, body: Json | None = None) -> bytes:
        # Paths hold ids that the other hub gave. With dots, one could lead to this hub's own routes.
        if {".", ".."} & {*unquote(path.partition("?")[0]).split("/")} or not path.isprintable():
            raise BridgeError(f"{self.machine} gave an id that cannot be one.")
        return await super()._request(method, path, body)

    async def events(self, after: int) -> AsyncIterator[Json]:
        """Waits for a link that is down, however long, since the work there goes on."""
        from bridge.cli.stream import LinkBroke, follow_stream

        while True:
            with contextlib.suppress(LinkBroke):
                stream = follow_stream(self.address, after, self.local.is_serving, self.root)
                async with contextlib.aclosing(stream) as events:
                    async for event in events:
                        after = event.get("seq") or after
                        yield event
                if not await asyncio.to_thread(self.local.is_serving):
                    raise HubGone
            await self._until_up()

    async def _until_up(self) -> None:
        told = False
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            status = await self.local.call("GET", f"machines/{self.machine}")
            if status["state"] == "up":
                break
            if not told:
                told = True
                self.tell(f"The link to {self.machine} is down. {status['problem'] or ''}".strip())
                self.tell("Work there goes on, and this catches up when the link is back. No answer is kept for then.")
        if told:
            self.tell(f"The link to {self.machine} is back.")


async def _reach(local: Client, machine: str) -> RemoteClient:
    """A person who names a machine means now, so a link that is down is tried at once."""
    from bridge.hub.gate.started import COMMAND_MARK

    if COMMAND_MARK in os.environ:
        raise Conflict("An agent cannot use another machine. Ask the user to run this in their own terminal.")
    try:
        status = await local.call("GET", f"machines/{machine}?wait=true")
    except NotFound:
        raise NotFound(f"There is no machine {machine}. `bridge machines list` has their names.") from None
    if status["state"] != "up" and (status := await local.call("POST", f"machines/{machine}/connect"))["state"] != "up":
        raise Conflict(f"The link to {machine} is down, so nothing was done. {status['problem']}")
    client = RemoteClient(local, machine)
    if status["mismatch"]:
        client.tell(status["mismatch"])
    return client


@contextlib.asynccontextmanager
async def connect(or_private: bool = True, for_a_turn: bool = False) -> AsyncIterator[Client]:
    """To the hub of the chosen machine. Another's outlasts this command, even if the hub here does not."""
    machine = chosen_machine()
    async with connect_here(or_private or machine is not None, for_a_turn and not machine) as client:
        yield await _reach(client, machine) if machine else client


@contextlib.asynccontextmanager
async def connect_here(or_private: bool = True, for_a_turn: bool = False) -> AsyncIterator[Client]:
    async with contextlib.AsyncExitStack() as stack:
        address = find_hub(DataFolder.locate(os.environ))
        private = address is None
        if address is None:
            if not or_private:
                raise Conflict("No hub is running. Start one with `bridge serve`.")
            from bridge.cli.private_hub import private_hub  # The hub and its server are slow to import.

            address = await stack.enter_async_context(private_hub(for_a_turn))
        yield Client(address, private)
