"""Real Landlock and seccomp where namespaces are denied, with a control in which each attempt works."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from bridge.model.capabilities import Capability
from bridge.sandbox.landlock import ruleset, trial

HERE = Path(__file__).parent
CONTAINER = [sys.executable, "-IS", HERE / "container.py"]
USERS = {
    "as the tests run": [],
    "not root": [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--unshare-user",
        "--disable-userns",
        "--uid",
        "1234",
        "--gid",
        "1234",
    ],
}
MUST_WORK = ("xattr inside", "flags inside", "own server on IPv6")


def world(folder, user, abi):
    folder.mkdir()
    argv = [*USERS[user], *CONTAINER, sys.executable, HERE / "world.py", folder, str(abi)]
    return json.loads(subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True).stdout)


def failures(results):
    return {name: error for name, error in results.items() if error}


@pytest.mark.parametrize(("user", "abi"), [("as the tests run", 4), ("not root", 4), ("not root", 2)])
def test_a_command_gets_what_its_rules_give_and_nothing_else(tmp_path, user, abi):
    control, confined = world(tmp_path / "control", user, 0), world(tmp_path / "confined", user, abi)

    assert failures(control["allowed"] | control["refused"]) == {}
    assert len(control["reached"]) == 8
    assert control["changed"]

    assert failures(confined["allowed"]) == {}
    assert [name for name, error in confined["refused"].items() if not error] == []
    worked = {name for name, error in confined["optional"].items() if not error}
    assert worked == {name for name in MUST_WORK if not control["optional"][name]}
    assert confined["reached"] == ["granted", "granted socket"]
    assert confined["changed"] == []


def test_the_trial_proves_what_holds():
    found = trial.prove({})
    assert found.proved == {Capability.HIDE, Capability.PROXY, Capability.FREEZE, Capability.OVERLAY}, found.complaint
    assert found.version == f"ABI {ruleset.kernel_abi()}"


def test_the_trial_passes_over_a_launcher_that_does_not_hold(monkeypatch):
    from bridge.sandbox.landlock.confiner import LandlockConfiner

    monkeypatch.setattr(LandlockConfiner, "prefix", lambda *_: [])
    found = trial.prove({})
    assert (found.proved, found.complaint) == (frozenset(), "Landlock did not hold in its trial of `hide`")


@pytest.mark.parametrize("call", ["landlock_restrict_self", "seccomp", "process_vm_readv"])
def test_nothing_runs_where_a_step_is_denied(tmp_path, confine, call):
    numbers = {"landlock_restrict_self": (446, 446), "seccomp": (317, 277), "process_vm_readv": (310, 270)}[call]
    argv = [*CONTAINER, *confine.prefix(), "/bin/sh", "-c", "echo ran"]
    env = {"ALSO_DENIED": str(numbers[os.uname().machine == "aarch64"])}
    done = subprocess.run(argv, env=env, cwd=confine.work, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (126, "")
    assert done.stderr.startswith("[bridge] Not run: ")
    assert done.stderr.count("[bridge]") == 1
