import contextlib
import shutil

import pytest

from bridge.hub.hub import open_hub
from bridge.store import space
from tests.support.api import SessionApi, hub_api
from tests.support.waiting import until


class Hubs:
    """One hub after another on the same data folder. `api` is always the present one's."""

    def __init__(self, context, fake, folder):
        self.context, self.fake, self.api = context, fake, None
        self._stack = contextlib.AsyncExitStack()
        self._copy = folder / "at-the-crash.db"
        self._sessions = []

    async def start(self):
        self.api = await self._stack.enter_async_context(hub_api(self.context))
        for session in self._sessions:
            session.api = self.api

    async def end(self, how="shutdown", meanwhile=lambda: None):
        """After a crash, the log is as it was when that happened."""
        database = self.context.data.database
        if how == "crash":
            space.snapshot(database, self._copy)
        meanwhile()
        await self._stack.aclose()
        if how == "crash":
            shutil.move(self._copy, database)

    async def cut(self, how, *sides):
        if how == "host":
            for side in sides:
                side.link.lost("It was killed.")
        else:
            await self.end(how)
            await self.start()

    def follow(self, session):
        self._sessions.append(session := SessionApi(self.api, getattr(session, "id", session)))
        return session

    def state(self, session):
        return self.api.hub.session(session.id)

    async def result(self, worker):
        await until(lambda: self.state(worker).worker.state == "finished")
        return self.state(worker).worker.result

    def results(self, parent):
        return [each for each in self.api.hub.replay(parent.id, ("message",)) if each.from_worker]

    def prompts(self, session):
        return [prompt for side in self.fake.sessions if side.spec.id == session.id for prompt in side.prompts]

    def one_command(self):
        return open_hub(self.context, lasting=False)


@pytest.fixture
async def hubs(context, fake, tmp_path):
    hubs = Hubs(context, fake, tmp_path)
    await hubs.start()
    yield hubs
    await hubs.end()


@pytest.fixture
async def parent(hubs, workspace):
    return hubs.follow(await hubs.api.session("fake", workspace, "ask"))


@pytest.fixture
async def worker(hubs, parent):
    return hubs.follow(await parent.dispatch("the task", worktree=False))
