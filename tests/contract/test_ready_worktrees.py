"""A new worktree's dependencies work in a host's first command, with no card."""

import venv
from pathlib import Path

import pytest

from tests.support.repository import git, make_repository


@pytest.mark.one_host("claude")
@pytest.mark.release
async def test_the_first_command_has_the_dependencies(host, shared_machine, machine, workspace):
    make_repository(workspace)
    files = {
        ".gitignore": "node_modules\n.env\n__pycache__\n",
        ".worktreeinclude": ".env\n",
        ".env": "API_TOKEN=k7Qw9zX2mB4vN8pL5rT1\n",
        "src/app.py": "print('from', __file__)\n",
        "node_modules/tool/cli.js": "#!/bin/sh\necho the tool ran\n",
    }
    for name, text in files.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(text)
    (workspace / "node_modules/tool/cli.js").chmod(0o755)
    (workspace / "node_modules/.bin").mkdir()
    (workspace / "node_modules/.bin/tool").symlink_to("../tool/cli.js")
    venv.create(workspace / "env", symlinks=True)
    (next(workspace.glob("env/lib/*/site-packages")) / "app.pth").write_text(f"{workspace}/src\n")
    api = shared_machine[1]
    session = await api.session(host, workspace, "workspace", worktree=True)
    copy = Path((await session.state())["cwd"])
    line = "node_modules/.bin/tool; env/bin/python -c 'import app'; cat .env; echo exit >> node_modules/.bin/tool"
    await session.turn([{"shell": line}], unattended=True)
    seen = ("the tool ran", f"from {copy}/src/app.py", "API_TOKEN=", "k7Qw9zX2mB4vN8pL5rT1")
    assert [machine.model_saw(each) for each in seen] == [True, True, True, False]
    texts = [(top / "node_modules/tool/cli.js").read_text() for top in (workspace, copy)]
    assert texts == [files["node_modules/tool/cli.js"], files["node_modules/tool/cli.js"] + "exit\n"]
    changes = await api.ok("GET", f"sessions/{session.id}/changes")
    assert (changes["files"], changes["ignored"], "env/" in git(copy, "status", "--short")) == ([], [], False)

    fork = await api.ok("POST", f"sessions/{session.id}/fork", {"worktree": True})
    assert Path(fork["cwd"], "node_modules/tool/cli.js").read_text() == texts[1]
    assert Path(fork["cwd"], ".env").read_text() == files[".env"]
    await session.stop(release=True)
