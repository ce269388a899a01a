"""What OpenCode does in a workspace by itself, on the main server."""

import dataclasses

import pytest

from bridge.model.errors import HostError
from bridge_adapters.opencode import HOST
from tests.adapters.codex import scenarios
from tests.support.adapter_rig import RecordingLink, adapter_rig

pytestmark = pytest.mark.hosts


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    async with adapter_rig(HOST, tmp_path_factory.mktemp("opencode")) as rig:
        yield rig


@pytest.fixture
def rig(shared, tmp_path):
    """OpenCode loads each directory anew, so one server does for every test."""
    (workspace := tmp_path / "workspace").mkdir()
    return dataclasses.replace(shared, workspace=workspace)


@pytest.mark.release
async def test_its_own_git_calls_run_nothing_and_a_commit_runs_the_hooks(rig):
    await scenarios.own_git_calls_run_nothing(rig)


async def test_a_folder_in_place_of_a_config_is_named(rig):
    (rig.workspace / "opencode.json").mkdir()
    with pytest.raises(HostError, match=r"opencode\.json is a folder. Rename"):
        await rig.open(RecordingLink())
