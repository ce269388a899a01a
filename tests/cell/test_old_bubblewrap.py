"""The oldest bubblewrap that the distribution has, which `scripts/install --dev` unpacks: 0.8 on Debian 12."""

import shutil
import subprocess
from pathlib import Path

import pytest

from bridge.model.capabilities import Capability
from bridge.sandbox import whole_process
from bridge.sandbox.probe import probe_sandbox

OLD = Path(__file__).parents[2] / ".cache" / "old-bubblewrap" / "usr" / "bin"

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="The old bubblewrap comes from apt.")


@pytest.fixture
def context(context):
    context.__dict__["sandbox"] = status = probe_sandbox("bubblewrap", {"PATH": str(OLD)})
    assert (status.program, set(status.capabilities)) == (str(OLD / "bwrap"), set(Capability)), status
    return context


async def test_plan_has_its_overlay_and_a_whole_host_its_layer(shell_in, workspace, tmp_path):
    (workspace / "file").write_text("old ")
    plan = await shell_in("plan")
    await plan.script("printf changed >> file; printf shared > /dev/shm/note")
    ran = await plan.script("cat file /dev/shm/note")
    assert (ran.output, ran.carded, (workspace / "file").read_text()) == ("old changedshared", False, "old ")

    (workspace / "token").write_text("secret")
    (own := tmp_path / "own").mkdir()
    enclosure = whole_process.Enclosure([str(workspace / "token")], [], [], [workspace], {})
    prefix = whole_process.enclosing_prefix(str(OLD / "bwrap"), enclosure, own)
    argv = [*prefix, "/bin/sh", "-c", f"printf host >> file; cat file token {own}/*/stage/*/view/token"]
    said = subprocess.run(argv, cwd=workspace, capture_output=True, text=True, check=False).stdout
    assert (said, (workspace / "file").read_text()) == ("old host", "old ")

    await (await shell_in("workspace")).script("printf landed >> file")
    assert (workspace / "file").read_text() == "old landed"
