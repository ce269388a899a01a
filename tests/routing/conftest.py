from dataclasses import replace

import pytest

from bridge.model.adapter import ModelInfo
from tests.support.fake_host import FakeAdapter, fake_context


class LoggedOut(FakeAdapter):
    async def logged_in(self):
        return False


@pytest.fixture
def context(tmp_path, fake):
    """One fake adapter plays two hosts, and a third has no login."""
    fake.offered = [
        ModelInfo(id="small", name="", strength=1, sees_images=False, default=True),
        ModelInfo(id="middle", name=""),
        ModelInfo(id="trains", name="", strength=3, needs_pick=True),
        ModelInfo(id="elsewhere/large", name="", strength=3),
        ModelInfo(id="large", name="", strength=3, efforts=("low", "medium", "high")),
    ]
    context = fake_context(tmp_path, fake)
    first = context.hosts[0]
    for name in ("second", "out"):
        (tmp_path / "bin" / name).symlink_to("fake")
    out = replace(first, name="out", title="Out", adapter=lambda _: LoggedOut())
    return replace(context, hosts=(first, replace(first, name="second", title="Second"), out))


@pytest.fixture
def begin(api, workspace, side_of):
    async def begin(mode="full", **message):
        session = await api.session("fake", workspace, mode, routed=True)
        await session.send("Please do it.", **message)
        return session, await side_of(session)

    return begin
