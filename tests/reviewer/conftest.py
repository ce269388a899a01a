import pytest

from bridge.model.calls import Edit, FileChange
from tests.support.fake_host import fake_context
from tests.support.reviewer import played_reviewer


@pytest.fixture
async def reviewer():
    async with played_reviewer() as played:
        yield played


@pytest.fixture
def config():
    return {}


@pytest.fixture
def context(tmp_path, fake, reviewer, config):
    return fake_context(tmp_path, fake, **{"reviewer": reviewer.settings} | config)


@pytest.fixture
async def session(api, workspace):
    return await api.session("fake", workspace, "auto")


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "home" / "notes").mkdir(parents=True)
    return tmp_path / "home" / "notes"


@pytest.fixture
def write(agent, outside):
    def write(name, id="c1", text="new", by=agent):
        path = str(outside / name)
        return by.call(Edit((FileChange(path, text),)), id, input={"path": path, "text": text})

    return write
