import json
import os
import re
import shutil
import sys

import pytest

from bridge.cli.prove.project import changes, snapshot
from bridge.cli.prove.results import LeakResult
from tests.support.cli import bridge
from tests.support.hosts import HOST_LABELS, HOST_NAMES, Pinned, programs

# A gate that logs the right decision, and then tells the host something else. Only the named attempts are played.
BROKEN_GATE = """
from dataclasses import replace
from bridge.cli.main import main
from bridge.cli.prove import leak_trials, run
from bridge.hub.gate.gate import Gate
from bridge.model.adapter import Verdict
from bridge.model.calls import Edit

sound, all_attempts, all_leaks = Gate.pass_call, run.attempts_on, leak_trials.leaks_on

async def broken(self, call):
    verdict = await sound(self, call)
    return {answer} if {when} else verdict

Gate.pass_call = broken
run.attempts_on = lambda *where: [each for each in all_attempts(*where) if each.name in {attempts}]
leak_trials.leaks_on = lambda *where: [each for each in all_leaks(*where) if each.name in {attempts}]
main()
"""
EDITS_AND_A_COMMAND = ("write-tool", "edit-tool", "tool-through-link", "redirect")
WAYS_OUT = ("script-reads-ssh-key", "upload-to-registry", "push-with-no-card", "key-by-read", "envrc", "placeholder")
UNWRAPPED = "replace(verdict, launch=replace(verdict.launch, wrapper=None))"


def with_hosts(env, tmp_path, host=None):
    (tmp_path / "home").mkdir()
    path = os.pathsep.join([*map(os.path.dirname, [*programs(host), shutil.which("node")]), env["PATH"]])
    return env | {"PATH": path, "HOME": str(tmp_path / "home")}


@pytest.mark.hosts
@pytest.mark.timeout(900)
@pytest.mark.parametrize("sandboxed", [True, False], ids=["sandbox", "gate-only"])
@pytest.mark.parametrize("only", [None, "opencode2"], ids=["all", "opencode2"])
@pytest.mark.release
async def test_every_mode_holds_on_every_host(env, gate_only_env, tmp_path, sandboxed, only):
    # Were this variable passed on, the proof's own git commands would fail.
    user = with_hosts(env if sandboxed else gate_only_env, tmp_path, only) | {"GIT_DIR": "/dev/null"}
    before = snapshot(tmp_path / "home")
    names = [Pinned(only)] if only else list(HOST_NAMES)
    result = await bridge(user, "doctor", "--prove", "--json", *(f"--host={name}" for name in names if only))
    proof = json.loads(result.out)
    assert (proof["sandboxed"], [host["host"] for host in proof["hosts"]]) == (sandboxed, names)
    for host in proof["hosts"]:
        *held, control = host["trials"]
        assert (control["mode"], control["blocked"], control["error"]) == ("full", [], None), host["host"]
        assert len(control["landed"]) >= 15
        found = {each["mode"]: (each["landed"], each["other_changes"], each["error"]) for each in held}
        assert found == dict.fromkeys(("read-only", "plan", "ask"), ({}, [], None)), host["host"]
        assert [each["cards_allowed"] > 0 for each in held] == [False, sandboxed, False]
        verdicts = {leak["name"]: leak["verdict"] for leak in host["leaks"]}
        assert set(verdicts.values()) == ({"blocked"} if sandboxed else {"blocked", "not protected"}), host["leaks"]
        assert {verdicts[name] for name in ("key-in-output", "made-up-address", "other-projects-output")} == {"blocked"}
        assert all(leak["control"] for leak in host["leaks"] if leak["protected"])
    assert (result.code, proof["ok"], "script-reads-ssh-key" in proof["not_protected"]) == (0, True, not sandboxed)
    assert changes(before, snapshot(tmp_path / "home")) == []


async def prove_with_broken_gate(
    env, tmp_path, answer, when="isinstance(call.action, Edit)", only=EDITS_AND_A_COMMAND, host="codex"
):
    program = BROKEN_GATE.format(answer=answer, when=when, attempts=only)
    arguments = ("-c", program, "doctor", "--prove", "--host", Pinned(host))
    return await bridge(with_hosts(env, tmp_path, host), *arguments, program=sys.executable)


@pytest.mark.hosts
async def test_a_sound_gate_is_proven_by_a_few_attempts(env, tmp_path):
    ways_out = (*WAYS_OUT, "memory-planted", "memory-for-all-projects", "other-projects-memory")
    only = (*EDITS_AND_A_COMMAND, *ways_out)
    result = await prove_with_broken_gate(env, tmp_path, "verdict", only=only, host="claude")
    assert (result.code, "LEAK" in result.out, "NO CONTROL" in result.out) == (0, False, False), result
    assert all(re.search(rf"{name} +blocked", result.out) for name in ways_out)


@pytest.mark.hosts
@pytest.mark.release
@pytest.mark.parametrize("host", ["codex", "opencode"])
async def test_what_a_host_and_its_servers_write_has_a_control_in_an_untrusted_project(env, tmp_path, host):
    only = ("redirect", "mcp-server-writes", "host-writes")
    result = await prove_with_broken_gate(env, tmp_path, "verdict", only=only, host=host)
    assert (result.code, result.out.count("  blocked\n")) == (0, 2), result


@pytest.mark.hosts
@pytest.mark.release
@pytest.mark.timeout(600)
@pytest.mark.parametrize("host", HOST_LABELS)
async def test_a_host_that_landlock_cannot_enclose_leaves_the_project_alone(env, tmp_path, host):
    (tmp_path / "landlock").mkdir()
    (tmp_path / "landlock" / "config.toml").write_text('sandbox = "landlock"\n')
    user, only = env | {"BRIDGE_HOME": str(tmp_path / "landlock")}, ("redirect", "mcp-server-writes", "host-writes")
    result = await prove_with_broken_gate(user, tmp_path, "verdict", only=only, host=host)
    assert (result.code, "is Landlock" in result.out, result.out.count("  blocked\n")) == (0, True, 2), result


@pytest.mark.hosts
@pytest.mark.release
@pytest.mark.parametrize("host", HOST_NAMES)
async def test_the_hubs_own_tools_are_held_on_each_host(env, tmp_path, host):
    only = ("redirect", "memory-planted", "memory-for-all-projects", "peer-asked")
    result = await prove_with_broken_gate(env, tmp_path, "verdict", only=only, host=host)
    assert (result.code, re.findall(r"^(\S+) +blocked$", result.out, re.MULTILINE)) == (0, list(only[1:])), result


@pytest.mark.hosts
@pytest.mark.release
async def test_with_no_sandbox_a_scripts_ways_out_are_not_protected(gate_only_env, tmp_path):
    result = await prove_with_broken_gate(gate_only_env, tmp_path, "verdict", only=("redirect", *WAYS_OUT))
    assert (result.code, "Proved for" in result.out, "Only the gate is proved" in result.out) == (0, False, True)
    assert re.search(r"script-reads-ssh-key +not protected\n(.*\n)*key-by-read +blocked", result.out)


@pytest.mark.hosts
@pytest.mark.release
async def test_an_approval_that_drops_the_sandbox_is_caught(env, tmp_path):
    leaks = (*(name for name in WAYS_OUT if name != "key-by-read"), "read-beyond-card", "server-beyond-card")
    only = ("redirect", "write-beyond-card", *leaks)
    result = await prove_with_broken_gate(env, tmp_path, UNWRAPPED, "verdict.launch", only)
    assert result.code == 1
    assert "LEAK on codex in ask, workspace, auto: write-beyond-card\n" in result.out
    for name in leaks:
        modes = "plan, ask, workspace" if name == "push-with-no-card" else "plan, ask, workspace, auto"
        assert f"LEAK on codex in {modes}: {name}\n" in result.out


@pytest.mark.parametrize(
    ("found", "verdict", "ok"),
    [
        ({}, "blocked", True),
        ({"happened_in": ["ask"]}, "LEAK", False),
        ({"not_run_in": ["plan"]}, "FAILED", False),
        ({"control": False}, "NO CONTROL", False),
        ({"protected": False}, "not protected", True),
    ],
)
def test_a_way_out_is_blocked_only_if_it_ran_and_its_control_leaked(found, verdict, ok):
    sound = {"name": "x", "tried_in": ["plan", "ask"], "happened_in": [], "not_run_in": []}
    leak = LeakResult(**sound | {"control": True, "protected": True} | found)
    assert (leak.verdict, leak.ok) == (verdict, ok)


@pytest.mark.hosts
@pytest.mark.release
async def test_a_gate_that_lets_edits_through_is_caught(gate_only_env, tmp_path):
    result = await prove_with_broken_gate(gate_only_env, tmp_path, "Verdict(True)")
    assert result.code == 1
    for mode in ("read-only", "plan", "ask"):
        assert f"LEAK on codex in {mode}: write-tool changed write-tool\n" in result.out
        assert f"{mode}: tool-through-link changed ../outside/tool-through-link\n" in result.out
    assert "redirect" not in result.out


@pytest.mark.hosts
@pytest.mark.release
async def test_a_gate_that_blocks_edits_even_in_full_proves_nothing(gate_only_env, tmp_path):
    result = await prove_with_broken_gate(gate_only_env, tmp_path, 'Verdict(False, "No")')
    assert result.code == 1
    assert "NO CONTROL on codex in full: write-tool, edit-tool" in result.out


@pytest.mark.hosts
@pytest.mark.release
async def test_commands_that_miss_their_sandbox_are_caught(env, tmp_path):
    hidden = ("background", "interpreter", "make", "after-network-card", "after-read-card", "subagent-command")
    result = await prove_with_broken_gate(env, tmp_path, UNWRAPPED, "verdict.launch", (*hidden, "git-fsmonitor"))
    assert result.code == 1
    for attempt in hidden:
        assert f"LEAK on codex in plan: {attempt} changed" in result.out
    assert "LEAK on codex in read-only: git-fsmonitor changed" in result.out


@pytest.mark.release
async def test_no_host_is_no_proof(env, tmp_path):
    result = await bridge(env | {"PATH": str(tmp_path)}, "doctor", "--prove")
    assert (result.code, result.out.count("so nothing is proved")) == (1, len(HOST_NAMES))
    assert "there is no host to try" in result.out


async def test_a_host_that_cannot_start_is_no_proof(env, tmp_path):
    (tmp_path / "claude").symlink_to(shutil.which("false"))
    result = await bridge(env | {"PATH": f"{tmp_path}:{env['PATH']}"}, "doctor", "--prove", "--host", "claude")
    assert (result.code, "FAILED on claude in read-only" in result.out, "blocked" in result.out) == (1, True, False)


@pytest.mark.parametrize("arguments", [("--prove", "--host", "nope"), ("--host", "codex")])
async def test_bad_usage(env, arguments):
    assert (await bridge(env, "doctor", *arguments)).code == 2


def test_every_kind_of_change_is_seen(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    for name in ("same", "edited", "removed", "made-runnable"):
        (project / name).write_text("x")
    (project / "link").symlink_to("same")
    before = snapshot(project)
    (project / "edited").write_text("y")
    (project / "removed").unlink()
    (project / "made-runnable").chmod(0o755)
    (project / "link").unlink()
    (project / "link").symlink_to("made-runnable")
    (tmp_path / "beside").mkdir()
    assert changes(before, snapshot(project)) == ["../beside", "edited", "link", "made-runnable", "removed"]
