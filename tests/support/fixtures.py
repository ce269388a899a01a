import pytest

from tests.support.api import hub_api
from tests.support.fake_host import FakeAdapter, fake_context


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def fake():
    return FakeAdapter()


@pytest.fixture
def context(tmp_path, fake):
    return fake_context(tmp_path, fake)


@pytest.fixture
async def api(context):
    async with hub_api(context) as api:
        yield api


@pytest.fixture
async def session(api, workspace):
    return await api.session("fake", workspace)


@pytest.fixture
async def agent(session, fake):
    """The fake host's side of `session`, in the middle of a turn."""
    await session.send("begin")
    return await fake.prompted()
