"""The built package works with no checkout in reach."""

import subprocess
import sys
import venv

import pytest

from bridge.scripted import script
from tests.support.cli import bridge
from tests.support.hosts import HOST_NAMES, ROOT
from tests.support.real import machine_in

pytestmark = [pytest.mark.hosts, pytest.mark.timeout(600)]


async def test_an_installed_copy_runs_a_turn_on_each_host(tmp_path, workspace):
    venv.create(tmp_path / "venv")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv" / "bin" / "python"]
    subprocess.run([*pip, "install", "-q", "--no-compile", "-c", ROOT / "requirements.txt", ROOT], check=True)
    async with machine_in(tmp_path) as machine:
        for host in HOST_NAMES:
            arguments = ("run", "--host", host, "--mode", "full", script.prompt([{"shell": f"touch {host}"}]))
            result = await bridge(machine.env, *arguments, program=tmp_path / "venv" / "bin" / "bridge", cwd=workspace)
            assert result.code == 0, result
    assert sorted(path.name for path in workspace.iterdir()) == list(HOST_NAMES)
