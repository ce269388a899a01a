import asyncio
from contextlib import asynccontextmanager, suppress

import pytest

from bridge.chat.transport import Undeliverable
from tests.support.waiting import until


class Inbox:
    def __init__(self):
        self.messages, self.healths, self.bounces = [], [], []
        self.failures = self._read = 0

    async def receive(self, message):
        if self.failures:
            self.failures -= 1
            raise OSError("The disk is full.")
        self.messages.append(message)

    def report(self, health):
        self.healths.append(health)

    def bounced(self, sent, error):
        self.bounces.append((sent, error))

    async def next(self):
        await until(lambda: len(self.messages) > self._read, 20)
        self._read += 1
        return self.messages[self._read - 1]

    async def reaches(self, state):
        await until(lambda: self.healths and self.healths[-1].state == state, 20)
        return self.healths[-1]


@asynccontextmanager
async def running(transport):
    task = asyncio.create_task(transport.run(inbox := Inbox()))
    try:
        yield inbox
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def refusal(attempt):
    with pytest.raises(Undeliverable) as caught:
        await attempt
    return caught.value
