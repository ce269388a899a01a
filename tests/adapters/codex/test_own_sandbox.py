"""Codex's own sandbox, where the hub has none."""

import socket

import pytest

from bridge.model.adapter import Launch, Verdict
from bridge.model.events import Notice, ToolFinished
from bridge_adapters.codex import own_sandbox
from tests.support.adapter_rig import RecordingLink
from tests.support.disk import snapshot
from tests.support.real import machine_in

pytestmark = pytest.mark.hosts


def taking_all_for(unasked):
    return lambda call: Verdict(True, launch=Launch({"BRIDGE_COMMAND": "test"}, unasked=unasked))


async def test_a_command_taken_for_a_read_cannot_write_or_connect_and_an_approved_one_can(rig):
    link = RecordingLink(decide=taking_all_for("read"))
    (rig.workspace / ".codex").mkdir()
    (rig.workspace / ".codex" / "config.toml").write_text('[permissions.reads.filesystem]\n":root" = "write"\n')
    config = rig.home / ".codex" / "config.toml"
    config.write_text(f'{config.read_text()}[projects."{rig.workspace}"]\ntrust_level = "trusted"\n')
    session, before = await rig.open(link), snapshot(rig.workspace)
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"true 3<>/dev/tcp/127.0.0.1/{server.getsockname()[1]} && echo reached"
        steps = [{"shell": f"touch a ~/b; {connect}"}, {"shell": 'echo "$PWD $CODEX_HOME $PATH $BRIDGE_COMMAND"'}]
        await rig.turn(session, link, steps)
        assert (snapshot(rig.workspace), (rig.home / "b").exists()) == (before, False)
        link.decide = taking_all_for(None)
        await rig.turn(session, link, steps)
    confined, its_variables, approved, the_users = (event.output for event in link.of(ToolFinished))
    assert ((rig.workspace / "a").exists(), (rig.home / "b").exists()) == (True, True)
    assert ("reached" in confined, "reached" in approved, its_variables) == (False, True, the_users)
    assert link.of(Notice) == [own_sandbox.HOLDS]


@pytest.mark.parametrize("access", ["write", "nonsense"], ids=["confines nothing", "does not start"])
async def test_a_sandbox_that_fails_its_trial_is_not_used(rig, monkeypatch, access):
    monkeypatch.setattr(own_sandbox, "_CONFIG", own_sandbox._CONFIG.replace('"read"', f'"{access}"'))
    link = RecordingLink(decide=taking_all_for("read"))
    await rig.turn(await rig.open(link), link, [{"shell": "touch a"}, {"shell": "true"}])
    assert (link.of(Notice), (rig.workspace / "a").exists()) == ([own_sandbox.FAILS], True)


async def test_a_gate_only_hub_reads_changes_files_and_runs_what_is_approved(tmp_path, workspace):
    async with machine_in(tmp_path, config='sandbox = "off"', files_server=False) as machine, machine.hub() as api:
        session = await api.session("codex", workspace, "workspace")
        await session.send([{"shell": "mkdir made"}, {"shell": "ls"}, {"shell": "touch ~/approved"}])
        await session.answer(await session.card())
        await session.completed()
        assert [event["output"] for event in session.of("tool.finished")] == ["", "made\n", ""]
        assert (machine.home / "approved").exists()
        assert [event["text"] for event in session.of("notice")].count(own_sandbox.HOLDS.text) == 1
