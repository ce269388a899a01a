"""A confined command waits for a checkpoint of what it is about to change, whatever its line shows."""

import pytest

from bridge.hub.checkpoints import coverage
from tests.rewind.rig import tree_of
from tests.support.waiting import until
from tests.timeline.conftest import LIMIT_MIB
from tests.timeline.test_gaps import sparse


async def test_what_the_person_saves_while_a_command_runs_survives_it(play, git, workspace):
    ways = {
        "tracked": "git checkout -q .",
        "emptied": ": > emptied",
        "added-to": "echo agent >> added-to",
        "replaced": "sed -i s/mine/agent/ replaced",
        "moved": "mv moved elsewhere",
        "new": "git clean -fq new",
    }
    player = await play()
    wait = "touch started; until [ -e go ]; do sleep 0.01; done"
    running = await player.start(
        "; ".join([wait, *(f"{x}; touch after-{n}; {until_there(n)}" for n, x in ways.items())])
    )
    await until((workspace / "started").exists)
    for name, signal in zip(ways, ("go", *(f"go-{each}" for each in ways)), strict=False):
        (workspace / name).write_text("mine\n")
        (workspace / signal).touch()
        await until((workspace / f"after-{name}").exists)
    (workspace / "go-new").touch()
    await running
    assert (await player.end())["added-to"] == ("modified", 1, 0)
    player.undo()
    assert {name: (workspace / name).read_text() for name in ways} == dict.fromkeys(ways, "mine\n")
    assert not (workspace / "elsewhere").exists()


def until_there(name):
    return f"until [ -e go-{name} ]; do sleep 0.01; done"


OTHER_SCRIPTS = "mv data old && rm -r old", "for f in data/[12]*; do : > $f; done"


@pytest.mark.parametrize("script", ["rm -r data", *(pytest.param(x, marks=pytest.mark.release) for x in OTHER_SCRIPTS)])
async def test_a_large_ignored_folder_is_saved_before_a_script_destroys_it(play, git, workspace, script, monkeypatch):
    monkeypatch.setattr(coverage, "MAX_IGNORED_FOLDER", (10, 1 << 20))
    sparse(workspace / "data" / "samples.bin", 9)
    for number in range(12):
        (workspace / "data" / f"{number + 10}").write_text(f"{number}\n")
    (workspace / "clean.sh").write_text(script)
    before, player = tree_of(workspace), await play()
    await player.run("sh clean.sh")
    assert len(await player.end()) >= 12
    player.undo()
    assert tree_of(workspace) == before


async def test_a_large_ignored_database_is_saved_before_it_is_changed_in_place(play, git, workspace):
    (workspace / ".gitignore").write_text("dev.db\n*.log\n")
    for name in ("dev.db", "server.log"):
        sparse(workspace / name, 9)
    before, player = tree_of(workspace), await play()
    await player.run("echo dropped 1<>dev.db; echo line >>server.log")
    await player.end()
    assert (workspace / "dev.db").read_bytes().startswith(b"dropped")
    player.undo()
    assert [name for name, now in tree_of(workspace).items() if now != before[name]] == ["server.log"]


async def test_past_the_limit_a_script_is_refused_until_the_person_agrees(play, git, workspace):
    for name in ("data/samples.bin", "build/program"):
        sparse(workspace / name, LIMIT_MIB + 1)
    (workspace / ".gitignore").write_text("data/\nbuild/\n")
    (workspace / "clean.sh").write_text("rm -r build data 2>/dev/null; true")
    player = await play()
    await player.run("sh clean.sh")
    assert [(workspace / name).exists() for name in ("data/samples.bin", "build")] == [True, False]
    await player.run("sh clean.sh", answer="allow")
    [card] = (each["details"]["permission"] for each in player.session.of("card.opened"))
    assert (card["rule"], f"{workspace}/data/samples.bin" in card["reason"]) == ("no-checkpoint", True)
    assert not (workspace / "data").exists()
