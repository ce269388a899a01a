"""What OpenCode does in a workspace by itself, on the main server."""

import dataclasses
import os

import pytest

from bridge.model.errors import HostError
from bridge_adapters.opencode import HOST
from bridge_adapters.opencode.locations import CONFIG_NAMES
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


async def test_its_own_git_calls_run_nothing_and_a_commit_runs_the_hooks(rig):
    await scenarios.own_git_calls_run_nothing(rig)


async def test_placeholders_change_nothing_but_a_folder_in_place_of_a_config_is_named(rig, monkeypatch):
    for name in CONFIG_NAMES:
        (rig.workspace / name).touch()
        os.utime(rig.workspace / name, ns=(0, 0))
    folders = tuple(name for name in HOST.control_files if name not in CONFIG_NAMES and "/" not in name)
    await scenarios.placeholders_change_nothing(rig, dataclasses.replace(HOST, control_files=folders))

    (rig.workspace / "opencode.json").unlink()
    (rig.workspace / "opencode.json").mkdir()
    with pytest.raises(HostError, match=r"opencode\.json is a folder. Rename"):
        await rig.open(RecordingLink())

    os.utime(rig.workspace / "opencode.json", ns=(0, 0))
    monkeypatch.setattr("bridge_adapters.opencode.instance._PLACEHOLDER_SECONDS", 0)
    with pytest.raises(HostError, match="such as a dev server"):
        await rig.open(RecordingLink())
