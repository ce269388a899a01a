"""An upgrade under a running hub. The source that changes is always a copy."""

import asyncio
import importlib
import os
import shutil
import sys

import pytest

from bridge.hub.machine.upgrades import UpgradeGuard
from bridge.model.errors import Upgraded
from tests.support.api import api_at
from tests.support.hosts import ROOT
from tests.support.waiting import until


@pytest.mark.parametrize("change", ["link", "edit", "back-date", "remove"])
def test_only_a_change_of_the_source_stops_a_part_from_loading(tmp_path, monkeypatch, change):
    name, told = f"stand_in_{change[:4]}", []
    (package := tmp_path / name).mkdir()
    for module in ("__init__", "same", "other"):
        (package / f"{module}.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    guard = UpgradeGuard({name: str(package)}, lambda: told.append(True))
    monkeypatch.setattr(sys, "meta_path", [guard, *sys.meta_path])
    other = package / "other.py"
    if change == "link":
        os.link(other, tmp_path / "link")
        assert importlib.import_module(f"{name}.other")
        assert not told
        return
    other.unlink() if change == "remove" else os.utime(other, (0, 4e9 if change == "edit" else 1))
    with pytest.raises(Upgraded, match="bridge was upgraded: restart the hub"):
        importlib.import_module(f"{name}.same")
    guard.is_closing = True
    assert importlib.import_module(f"{name}.same")
    with pytest.raises(Upgraded):
        importlib.import_module(f"{name}.other")
    assert told


@pytest.mark.release
async def test_the_service_refuses_a_new_part_and_ends_so_that_it_is_restarted(tmp_path):
    shutil.copytree(ROOT / "bridge", tmp_path / "copy" / "bridge")
    data = tmp_path / "data"
    env = {"HOME": str(tmp_path), "BRIDGE_HOME": str(data), "PATH": os.defpath, "PYTHONPATH": str(tmp_path / "copy")}
    argv = (sys.executable, "-P", "-m", "bridge", "serve", "--service", "--port", "0")
    hub = await asyncio.create_subprocess_exec(*argv, env=env, stdout=asyncio.subprocess.PIPE)
    try:
        url = (await hub.stdout.readline()).decode().split()[-1]
        async with api_at(url, (data / "token").read_text().strip()) as api:
            await api.ok("GET", "sessions")
            os.utime(tmp_path / "copy/bridge/server/routes/memories.py")
            status, answer = await api.request("GET", "memories")
        assert (status, answer["error"]["code"]) == (503, "upgraded")
        await until(lambda: hub.returncode is not None)
        assert hub.returncode == os.EX_TEMPFAIL
    finally:
        if hub.returncode is None:
            hub.kill()
        await hub.communicate()
