"""The product on a Python that lacks what macOS lacks. Its kernel, and the programs that bridge starts, are Linux's."""

import subprocess
import sys
from pathlib import Path

import pytest

from bridge.hub.machine.disk import RealDisk
from bridge.hub.machine.known_places import SYSTEM
from bridge.model.places import is_within
from bridge.scripted import script
from tests.support.cli import bridge
from tests.support.real import machine_in

AS_MACOS = Path(__file__).with_name("as_macos.py")


def as_macos(env, *arguments):
    return bridge(env, AS_MACOS, *arguments, program=sys.executable)


def test_what_a_session_needs_loads():
    load = "import os; del os.O_PATH, os.O_TMPFILE; import bridge.hub.timeline.rescue, bridge.sandbox.seatbelt.session"
    assert subprocess.run([sys.executable, "-c", load], capture_output=True, check=False).stderr == b""


@pytest.mark.parametrize("root", ["/System/Volumes/Data", "/system/volumes/Data/../data", "/.nofollow", "/.resolve/1"])
def test_the_gate_sees_through_other_names_of_the_root(monkeypatch, root):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert RealDisk().trail(f"{root}/Users/ada/.ssh/id")[-1] == "/Users/ada/.ssh/id"
    assert not any(is_within("/System/Volumes/Data", folder) for folder in SYSTEM)


@pytest.mark.hosts
@pytest.mark.release
@pytest.mark.timeout(900)
async def test_where_seatbelt_does_not_start_the_gate_is_proved(tmp_path):
    async with machine_in(tmp_path) as machine:
        doctor = await as_macos(machine.env, "doctor")
        assert "gate only: Seatbelt cannot start" in doctor.out, doctor
        proof = await as_macos(machine.env, "doctor", "--prove", "--host", "claude")
        assert (proof.code, "Gate only" in proof.out) == (0, True), proof


@pytest.mark.hosts
@pytest.mark.release
@pytest.mark.parametrize("host", ["claude", "codex", "opencode"])
async def test_a_turn_runs_behind_seatbelts_launcher_and_is_undone(tmp_path, workspace, host):
    (workspace / "build").write_text(
        'echo "${RULES:+confined} $KEPT" >made; echo "cat: /usr/a: Operation not permitted"; false'
    )
    subprocess.run(["git", "init", "-q", workspace], check=True)
    async with machine_in(tmp_path) as machine:
        env, prompt = (
            machine.env | {"PRETEND": "1", "KEPT": "too"},
            script.prompt([{"shell": "sh build"}, {"say": "done"}]),
        )
        for mode in ("plan", "workspace"):
            assert not (workspace / "made").exists()
            ran = await as_macos(env, "run", "--host", host, "--mode", mode, "--cwd", workspace, "--json", prompt)
            assert (ran.code, [each for each in ran.lines if each["type"] == "card.opened"]) == (0, []), ran
            assert "[bridge] The sandbox refused to write /usr/a." in ran.out, ran
        assert (workspace / "made").read_text() == "confined too\n"
        undone = await as_macos(env, "undo", ran.lines[0]["session"], "--yes")
        assert (undone.code, (workspace / "made").exists()) == (0, False), undone
