"""The wheel, the sdist and a git URL each work with no checkout in reach, for a user who is not root."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from bridge.scripted import script
from tests.support.cli import bridge, served
from tests.support.hosts import HOST_BIN, ROOT
from tests.support.real import machine_in

pytestmark = [pytest.mark.hosts, pytest.mark.registry, pytest.mark.timeout(600)]

NOBODY = 65534
AS_USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def usable_python():
    """Root's own may lie in a home that nobody else can enter."""
    for python in map(Path, map(os.path.realpath, (sys.executable, "/usr/bin/python3"))):
        if not AS_USER or all(folder.stat().st_mode & 1 for folder in python.parents):
            return python
    pytest.fail("No Python here can be run by another user.")


@pytest.fixture(scope="module")
def folder():
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name).resolve()


@pytest.fixture(scope="module")
def sources(folder):
    """All three come from what git would hold, so a file that is ignored by mistake is missed here too."""
    git = ["git", f"--git-dir={folder}/bridge.git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    run(*git, "init", "--bare")
    run(*git, f"--work-tree={ROOT}", "add", "--all", cwd=ROOT)
    run(*git, f"--work-tree={ROOT}", "commit", "--no-gpg-sign", "-m", "All")
    run("git", "clone", folder / "bridge.git", folder / "clone")
    run(sys.executable, "-m", "hatchling", "build", "-d", folder / "dist", cwd=folder / "clone")
    shutil.rmtree(folder / "clone")
    run(usable_python(), "-m", "venv", "--without-pip", folder / "venv")
    (folder / "bytecode").mkdir()
    (folder / "bytecode").chmod(0o777)
    (folder / "bin").mkdir()
    shutil.copy(HOST_BIN / "claude", folder / "bin")
    built = {kind: next(folder.glob(f"dist/*.{end}")) for kind, end in (("wheel", "whl"), ("sdist", "tar.gz"))}
    return built | {"git": f"git+file://{folder}/bridge.git"}


@pytest.mark.parametrize(
    "source", ["wheel", *(pytest.param(each, marks=pytest.mark.release) for each in ("sdist", "git"))]
)
async def test_an_installed_copy_runs_a_turn_and_the_panel(folder, sources, source):
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"]
    await asyncio.to_thread(run, *pip, "uninstall", "-y", "bridge")
    await asyncio.to_thread(run, *pip, "install", "--no-compile", "-c", ROOT / "requirements.txt", sources[source])
    (project := folder / source / "project").mkdir(parents=True)
    async with machine_in(folder / source) as machine:
        if AS_USER:
            run("chown", "-R", f"{NOBODY}:{NOBODY}", folder / source)
        # The user cannot write the installed copy, so each start would compile it again.
        env = machine.env | {"PATH": f"{folder}/bin:/usr/bin:/bin", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
        options = {"program": folder / "venv/bin/bridge", **AS_USER}
        async with served(env, **options) as api:
            prompt = script.prompt([{"shell": "id -u > user"}, {"say": "Written."}])
            done = await bridge(env, "run", "--host=claude", "--mode=workspace", prompt, cwd=project, **options)
            assert (done.code, done.out) == (0, "Written.\n"), done
            page = await (await api.http.get(f"{api.url}/sessions/any")).text()
            assets = re.findall(r'(?:src|href)="(/[^"]+)"', page)
            assert {(await api.http.get(api.url + asset)).status for asset in assets} == {200}
            assert any(asset.endswith(".js") for asset in assets)
            assert (await api.ok("GET", "playbooks/design"))["source"] == "shipped"
            assert "explore" in (await api.ok("GET", "classes"))["classes"]
            assert len((await api.ok("GET", "hub"))["hosts"]) == 3
    assert int((project / "user").read_text()) != 0
