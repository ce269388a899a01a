import pytest

from bridge_adapters.claude import HOST
from tests.support.adapter_rig import adapter_rig


@pytest.fixture
async def rig(tmp_path):
    """A user whose settings allow everything."""
    async with adapter_rig(HOST, tmp_path) as rig:
        yield rig


@pytest.fixture
def wrapper(tmp_path):
    """Runs its command with WRAPPED set. Like a sandbox, it lets no change of folder out."""
    path = tmp_path / "wrapper"
    path.write_text('#!/bin/sh\nWRAPPED=yes bash -c "$1"\nstatus=$?\n[ $status != 7 ] || echo hint >&2\nexit $status\n')
    path.chmod(0o755)
    return str(path)
