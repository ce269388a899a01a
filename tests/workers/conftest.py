import pytest

from bridge.model.events import Message
from tests.support.repository import make_repository
from tests.support.waiting import until


@pytest.fixture
def workspace(workspace):
    make_repository(workspace)
    return workspace


@pytest.fixture
async def parent(api, workspace):
    return await api.session("fake", workspace, "full")


@pytest.fixture
def side_of(fake):
    """The fake host's side of a session, once that has had this many prompts."""

    async def side_of(session, prompts=1):
        def own():
            return [each for each in fake.sessions if each.spec.id == session.id]

        await until(lambda: sum(len(each.prompts) for each in own()) >= prompts)
        return own()[-1]

    return side_of


@pytest.fixture
def finish(side_of):
    async def finish(worker, text="All done.", run=1):
        side = await side_of(worker, run)
        side.link.emit(Message(id=f"m{run}", role="assistant", text=text))
        side.end()
        return await worker.result(run)

    return finish
