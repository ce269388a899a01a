import shutil

import pytest

from tests.contract.test_sandbox import play
from tests.support.hosts import HOST_NAMES
from tests.support.real import machine_in

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize("host", HOST_NAMES)
@pytest.mark.one_host("claude")
async def test_a_command_gets_the_shell_that_it_has_with_no_sandbox(host, tmp_path, workspace):
    async with machine_in(tmp_path, files_server=False) as machine:
        machine.env["SHELL"] = shutil.which("zsh")
        async with machine.hub() as api:
            session, shells = await api.session(host, workspace, "workspace"), []
            for mode in ("workspace", "full"):
                await session.set_mode(mode)
                [ran], _ = await play(session, ["cd . && echo is-${ZSH_VERSION:+zsh}${BASH_VERSION:+bash}"])
                shells.append(ran["output"].strip())
            # Codex goes by the user's entry in /etc/passwd.
            assert shells == [shells[1] if host == "codex" else "is-zsh"] * 2
            if host == "opencode":
                assert machine.model_saw("Shell: zsh") or machine.model_saw("on Linux using zsh")
                await session.set_mode("plan")
                inside = {"tool": "bash", "input": {"command": "pwd", "workdir": "made", "description": "Where"}}
                await session.turn([{"shell": "python3 -c \"import os; os.mkdir('made')\""}, inside])
                assert session.of("tool.finished")[-1]["output"].strip() == str(workspace / "made")
                assert not (workspace / "made").exists()
