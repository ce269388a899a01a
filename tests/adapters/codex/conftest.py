import pytest

from bridge_adapters.codex import HOST
from tests.support.adapter_rig import RecordingLink, adapter_rig
from tests.support.hosts import FILES_SERVER


@pytest.fixture
async def rig(tmp_path):
    """A user who allows everything."""
    async with adapter_rig(HOST, tmp_path) as rig:
        yield rig


@pytest.fixture
async def default_rig(tmp_path):
    """A user with default settings and one MCP server."""
    async with adapter_rig(HOST, tmp_path, {"my-files": FILES_SERVER}, permissive=False) as rig:
        yield rig


@pytest.fixture(params=["gpt-5.5", "gpt-6.3-astra"], ids=["direct", "code mode"])
def model(request):
    return request.param


@pytest.fixture
def link():
    return RecordingLink()


@pytest.fixture
def wrapper(tmp_path):
    """Runs nothing, and says what it was given."""
    path = tmp_path / "wrapper"
    path.write_text('#!/bin/sh\necho "wrapped [$1] in $PWD for $BRIDGE_COMMAND"\n')
    path.chmod(0o755)
    return str(path)
