from dataclasses import replace

import pytest

from tests.support.clock import ManualClock
from tests.support.fake_host import fake_context
from tests.support.push_service import push_service


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def context(tmp_path, fake, clock):
    return replace(fake_context(tmp_path, fake, push={"private_services": ["127.0.0.1"]}), clock=clock)


@pytest.fixture
async def service():
    async with push_service() as service:
        yield service


@pytest.fixture
def begin(workspace, side_of):
    """Starts a session with a turn, and gives it with the fake host's side of it."""

    async def begin(api, title, **more):
        session = await api.session("fake", workspace, title=title, **more)
        await session.send("begin")
        return session, await side_of(session)

    return begin
