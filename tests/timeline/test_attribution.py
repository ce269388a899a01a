"""A turn's changes are the session's own, whatever the person and other sessions do meanwhile."""

import asyncio
import os

import pytest

from bridge.model.calls import Mcp, Read
from bridge.model.events import TurnStarted
from tests.support.waiting import until

both_ways = pytest.mark.parametrize("mode", ["workspace", "full"])


def waits_for(name):
    return f"until [ -e {name} ]; do sleep 0.02; done"


@both_ways
async def test_what_a_command_destroys_comes_back_with_the_persons_edits_in_the_turn(play, git, workspace, mode):
    (workspace / "tracked").write_text("one\nuncommitted\n")
    (workspace / ".env").write_text("KEY=1\n")
    player = await play(mode)
    await player.write(workspace / "agent.txt", "a\nb\n")
    (workspace / "saved in the turn").write_text("mine\n")
    await player.run("git checkout -q . && git clean -qfdx -e agent.txt")
    (workspace / "later").write_text("mine\n")
    assert await player.end() == {
        ".env": ("deleted", 0, 1),
        "agent.txt": ("added", 2, 0),
        "saved in the turn": ("deleted", 0, 1),
        "tracked": ("modified", 0, 1),
    }
    types = [each["type"] for each in await player.session.stored()]
    assert (types.count("checkpoint"), types[-2:]) == (1, ["turn.changes", "turn.ended"])
    player.undo()
    assert sorted(os.listdir(workspace)) == [".env", ".git", ".gitignore", "later", "saved in the turn", "tracked"]
    assert (workspace / "tracked").read_text() == "one\nuncommitted\n"


async def test_reading_and_planning_take_no_checkpoint(play, git, workspace, context):
    player = await play("read-only")
    assert (await player.ask(Read(("tracked",)))[1]).allowed
    await player.run("git log --oneline && cat tracked")
    await player.session.set_mode("plan")
    await player.run("python3 -c \"open('tracked', 'w')\"")
    assert not context.data.checkpoints.exists() or not context.checkpoints.holders()
    await player.session.set_mode("workspace")  # as when a plan is approved
    await player.run("rm tracked")
    assert await player.end() == {"tracked": ("deleted", 0, 1)}


async def test_the_persons_saves_and_commits_during_a_confined_command_stay_theirs(play, git, workspace):
    player = await play()
    running = await player.start(f"git status -s >/dev/null; touch began; {waits_for('go')}; echo x > made; rm began")
    await until((workspace / "began").exists)
    (workspace / "tracked").write_text("theirs\n")
    git("commit", "-qam", "Theirs")
    (workspace / "go").touch()
    await running
    assert await player.end() == {"made": ("added", 1, 0)}
    player.undo()
    assert git("log", "--format=%s").split() == ["Theirs", "First"]
    assert git("status", "--short") == "?? go\n"


async def test_every_way_in_which_a_confined_command_changes_a_file_is_seen(play, workspace):
    for name in ("appended", "cut", "removed", "moved", "mode", "target", "folder/deep", "replaced"):
        (workspace / name).parent.mkdir(exist_ok=True)
        (workspace / name).write_text("one\n")
    (workspace / "alias").symlink_to("target")
    (workspace / "job.py").write_text(
        "import os\n"
        "open('appended', 'a').write('two\\n'); os.truncate('cut', 0); os.remove('removed')\n"
        "os.rename('moved', 'arrived'); os.chmod('mode', 0o755); open('alias', 'w').write('new\\n')\n"
        "os.rename('folder', 'renamed'); os.symlink('cut', 'link'); os.link('mode', 'second')\n"
        "os.remove('replaced'); os.mkdir('replaced'); open('replaced/in', 'w'); open(b'odd %41\\xff\\n', 'w')\n"
    )
    player = await play()
    running = await player.start(f"python3 job.py; {waits_for('theirs')}")
    (workspace / "theirs").touch()
    await running
    statuses = {path: status for path, (status, *_) in (await player.end()).items()}
    assert statuses == {
        **dict.fromkeys(("appended", "cut", "mode", "target"), "modified"),
        **dict.fromkeys(("removed", "moved", "folder/deep", "replaced"), "deleted"),
        **dict.fromkeys(("arrived", "renamed/deep", "link", "second", "replaced/in", "odd %41\\xff\n"), "added"),
    }
    player.undo()
    names = "alias appended cut folder job.py mode moved removed replaced target theirs"
    assert sorted(os.listdir(workspace)) == names.split()


@both_ways
async def test_parallel_calls_are_counted_once_each(play, workspace, mode):
    player = await play(mode)
    running = await player.start(f"sh -c 'echo 1 > slow; {waits_for('quick')}; echo 2 >> slow; echo 3 >> edited'")
    await until((workspace / "slow").exists)
    await player.write(workspace / "edited", "1\n2\n")
    await player.run("sh -c 'echo 1 > quick'")
    await running
    assert await player.end() == {"slow": ("added", 2, 0), "quick": ("added", 1, 0), "edited": ("added", 3, 0)}
    player.undo()
    assert os.listdir(workspace) == []


@both_ways
async def test_a_server_in_the_background_keeps_its_log_and_takes_no_blame(play, workspace, mode):
    player = await play(mode)
    serve = f"echo up; {waits_for('theirs')}; echo request; sleep 600"
    await player.run(f"setsid sh -c '{serve}' > server.log 2>&1 & until [ -s server.log ]; do sleep 0.02; done")
    assert await player.end() == {"server.log": ("added", 1, 0)}
    (workspace / "theirs").touch()
    await until(lambda: "request" in (workspace / "server.log").read_text())
    await player.session.stop(all=True)
    player.undo()
    assert os.listdir(workspace) == ["theirs"]


@both_ways
async def test_a_job_in_the_background_counts_for_its_turn(play, workspace, tmp_path, mode):
    (workspace / "old").write_text("one\n")
    (workspace / "node_modules").mkdir()
    player = await play(mode)
    await player.run(f"sh -c '{waits_for('node_modules/go')}; mv old new' >/dev/null 2>&1 &")
    (workspace / "node_modules" / "go").touch()
    commands = player.session.api.hub.drive(player.session.id).commands
    while await commands.any_running():
        await asyncio.sleep(0.02)
    changes = await player.end()
    assert (changes["old"][0], changes["new"][0]) == ("deleted", "added")


async def test_another_sessions_edit_during_an_unconfined_command_stays_its_own(play, workspace):
    first, second = await play("full"), await play("full")
    running = await first.start(f"sh -c '{waits_for('go')}; mv go mine'")
    await second.write(workspace / "theirs", "x\n")
    (workspace / "go").touch()
    await running
    assert (list(await first.end()), list(await second.end())) == (["mine"], ["theirs"])


async def test_what_the_person_saves_while_a_card_is_open_is_saved_and_stays_theirs(play, workspace):
    player = await play("ask")
    call, waiting = player.ask(Mcp("files", "write_file", {"path": str(workspace / "notes"), "content": "x"}))
    card = await player.session.card()
    (workspace / "notes").write_text("typed\nmeanwhile\n")
    await player.session.answer(card)
    assert (await waiting).allowed
    (workspace / "notes").write_text("x")
    player.finish(call)
    assert await player.end() == {"notes": ("modified", 1, 2)}


async def test_granted_folders_and_named_dependencies_are_covered(play, git, workspace, tmp_path):
    (library := tmp_path / "library").mkdir()
    (library / "old").write_text("one\n")
    (patched := workspace / "node_modules" / "left" / "index.js").parent.mkdir(parents=True)
    patched.write_text("one\n")
    player = await play()
    await player.session.api.ok("PATCH", f"sessions/{player.session.id}", {"folders": [str(library)]})
    await player.run(f"rm {library}/old")
    await player.write(patched, "two\n")
    assert await player.end() == {f"{library}/old": ("deleted", 0, 1), "node_modules/left/index.js": ("modified", 1, 1)}
    assert player.irreversible() == []
    player.undo()
    assert (library / "old").read_text() == patched.read_text() == "one\n"


async def test_a_stopped_a_failed_and_an_idle_turn_each_end_with_their_own_changes(play, workspace):
    player = await play()
    session = player.session
    running = await player.start("echo 1 > stopped; sleep 600")
    await until((workspace / "stopped").exists)
    await session.stop()
    await session.ended()
    running.cancel()
    await player.next_turn()
    assert await player.end() == {}
    await player.next_turn()
    await player.write(workspace / "failed", "1\n")
    player.agent.link.lost("It died.")
    assert (await session.ended())["status"] == "failed"
    summaries, turns = session.of("turn.changes"), session.of("turn.started")
    assert [(each["turn"], [file["path"] for file in each["files"]]) for each in summaries] == [
        (turns[0]["seq"], ["stopped"]),
        (turns[2]["seq"], ["failed"]),
    ]


async def test_a_control_file_counts_once_it_is_put_in_place(play, workspace):
    player = await play()
    running = await player.start("python3 -c \"open('.envrc', 'w').write('x')\" ; true")
    await asyncio.wait([running])
    running.exception()  # The command is told that its write did not land.
    await player.session.answer(await player.session.card())
    await until(player.spans)
    assert await player.end() == {".envrc": ("added", 1, 0)}


async def test_empty_folders_go_back_too(play, workspace):
    (workspace / "empty").mkdir()
    player = await play()
    await player.run("rmdir empty && mkdir -p new/inner")
    player.undo()
    assert os.listdir(workspace) == ["empty"]


async def test_the_folder_comes_back_after_a_command_has_removed_the_one_above(play, workspace):
    (inner := workspace / "above" / "inner").mkdir(parents=True)
    (inner / "notes").write_text("one\n")
    player = await play("full", inner)
    await player.run(f"rm -r {inner.parent}")
    assert await player.end() == {"notes": ("deleted", 0, 1)}
    inner.mkdir(parents=True)
    player.undo()
    assert (inner / "notes").read_text() == "one\n"


@pytest.mark.parametrize("place", [pytest.param("top", marks=pytest.mark.release), "subfolder", "worktree"])
async def test_commits_and_the_index_count_wherever_the_git_folder_is(play, git, workspace, tmp_path, place):
    cwd = {"top": workspace, "subfolder": workspace / "sub", "worktree": tmp_path / "linked"}[place]
    if place == "worktree":
        git("worktree", "add", "-q", str(cwd))
    cwd.mkdir(exist_ok=True)
    player = await play(cwd=cwd)
    await player.run("echo x > new && git add new && git commit -qm New new")
    await player.run("echo y >> new && git add new")
    assert await player.end() == {"new": ("added", 2, 0)}
    assert player.session.of("turn.changes")[0]["git"]
    player.undo()
    assert (git("log", "--format=%s", cwd=cwd), git("status", "--short", cwd=cwd)) == ("First\n", "")


async def test_a_turn_that_the_host_begins_at_once_follows_the_changes_of_the_last(play, workspace):
    player = await play()
    await player.write(workspace / "new", "x\n")
    player.agent.end()
    player.agent.link.emit(TurnStarted())
    player.agent.end()
    await player.session.completed()
    await player.session.completed()
    types = [each["type"] for each in await player.session.stored()]
    assert types[-4:] == ["turn.changes", "turn.ended", "turn.started", "turn.ended"]


async def test_a_stop_while_the_changes_are_counted_records_them_once(play, workspace):
    player = await play()
    await player.write(workspace / "new", "x\n")
    player.agent.end()
    await player.session.api.hub.drive(player.session.id).stop()
    types = [each["type"] for each in await player.session.stored() if each["type"].startswith("turn.")]
    assert types == ["turn.started", "turn.changes", "turn.ended"]


@pytest.mark.parametrize("how", ["stop", "mode"])
async def test_a_server_that_the_hub_ends_is_no_finished_job(play, workspace, how):
    player = await play("full")
    await player.run("python3 -c pass; touch mine; setsid sleep 600 >/dev/null 2>&1 &")
    (workspace / "theirs").touch()
    if how == "mode":
        await player.session.set_mode("ask")
        player.agent.end()
    else:
        await player.session.stop()
    await player.session.ended()
    assert [file["path"] for file in player.session.of("turn.changes")[0]["files"]] == ["mine"]
