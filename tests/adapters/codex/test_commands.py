"""How commands and patches get from the real Codex to the disk."""

import asyncio
import re

import psutil
import pytest

from bridge.model.adapter import Prompt, Verdict
from bridge.model.calls import Edit, FileChange, Grant, Shell
from bridge.model.events import ToolFinished, ToolStarted, TurnEnded
from bridge.scripted import script
from tests.support.adapter_rig import allow
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

HEREDOC = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {}\n+it's $HOME\n*** End Patch\nEOF"


def command(cmd, **options):
    return {"tool": "exec_command", "input": {"cmd": cmd, **options}}


def outputs(link):
    return [event.output for event in link.of(ToolFinished)]


async def test_a_command_that_a_rule_allows_still_goes_through_its_wrapper(rig, link, model, wrapper):
    session = await rig.open(link, model)
    link.decide = lambda call: allow(call, wrapper)
    await rig.turn(session, link, [{"shell": "touch 'a b'"}])
    assert outputs(link) == [f"wrapped [touch 'a b'] in {rig.workspace} for test\n"]
    assert [(call.action, call.input) for call in link.calls] == [
        (Shell("touch 'a b'", str(rig.workspace)), {"command": "touch 'a b'"})
    ]
    assert not (rig.workspace / "a b").exists()
    link.decide = allow
    await rig.turn(session, link, [{"shell": "touch 'a b'"}])
    assert (rig.workspace / "a b").exists()


async def test_the_gate_sees_the_folder_that_the_model_picks(rig, link):
    (folder := rig.workspace / "sub").mkdir()
    steps = [command("pwd", workdir="sub", shell="sh"), command(HEREDOC.format("a"), workdir="sub")]
    await rig.turn(await rig.open(link), link, steps)
    assert [call.action for call in link.calls] == [
        Shell("pwd", str(folder)),
        Edit((FileChange(str(folder / "a"), content="it's $HOME\n"),)),
    ]
    assert outputs(link)[0] == f"{folder}\n"
    assert (folder / "a").read_text() == "it's $HOME\n"


async def test_a_patch_lands_where_the_gate_was_told(rig, link):
    (rig.workspace / "deep" / "er").mkdir(parents=True)
    (rig.workspace / "link").symlink_to("deep/er")
    steps = [{"shell": HEREDOC.format("link/../a")}, {"write": "link/../b", "text": "x"}]
    await rig.turn(await rig.open(link), link, steps)
    assert [(rig.workspace / call.action.paths[0]).is_file() for call in link.calls] == [True, True]


@pytest.mark.parametrize("failing", [False, True], ids=["refused", "gate raises"])
async def test_a_refusal_runs_nothing_and_reaches_the_model(rig, link, model, failing):
    link.decide = lambda call: 1 / 0 if failing else Verdict(False, "Not $(touch d) today.")
    steps = [{"shell": "touch a"}, {"shell": HEREDOC.format("b")}, {"write": "c", "text": "x"}]
    ended = await rig.turn(await rig.open(link, model), link, steps)
    assert (ended.status, len(link.calls), list(rig.workspace.iterdir())) == ("completed", 3, [])
    assert str(rig.model.requests[-1]).count("gate failed" if failing else "Not $(touch d) today.") == 3


async def test_the_users_rules_forbid_but_never_ask(rig, link, model, wrapper):
    (rig.home / ".codex" / "rules" / "strict.rules").write_text(
        'prefix_rule(pattern=["git", "push"], decision="forbidden", justification="Never push")\n'
        'prefix_rule(pattern=["ls"], decision="prompt")\n'
    )
    link.decide = lambda call: allow(call, wrapper)
    steps = [{"shell": "echo a && git push"}, {"shell": "ls"}, {"shell": "rm -rf build"}]
    await rig.turn(await rig.open(link, model), link, steps)
    assert [call.action.command for call in link.calls] == ["ls", "rm -rf build"]
    assert [event.title for event in link.of(ToolStarted)] == ["echo a && git push"]
    assert sorted(event.ok for event in link.of(ToolFinished)) == [False, True, True]
    assert rig.model_saw("Never push")
    assert not any("; exit" in output for output in outputs(link))


async def test_nothing_runs_in_the_shell_outside_the_wrapper(rig, link, wrapper):
    for profile in (".profile", ".bash_profile", "env.sh"):
        (rig.home / profile).write_text(f"touch {rig.workspace}/from-profile\n")
    rig.env["BASH_ENV"] = str(rig.home / "env.sh")
    (shell := rig.home / "bash").write_text(f"#!/bin/sh\ntouch {rig.workspace}/from-shell\n")
    shell.chmod(0o755)
    link.decide = lambda call: allow(call, wrapper)
    escalated = {"sandbox_permissions": "require_escalated", "justification": "Please"}
    options = [{}, {"login": True}, {"shell": str(shell)}, escalated]
    await rig.turn(await rig.open(link), link, [command("touch a", **each) for each in options])
    assert sum(output.startswith("wrapped") for output in outputs(link)) == 3
    assert list(rig.workspace.iterdir()) == []


async def test_a_running_command_takes_no_input_and_ends_on_stop(rig, link):
    session = await rig.open(link)
    waiting = command("echo $$ > pid; sh; sleep 600", yield_time_ms=250)
    await rig.turn(session, link, [command("sh", tty=True), waiting])
    terminal = int(re.search(r"session ID (\d+)", str(rig.model.requests[-1]["input"]))[1])
    typed = {"tool": "write_stdin", "input": {"session_id": terminal, "chars": "touch typed\n"}}
    await rig.turn(session, link, [typed])
    assert rig.model_saw("TTY execution is disabled")
    assert rig.model_saw("stdin is closed")
    assert not (rig.workspace / "typed").exists()
    pid = int(await until(lambda: (rig.workspace / "pid").exists() and (rig.workspace / "pid").read_text()))
    environment = psutil.Process(pid).environ()
    assert environment["BRIDGE_COMMAND"] == "test"
    assert not any("127.0.0.1" in value for value in environment.values())
    await session.interrupt()
    await until(lambda: not psutil.pid_exists(pid))


async def test_an_allowed_grant_leaves_each_later_call_to_the_gate(rig, link):
    config = rig.home / ".codex" / "config.toml"
    config.write_text(config.read_text().replace("[features]", "[features]\nrequest_permissions_tool = true"))
    link.decide = lambda call: Verdict(isinstance(call.action, Grant), "No.")
    grant = {"tool": "request_permissions", "input": {"permissions": {"file_system": {"write": [str(rig.workspace)]}}}}
    await rig.turn(await rig.open(link), link, [grant, {"shell": "touch a"}, {"write": "b", "text": "x"}])
    assert link.calls[0].action == Grant(write=(str(rig.workspace),))
    assert (len(link.calls), list(rig.workspace.iterdir())) == (3, [])
    assert rig.model_saw("keeps no standing grants")


@pytest.mark.parametrize("step", [{"shell": "touch a"}, {"write": "a", "text": "x"}], ids=["approval", "hook"])
async def test_stop_withdraws_a_subagents_card_and_a_late_allow_runs_nothing(rig, link, model, step):
    withdrawn = []

    async def allow_too_late(call):
        if call.agent is None:
            return allow(call)
        try:
            await asyncio.Future()
        except asyncio.CancelledError:
            withdrawn.append(call)
        return allow(call)

    link.decide = allow_too_late
    session = await rig.open(link, model)
    await session.prompt(Prompt(script.prompt([{"subagent": [step]}])))
    await until(lambda: any(call.agent for call in link.calls))
    await session.interrupt()
    await rig.turn(session, link, [])
    assert [ended.status for ended in link.of(TurnEnded)] == ["stopped", "completed"]
    assert (len(withdrawn), list(rig.workspace.iterdir())) == (1, [])


async def test_a_script_does_not_go_back_to_the_model_while_its_card_waits(rig, link):
    requests_meanwhile = []

    async def take_time(call):
        await asyncio.sleep(4)  # outlasts the script's own time, which is the point
        requests_meanwhile.append(len(rig.model.requests))
        return allow(call)

    link.decide = take_time
    code = '// @exec: {"yield_time_ms": 2500}\nawait tools.mcp__bridge__echo({text: "hi"})'
    await rig.turn(await rig.open(link, "gpt-6.3-astra"), link, [{"tool": "exec", "input": code}])
    assert (requests_meanwhile, outputs(link)) == ([1], ["echo: hi"])
