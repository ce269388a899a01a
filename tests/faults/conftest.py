import pytest

from tests.support.real import machine_in


@pytest.fixture
async def machine(tmp_path):
    async with machine_in(tmp_path) as machine:
        yield machine
