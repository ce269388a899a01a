"""The CLI's side of the API. With no hub running, it brings up a private one for as long as the command lasts."""

import contextlib
import os
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
import orjson

from bridge.hub.settings.data_folder import DataFolder
from bridge.model.errors import BridgeError, Conflict, InvalidInput, NotFound
from bridge.model.validation import in_plain_words
from bridge.server.address import Address, find_hub

Json = dict[str, Any]
"""Answers are kept as they come: a client ignores what it does not know."""

# The HTTP server refuses a longer request line before the hub sees it.
_MAX_ADDRESS_CHARACTERS = 8000
_ERRORS: dict[int, type[BridgeError]] = {400: InvalidInput, 404: NotFound, 409: Conflict}


class HubGone(BridgeError):
    def __init__(self) -> None:
        super().__init__("The hub has stopped. Start it again with `bridge serve`; the session is kept.")


class Client:
    def __init__(self, http: aiohttp.ClientSession, address: Address, private: bool) -> None:
        self._http = http
        self._address = address
        self.private = private
        """The hub is this command's own, and ends with it."""

    async def call(self, method: str, path: str, body: Json | None = None) -> Json:
        answer: Json = orjson.loads(await self._request(method, path, body))
        return answer

    async def download(self, path: str) -> bytes:
        return await self._request("GET", path)

    async def _request(self, method: str, path: str, body: Json | None = None) -> bytes:
        if len(path) > _MAX_ADDRESS_CHARACTERS:
            raise InvalidInput(f"That is too long to look up. Give at most {_MAX_ADDRESS_CHARACTERS:,} characters.")
        try:
            async with self._http.request(method, f"/api/{path}", json=body) as response:
                content = await response.read()
        except aiohttp.ClientError:
            raise HubGone from None
        if not response.ok:
            failure = orjson.loads(content)["error"]
            error = _ERRORS.get(response.status, BridgeError)(in_plain_words(failure["message"]))
            error.code = failure["code"]
            raise error
        return content

    async def send(self, session: str, text: str, **options: object) -> Json:
        return await self.call("POST", f"sessions/{session}/messages", {"text": text, **options})

    async def session_named(self, name: str | None) -> Json:
        """Finds a session by its id or the start of it. With no name, it gives the one that was last active."""
        sessions: list[Json] = (await self.call("GET", "sessions"))["sessions"]
        if name is None and sessions:
            return max(sessions, key=lambda session: session["updated_at"])
        found = [session for session in sessions if name and session["id"].startswith(name)]
        if len(found) > 1:
            raise InvalidInput(f"{name} could be any of {', '.join(session['id'] for session in found)}.")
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

        async with contextlib.aclosing(follow_stream(self._address, after, self._is_serving)) as events:
            async for event in events:
                yield event
        raise HubGone

    def _is_serving(self) -> bool:
        return self.private or find_hub(DataFolder.locate(os.environ)) == self._address


@contextlib.asynccontextmanager
async def connect(or_private: bool = True) -> AsyncIterator[Client]:
    async with contextlib.AsyncExitStack() as stack:
        address = find_hub(DataFolder.locate(os.environ))
        private = address is None
        if address is None:
            if not or_private:
                raise Conflict("No hub is running. Start one with `bridge serve`.")
            from bridge.cli.private_hub import private_hub  # The hub and its server are slow to import.

            address = await stack.enter_async_context(private_hub())
        http = aiohttp.ClientSession(
            address.url, headers={"Authorization": f"Bearer {address.token}"}, timeout=aiohttp.ClientTimeout(total=None)
        )
        yield Client(await stack.enter_async_context(http), address, private)
