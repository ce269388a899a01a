import asyncio
import json
import sys

import pytest

from bridge.model.calls import Edit, FileChange
from tests.support.cli import BRIDGE, PIPE, bridge
from tests.support.hosts import packets


async def test_a_command_is_explained_and_nothing_is_created(env, tmp_path):
    refused = await bridge(env, "check", "--mode", "plan", "echo x > a", cwd=tmp_path)
    rows = {line[:10].strip(): line[10:] for line in refused.out.splitlines()}
    assert (refused.code, rows["decision"], rows["effect"], rows["rule"]) == (1, "deny", "write", "write")
    assert rows["paths"] == str(tmp_path / "a")
    assert "plan_exit" in rows["reason"]
    assert "the gate and the sandbox" in rows["held by"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["ls"], 0),
        (["touch a"], 1),
        (["--mode", "workspace", "--cwd", "/no/such/folder", "touch a"], 0),
        (["--mode", "full", "cat ~/.ssh/id_rsa"], 1),
        ([], 2),
        (["--jsonl", "ls"], 2),
        (["--mode", "yolo", "ls"], 2),
    ],
)
async def test_exit_codes(env, tmp_path, arguments, code):
    result = await bridge(env, "check", *arguments, cwd=tmp_path)
    assert (result.code, "Traceback" in result.err) == (code, False)


async def test_the_sandbox_setting_changes_the_answer(env, gate_only_env):
    confined = await bridge(env, "check", "--mode", "plan", "--cwd", "/workspace", "pytest")
    bare = await bridge(gate_only_env, "check", "--mode", "plan", "--cwd", "/workspace", "pytest")
    assert (confined.code, bare.code) == (0, 1)
    assert "the gate only" in bare.out


async def test_each_line_gets_one_answer_whatever_is_wrong_with_it(env):
    good = [
        {"shell": "ls", "note": "ignored"},
        {"mcp": {"server": "fs", "tool": "write_file", "annotations": None, "input": {}}},
        {"host": "codex", "packet": packets("codex")["command_escalated"]},
    ]
    bad = [b"", b"nope", b"[1]", b"{}", b'{"shell": 1}', b'{"shell": "ls \xff"}', b'{"mcp": {"server": "fs"}}']
    bad += [b'{"host": "nope", "packet": {}}', b'{"packet": {}}', b'{"host": "codex", "packet": 1}', b"[" * 100_000]
    bad += [b'{"shell": "ls", "host": "codex", "packet": {}}']
    stdin = b"\n".join([*bad, *(json.dumps(line).encode() for line in good)])
    result = await bridge(env, "check", "--jsonl", "--mode", "read-only", "--cwd", "/workspace", stdin=stdin)
    assert (result.code, result.err) == (0, "")
    assert [list(line) for line in result.lines[: len(bad)]] == [["error"]] * len(bad)
    assert "bridge failed" not in result.out
    answers = [(line["effect"], line["decision"]) for line in result.lines[len(bad) :]]
    assert answers == [("read", "allow"), ("write", "deny"), ("network", "deny")]


async def test_a_line_is_answered_before_the_next_is_sent(env):
    process = await asyncio.create_subprocess_exec(BRIDGE, "check", "--jsonl", env=env, stdin=PIPE, stdout=PIPE)
    try:
        for command, effect in (("ls", "read"), ("make", "execute")):
            process.stdin.write(json.dumps({"shell": command}).encode() + b"\n")
            assert json.loads(await process.stdout.readline())["effect"] == effect
    finally:
        process.stdin.close()
        await process.wait()


async def test_it_loads_neither_the_server_nor_the_sessions(env):
    result = await bridge(env, "-X", "importtime", "-m", "bridge", "check", "ls", program=sys.executable)
    loaded = {line.rpartition("|")[2].strip() for line in result.err.splitlines()}
    assert "bridge.policy.decide" in loaded
    assert not loaded & {"aiohttp", "bridge.hub.session.session", "bridge.hub.hub", "sqlite3"}


async def test_the_api_checks_in_a_folder(api):
    answer = await api.ok("POST", "check", {"shell": "touch a", "cwd": "/workspace", "mode": "workspace"})
    assert (answer["effect"], answer["decision"], answer["paths"]) == ("write", "allow", ["/workspace/a"])
    assert (await api.ok("POST", "check", {"shell": "touch a", "cwd": "/workspace"}))["decision"] == "ask"


async def test_the_api_checks_as_a_session_would(api, session, agent, tmp_path):
    question = {"shell": f"touch {tmp_path}/added/a", "session": session.id}
    assert (await api.ok("POST", "check", question))["rule"] == "write-outside"
    verdict = agent.call(Edit((FileChange(str(tmp_path / "added" / "b"), content=""),)))
    await session.answer(await session.card(), add_folders=True)
    await verdict
    assert (await api.ok("POST", "check", question))["decision"] == "ask"
    assert (await api.ok("POST", "check", question | {"mode": "workspace"}))["decision"] == "allow"
    assert len((await api.ok("GET", "audit"))["decisions"]) == 1


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({"shell": "ls"}, 400, "`cwd`"),
        ({"shell": "ls", "cwd": "here"}, 400, "`cwd`"),
        ({"shell": "ls", "cwd": "/a\0"}, 400, "`cwd`"),
        ({"cwd": "/"}, 400, "`shell`"),
        ({"shell": "ls", "cwd": "/", "mdoe": "full"}, 400, "`mode`"),
        ({"host": "nope", "packet": {}, "cwd": "/"}, 400, "`host`"),
        ({"shell": "ls", "session": "nope"}, 404, "nope"),
    ],
)
async def test_the_api_names_what_is_wrong(api, body, status, named):
    got, answer = await api.request("POST", "check", body)
    assert got == status
    assert named in answer["error"]["message"]
