import itertools

import pytest

from tests.support.api import hub_api
from tests.support.fake_host import FakeAdapter, fake_context
from tests.support.waiting import until

TOKEN = "tok-5f1c9a7e3b2d4c68"


class Scene:
    """One hub and one server for all the tests."""

    def __init__(self, api, fake, server, folder):
        self.api, self.fake, self.server, self.folder = api, fake, server, folder
        self.agent = server.agent
        self._numbers = itertools.count()

    async def begin(self, mode="full", files=None):
        (project := self.folder / f"project-{next(self._numbers)}").mkdir()
        for name, text in (files or {}).items():
            (project / name).write_text(text)
        session = await self.api.session("fake", project, mode)
        await session.send("begin")
        return session, await self.side_of(session.id)

    async def side_of(self, session):
        return (await until(lambda: [each for each in self.fake.sessions if each.spec.id == session and each.prompts]))[
            -1
        ]


@pytest.fixture(scope="package")
async def shared_scene(tmp_path_factory):
    from tests.peers.peer_server import KINDS, peer_server  # Only the worker that runs these pays for the SDK.

    folder, fake = tmp_path_factory.mktemp("peers"), FakeAdapter()
    async with peer_server() as server:
        docs = {"url": f"{server.url}/docs"}
        peers = {kind: {"url": f"{server.url}/{kind}"} for kind in (*KINDS, "odd")} | {
            "manual": docs | {"read_only": True, "description": "Answers questions about the manual"},
            "bearer": docs | {"token_env": "DOCS_TOKEN"},
            "keyed": docs | {"token_env": "DOCS_TOKEN", "token_header": "X-API-Key"},
            "unset": docs | {"token_env": "OTHER_TOKEN"},
            "hasty": docs | {"seconds": 0.05},
        }
        context = fake_context(folder, fake, peers=peers)
        context.env["DOCS_TOKEN"] = f"{TOKEN}\n"
        async with hub_api(context) as api:
            yield Scene(api, fake, server, folder)


@pytest.fixture
def scene(shared_scene):
    for each in (shared_scene.agent.heard, shared_scene.agent.cancelled, shared_scene.server.requests):
        each.clear()
    shared_scene.server.canned.clear()
    return shared_scene
