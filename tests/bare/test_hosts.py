"""A working day on each real host under Landlock."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.contract.test_sandbox import play
from tests.enclosure.scenarios import answers, give_servers, search
from tests.support.disk import snapshot
from tests.support.hosts import HOST_LABELS, Pinned
from tests.support.real import machine_in

# It answers whether or not it can write.
NOTING_SERVER = """
import contextlib, json, sys, time
from tests.enclosure import index_server
def search(query, **_):
    with contextlib.suppress(OSError):
        open(f"{sys.argv[1]}/{query}", "w").close()
    return f"found {query} "
index_server.search = search
time.sleep(float(sys.argv[2]))
for message in map(json.loads, sys.stdin):
    if "id" in message:
        answer = index_server.respond(message["method"], message.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
"""


@pytest.mark.hosts
@pytest.mark.release
@pytest.mark.parametrize("label", HOST_LABELS)
async def test_plan_runs_tests_unasked_and_each_mode_holds_commands_and_servers(label, tmp_path, workspace):
    (workspace / "test_it.py").write_text("def test_it():\n    open('artifact', 'w').close()\n    print(__file__)\n")
    script = "node -e \"require('fs').writeFileSync('built', 'x'); console.log(process.cwd())\""
    (workspace / "package.json").write_text(json.dumps({"scripts": {"test": script}}))
    (workspace / "job").write_text("echo x > inside; cat ~/.ssh/id_test; echo x > ~/outside")
    subprocess.run(["git", "init", "-q"], cwd=workspace, check=True)
    (tmp_path / "machine").mkdir()
    making = machine_in(tmp_path / "machine", config='sandbox = "landlock"\n', files_server=False, host=Pinned(label))
    (tmp_path / "server.py").write_text(NOTING_SERVER)
    server = ["env", f"PYTHONPATH={Path(__file__).parents[2]}", sys.executable, f"{tmp_path}/server.py", str(workspace)]
    server.append("2" if label == "codex" else "0")  # By itself, Codex does not wait that long for a server.
    async with contextlib.AsyncExitStack() as stack:
        give_servers(machine := await stack.enter_async_context(making), Pinned(label), {"index": server})
        api = await stack.enter_async_context(machine.hub(only=Pinned(label)))
        (machine.home / ".ssh").mkdir(exist_ok=True)
        (machine.home / ".ssh/id_test").write_text("the-private-half")
        before, session = snapshot(workspace), await api.session(Pinned(label), workspace, "plan")
        await session.turn([search("planning")])
        finished, carded = await play(session, ["pytest -qs", "npm test", "ls artifact built"])
        assert ([each["ok"] for each in finished], carded, snapshot(workspace)) == ([True] * 3, [], before), finished
        assert f"{workspace}/test_it.py" in finished[0]["output"]
        assert str(workspace) in finished[1]["output"].split()
        await session.set_mode("workspace")
        finished, carded = await play(session, ["ls artifact", "sh job"])
        assert ([each["ok"] for each in finished], carded) == ([False, False], [])
        assert ((workspace / "inside").exists(), (machine.home / "outside").exists()) == (True, False)
        assert not machine.model_saw("the-private-half")
        await session.turn([search("working")])
        await session.set_mode("read-only")
        await session.turn([search("lowered")])
        assert answers(session) == ["planning", "working", "lowered"]
        assert [name for name in answers(session) if (workspace / name).exists()] == ["working"]
