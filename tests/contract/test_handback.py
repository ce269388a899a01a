"""The command that a hand-back answers with opens the conversation in the host itself, and the session gets it back."""

import asyncio
import json

import pytest

from bridge.scripted import script
from tests.support.own_terminal import hold_conversation
from tests.support.real import machine_in

pytestmark = pytest.mark.one_host("opencode2")


@pytest.mark.release
async def test_the_host_goes_on_without_the_gate_and_the_session_gets_the_turn(host, start, machine, workspace):
    session = await start("read-only")
    write = {"shell": "echo free > made.txt"}
    await session.turn([write, {"say": "A heron."}])
    assert not (workspace / "made.txt").exists()

    answer = await session.api.ok("POST", f"sessions/{session.id}/handback", {})
    assert answer["cwd"] == str(workspace)
    assert "gate does not go with it" in answer["warning"]
    typed = "Name a fish. " + script.prompt([write, {"say": "A pike."}])
    await hold_conversation(machine, host, answer["cwd"], typed, *answer["argv"][1:])
    assert "A heron." in machine.last_request()
    assert (workspace / "made.txt").read_text() == "free\n"

    (workspace / "made.txt").unlink()
    await session.turn([write, {"say": "A newt."}])
    assert all(words in machine.last_request() for words in ("A heron.", "Name a fish.", "A pike."))
    assert session.said() == ["A heron.", "A pike.", "A newt."]
    assert not (workspace / "made.txt").exists()
    assert not [each for each in session.of("notice") if each["level"] == "warning"]


@pytest.mark.release
@pytest.mark.parametrize("host", ["codex"], indirect=True)
async def test_codex_does_not_keep_the_permissions_that_it_had_under_the_gate(host, tmp_path, workspace):
    async with machine_in(tmp_path, permissive=False, files_server=False) as machine, machine.hub() as api:
        session = await api.session(host, workspace, "workspace")
        await session.turn([])
        answer = await api.ok("POST", f"sessions/{session.id}/handback", {})
        assert {'approval_policy="on-request"', 'sandbox_mode="read-only"'} <= set(answer["argv"])

        # Its terminal resumes through the app server, naming no permissions unless the command line has some.
        codex = await asyncio.create_subprocess_exec(
            answer["argv"][0], "app-server", env=machine.env, stdin=-1, stdout=-1
        )
        hello = {"clientInfo": {"name": "test", "version": "1"}}
        for id, (method, params) in enumerate(
            [("initialize", hello), ("thread/resume", {"threadId": answer["argv"][-1]})]
        ):
            codex.stdin.write(json.dumps({"id": id, "method": method, "params": params}).encode() + b"\n")
            while (reply := json.loads(await codex.stdout.readline())).get("id") != id:
                pass
        codex.stdin.close()
        await codex.wait()
        assert reply["result"]["sandbox"]["type"] == "readOnly"
