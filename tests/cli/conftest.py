import pytest

from tests.support.cli import Screen
from tests.support.real import machine_in


@pytest.fixture
async def machine(tmp_path):
    async with machine_in(tmp_path) as machine:
        yield machine


@pytest.fixture
def bare_env(tmp_path):
    """A machine with no host on it."""
    return {"HOME": str(tmp_path / "home"), "BRIDGE_HOME": str(tmp_path / "data"), "PATH": str(tmp_path / "bin")}


@pytest.fixture
def screen(machine):
    screens = []

    def screen(*arguments):
        screens.append(Screen(machine.env, *arguments))
        return screens[-1]

    yield screen
    for each in screens:
        each.close()
