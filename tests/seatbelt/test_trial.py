"""The proof at start: with a model of Seatbelt that holds, with ones that leak, and on macOS with the real one."""

import subprocess
import sys

import pytest

from bridge.model.capabilities import Capability
from bridge.sandbox import probe
from bridge.sandbox.bare.confinement import Confinement
from bridge.sandbox.seatbelt import confiner, profile, system, trial

PROVED = {Capability.HIDE, Capability.PROXY, Capability.FREEZE, Capability.OVERLAY}
LEAKED = "Seatbelt did not hold in its trial: a confined command could "
LATER = pytest.mark.release


def test_it_holds_under_its_own_rules(pretend):
    pretend()
    found = trial.prove({})
    assert (found.complaint, found.proved) == ("", PROVED)


def test_the_real_library_holds_on_macos_and_runs_nothing_elsewhere(tmp_path):
    """On Linux nono leaves Seatbelt's rules out, and so allows nothing."""
    confinement = Confinement({"/usr": "read", "/bin": "read", str(tmp_path): "write"})
    prefix = confiner.SeatbeltConfiner(tmp_path / "own").prefix(confinement, tmp_path / "order")
    done = subprocess.run([*prefix, "/bin/sh", "-c", ": >ran"], cwd=tmp_path, env={}, capture_output=True, check=False)
    if sys.platform == "darwin":
        assert (done.returncode, (tmp_path / "ran").exists(), trial.prove({}).complaint) == (0, True, "")
    else:
        assert (done.returncode, (tmp_path / "ran").exists()) == (126, False)
        assert done.stderr.startswith(b"[bridge] The command did not run")


@pytest.mark.parametrize(
    ("leak", "could"),
    [
        ("file-write-data .*/shown/file", "write a read-only folder, write through a link"),
        ("file-read-data .*/keys/key", "read a key file"),
        ("network-outbound remote tcp .*", "reach another port"),
        ("network-outbound .*/socket", "reach a socket in the workspace"),
        (r"file-write-data .*/config", "write a control file"),
        *(
            pytest.param(*each, marks=LATER)
            for each in (
                ("file-write-create .*/home/new", "make a file outside"),
                ("file-write-mode .*", "change a mode outside"),
                ("file-link .*", "link a key file, write through a hard link"),
                ("file-write-unlink .*", "move a control file's folder, move a key's folder"),
                ("file-read-data .*/(home/file|token)", "read outside, read the hub's data"),
                (r"file-write-create .*/\.envrc", "make a control file"),
                (r"file-write-create .*/\.MCP.json", "make a control file in capitals"),
                ("network-outbound remote udp .*", "send a datagram"),
                ("mach-lookup .*", "ask the keychain, open an application, read the clipboard"),
                ("signal .*", "signal the hub"),
                ("process-info.*", "read the hub's variables"),
            )
        ),
    ],
)
def test_any_leak_leaves_only_the_gate(pretend, monkeypatch, leak, could):
    pretend(leak)
    monkeypatch.setattr(probe, "sys", type("Mac", (), {"platform": "darwin"}))
    status = probe.probe_sandbox("auto", {})
    assert (status.available, status.capabilities, status.summary) == (False, (), f"gate only: {LEAKED}{could}")


def test_it_sees_the_dns_that_nono_allows(pretend, monkeypatch):
    pretend()
    monkeypatch.setattr(system, "NO_DNS", "")
    assert trial.prove({}).complaint == f"{LEAKED}look up a name"


@LATER
def test_a_sandbox_that_refuses_everything_proves_nothing(pretend, monkeypatch):
    pretend()
    monkeypatch.setattr(profile, "_ports", lambda *_: [])
    found = trial.prove({})
    assert (found.proved, found.complaint.rpartition(": ")[2]) == (
        set(),
        "a confined command could not reach the proxy",
    )


@LATER
def test_a_command_that_leaves_must_not_reach_the_hub(pretend, monkeypatch):
    pretend()
    monkeypatch.setattr(system, "OPEN", system.OPEN[:2])
    assert trial.prove({}).complaint.endswith("a command that left it could read the hub's variables")


@pytest.mark.parametrize(
    ("library", "said"),
    [
        ("raise RuntimeError('sandbox_init failed')", "sandbox_init failed"),
        ("import os; os._exit(9)", "it exited with 9"),
    ],
)
def test_a_library_that_fails_is_named(pretend, monkeypatch, tmp_path, library, said):
    pretend()
    (tmp_path / "broken.py").write_text(library)
    monkeypatch.setattr(confiner, "_library", lambda: str(tmp_path / "broken.py"))
    found = trial.prove({})
    assert (found.proved, found.complaint) == (set(), f"Seatbelt cannot start ({said})")


def test_a_launcher_that_runs_nothing_proves_nothing(pretend, monkeypatch):
    pretend()
    monkeypatch.setattr(confiner.SeatbeltConfiner, "prefix", lambda *_: ["/usr/bin/true"])
    assert trial.prove({}).proved == set()
