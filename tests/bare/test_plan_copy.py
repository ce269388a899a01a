"""The copy that stands in for a plan's overlay, and the renaming of its paths."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bridge.sandbox.bare import renaming
from bridge.sandbox.bare.plan_copy import CopyAbandoned, PlanCopy


def fill(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)


def contents(top):
    return {str(path.relative_to(top)): path.read_text() for path in top.rglob("*") if path.is_file()}


@pytest.fixture
def real(tmp_path):
    (tmp_path / "real").mkdir()
    return tmp_path / "real"


@pytest.fixture
def copying(tmp_path, real):
    def copying(*bounds, name="plan"):
        copy = PlanCopy(tmp_path / name, *bounds)
        return copy, Path(copy.prefix + str(real))

    return copying


def test_it_follows_the_persons_changes_and_keeps_the_commands(copying, real):
    fill(real, dict.fromkeys(["edited", "both", "theirs", "deleted", "gone/a", "cleaned/a", "was-a-file"], "old"))
    copy, there = copying()
    copy.follow([str(real)], ())
    fill(there, dict.fromkeys(["both", "theirs", "built/a"], "command"))
    subprocess.run(["rm", "-r", there / "cleaned", real / "gone", real / "deleted", real / "was-a-file"], check=True)
    fill(real, persons := dict.fromkeys(["edited", "both", "new/a", "was-a-file/a"], "new"))
    copy.follow([str(real)], ())
    assert contents(there) == persons | {"theirs": "command", "built/a": "command"}
    assert (there / "edited").stat().st_mtime_ns == (real / "edited").stat().st_mtime_ns
    copy.rest(discard=True)
    copy.follow([str(real)], ())
    assert contents(there) == contents(real)


def test_a_link_that_a_command_planted_leads_the_hub_nowhere(copying, real, tmp_path):
    fill(real, {"src/a": "old", "file": "old", "lib/b": "old"})
    fill(tmp_path / "outside", outside := {"a": "kept", "b": "kept"})
    copy, there = copying()
    copy.follow([str(real)], ())
    subprocess.run("rm -r src lib file", cwd=there, shell=True, check=True)
    for name, target in (("src", "outside"), ("lib", "outside"), ("file", "outside/a")):
        (there / name).symlink_to(tmp_path / target)
    fill(real, {"src/a": "new", "file": "new"})
    (real / "lib/b").unlink()
    copy.follow([str(real)], ())
    assert (contents(tmp_path / "outside"), contents(there)) == (outside, {"src/a": "new", "file": "new"})


def test_what_is_hidden_is_never_copied_and_a_later_rule_takes_a_copy_back(copying, real):
    fill(real, {"keys/a": "secret", "later": "secret"})
    copy, there = copying()
    copy.follow([str(real)], {f"{real}/keys"})
    assert ((there / "keys").is_symlink(), (there / "later").is_symlink()) == (True, False)
    copy.follow([str(real)], {f"{real}/later"})
    assert ((there / "keys").is_symlink(), (there / "later").is_symlink()) == (False, True)


def test_a_bound_leaves_out_big_files_and_whole_folders_of_packages_but_not_the_code(copying, real, monkeypatch):
    monkeypatch.setattr("bridge.sandbox.bare.cloning._cloned_on_linux", lambda *_: False)
    packages = {f"node_modules/{name}/index.js": "x" * 200 for name in "abcdef"}
    fill(real, {"data.bin": "x" * 300, "src/main": "code", **packages})
    copy, there = copying(1000)
    assert copy.follow([str(real)], ()) == [f"{real}/data.bin", f"{real}/node_modules"]
    links = {str(path.relative_to(there)) for path in there.rglob("*") if path.is_symlink()}
    assert links == {"data.bin", *map(os.path.dirname, packages)}
    assert ((there / "src/main").read_text(), copy.follow([str(real)], ())) == ("code", [])


def test_copying_that_was_cut_off_is_taken_up_again(copying, real):
    fill(real, {"a": "1", "b/c": "2"})
    copy, there = copying()
    copy.abandoned.set()
    with pytest.raises(CopyAbandoned):
        copy.follow([str(real)], ())
    copy.rest(discard=False)
    copy.follow([str(real)], ())
    assert contents(there) == contents(real)


def test_links_and_an_environments_files_lead_into_the_copy(copying, real, tmp_path):
    site = ".venv/lib/python3/site-packages"
    fill(real, {".venv/pyvenv.cfg": "", f"{site}/app.pth": f"{real}/src\n{real}-other\n", "notes": str(real)})
    fill(real, {".venv/bin/tool": f"#!{real}/.venv/bin/python\nimport sys; print(sys.argv[1])\n"})
    (real / ".venv/bin/tool").chmod(0o755)
    (real / ".venv/bin/python").symlink_to(os.path.realpath(sys.executable))
    for name, target in (("absolute", real / "notes"), ("relative", "notes"), ("leaving", "../beside")):
        (real / name).symlink_to(target)
    copy, there = copying(name="with a space")
    copy.follow([str(real)], ())
    led_to = [(there / name).resolve() for name in ("absolute", "relative", "leaving")]
    assert led_to == [there / "notes", there / "notes", tmp_path / "beside"]
    assert (there / site / "app.pth").read_text() == f"{there}/src\n{real}-other\n"
    assert (there / "notes").read_text() == str(real)
    (real / ".venv/bin/python").unlink()
    assert subprocess.check_output([there / ".venv/bin/tool", "ran"]) == b"ran\n"


@pytest.mark.parametrize(
    ("typed", "run"),
    [
        ("cd /w/app && cat '/w/app/a b' >/w/app/out", "cd /c/w/app && cat '/c/w/app/a b' >/c/w/app/out"),
        ("cc -I/w/app/inc --out=/w/app file:///w/app", "cc -I/c/w/app/inc --out=/c/w/app file:///c/w/app"),
        ("ls ~/app/src", "ls /c/w/app/src"),
        ("grep -rn '/w/app' /w/app", "grep -rn '/w/app' /c/w/app"),
        ("ls /w/app2 /w/app.old /x/w/app ./w/app $D/w/app /w/app/data/scratch", None),
    ],
)
def test_a_commands_paths_move_into_the_copy(typed, run):
    names = {"/w/app": "/c/w/app", "~/app": "/c/w/app", "/w/app/data": "/w/app/data"}
    env = {"PATH": "/w/app/.venv/bin:/bin"}
    moved = renaming.into_the_copy({"names": names, "prefixes": ["/c"]}, typed, "/w/app/src", env)
    assert (moved, env["PATH"]) == ((run or typed, "/c/w/app/src"), "/c/w/app/.venv/bin:/bin")


def test_the_prefix_leaves_the_output_wherever_that_is_cut():
    output = b"at /data/plan/w/a.py and /data/pla/w, /data/plan/w/"
    for cut in range(len(output)):
        reading, writing = os.pipe()
        relay = renaming.RenamingRelay(writing, ["/data/plan"])
        relay.write(output[:cut])
        relay.write(output[cut:])
        relay.flush()
        os.close(writing)
        with open(reading, "rb") as passed:
            assert passed.read() == b"at /w/a.py and /data/pla/w, /w/"
