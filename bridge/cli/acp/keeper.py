"""An editor's hold on a hub. An editor stays open for days, while hubs start and stop."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import TypeVar

from bridge.cli.client import Client, HubGone
from bridge.cli.racing import first_of
from bridge.model.tasks import Job, TaskScope, cancel_once
from bridge.server.address import Address

Result = TypeVar("Result")
_LOOK_SECONDS = 1


class HubKeeper:
    """It uses the serving hub, or else a private one. That gives its sessions up to a serving hub once all is quiet."""

    def __init__(
        self, connect: Callable[[], AbstractAsyncContextManager[Client]], find: Callable[[], Address | None]
    ) -> None:
        self.is_quiet: Callable[[], bool] = lambda: True
        self._connect = connect
        self._find = find
        self._client: Client | None = None
        self._served: Address | None = None
        self._holder: Job | None = None
        self._connected, self._dropped = asyncio.Event(), asyncio.Event()
        self._switching = asyncio.Lock()
        self._requests = 0
        self._tasks = TaskScope()

    async def run(self, work: Callable[[Client], Awaitable[Result]]) -> Result:
        """For what the person asks. It brings up a private hub if none is serving."""
        await self._switch(or_private=True)
        self._requests += 1
        try:
            return await self.run_if_connected(work)
        finally:
            self._requests -= 1

    async def run_if_connected(self, work: Callable[[Client], Awaitable[Result]]) -> Result:
        """Starts no hub: a private one would take over the turns that a restarting hub is about to resume."""
        results: list[Result] = []
        if (client := self._client) is None:
            raise HubGone

        async def attempt() -> None:
            results.append(await work(client))

        with contextlib.suppress(HubGone):
            await first_of(attempt(), self._dropped.wait())
        if results:
            return results[0]
        async with self._switching:
            if self._client is client and not client.private:
                await self._drop()
        raise HubGone

    async def connected(self) -> None:
        await self._connected.wait()

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            await self._switch(or_private=False)

    async def close(self) -> None:
        await self._drop()
        await self._tasks.close()

    async def _switch(self, or_private: bool) -> None:
        async with self._switching:
            # The port of a hub that has died may be a stranger's, who must not get the token.
            served = await asyncio.to_thread(self._find)
            is_needed = self._client and self._client.private and (self._requests or not self.is_quiet())
            if self._client and (served == self._served or is_needed):
                return
            await self._drop()
            if served or or_private:
                opened: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
                self._holder = self._tasks.spawn(cancel_once(self._hold(opened)))
                self._client, self._served, self._dropped = await asyncio.shield(opened), served, asyncio.Event()
                self._connected.set()

    async def _hold(self, opened: asyncio.Future[Client]) -> None:
        async with contextlib.AsyncExitStack() as stack:
            try:
                opened.set_result(await stack.enter_async_context(self._connect()))
            except Exception as error:
                opened.set_exception(error)
                return
            await asyncio.Future()

    async def _drop(self) -> None:
        self._client = None
        self._connected.clear()
        self._dropped.set()
        if self._holder:
            self._holder.cancel()
            await self._holder.wait()
