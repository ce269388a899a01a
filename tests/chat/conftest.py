import pytest

from tests.chat.rig import Rig


@pytest.fixture
async def rig(tmp_path):
    async with Rig(tmp_path).running() as rig:
        yield rig
