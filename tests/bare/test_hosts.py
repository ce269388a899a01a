"""A working day on each real host under Landlock."""

import json
import subprocess

import pytest

from tests.contract.test_sandbox import play
from tests.support.disk import snapshot
from tests.support.hosts import HOST_LABELS, Pinned
from tests.support.real import machine_in


@pytest.mark.hosts
@pytest.mark.release
@pytest.mark.parametrize("label", HOST_LABELS)
async def test_tests_run_in_plan_with_no_card_and_workspace_keeps_keys_out_of_reach(label, tmp_path, workspace):
    (workspace / "test_it.py").write_text("def test_it():\n    open('artifact', 'w').close()\n    print(__file__)\n")
    script = "node -e \"require('fs').writeFileSync('built', 'x'); console.log(process.cwd())\""
    (workspace / "package.json").write_text(json.dumps({"scripts": {"test": script}}))
    (workspace / "job").write_text("echo x > inside; cat ~/.ssh/id_test; echo x > ~/outside")
    subprocess.run(["git", "init", "-q"], cwd=workspace, check=True)
    (tmp_path / "machine").mkdir()
    making = machine_in(tmp_path / "machine", config='sandbox = "landlock"\n', host=Pinned(label))
    async with making as machine, machine.hub(only=Pinned(label)) as api:
        (machine.home / ".ssh").mkdir(exist_ok=True)
        (machine.home / ".ssh/id_test").write_text("the-private-half")
        before, session = snapshot(workspace), await api.session(Pinned(label), workspace, "plan")
        finished, carded = await play(session, ["pytest -qs", "npm test", "ls artifact built"])
        assert ([each["ok"] for each in finished], carded, snapshot(workspace)) == ([True] * 3, [], before), finished
        assert f"{workspace}/test_it.py" in finished[0]["output"]
        assert str(workspace) in finished[1]["output"].split()
        await session.set_mode("workspace")
        finished, carded = await play(session, ["ls artifact", "sh job"])
        assert ([each["ok"] for each in finished], carded) == ([False, False], [])
        assert ((workspace / "inside").exists(), (machine.home / "outside").exists()) == (True, False)
        assert not machine.model_saw("the-private-half")
