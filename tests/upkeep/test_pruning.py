import asyncio
import os
import shutil
import time
from pathlib import Path

import pytest

from bridge.hub.upkeep import upkeep
from bridge.model.calls import Edit, FileChange
from bridge.model.events import Message
from bridge.model.upkeep import Prune
from tests.support.api import hub_api
from tests.support.repository import git
from tests.support.waiting import until

LOST = "0123456789ab"


def write(file, text="text"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def freed(pruned):
    return sorted((each["kind"], each["what"]) for each in pruned["freed"])


async def copy_of(session):
    return Path((await session.state())["cwd"])


async def test_an_idle_sessions_files_go_after_30_days_and_it_goes_on(api, session, data, talk, prune_in, side_of):
    await talk(session)
    sandbox = api.hub.drive(session.id).commands.folder.parents[1] / "sandboxes" / session.id
    files = [write(folder / "file") for folder in (data.scratch(session.id), sandbox / "layers", sandbox / "shared")]
    events = await session.stored()

    assert freed(await prune_in(29.9)) == []
    foreseen = await prune_in(30.1, dry_run=True)
    assert all(each.exists() for each in files)
    pruned = await prune_in(30.1)
    assert [what for _, what in freed(pruned)] == sorted(str(each.parent) for each in files)
    assert (pruned["freed"], pruned["bytes"] > 0) == (foreseen["freed"], True)
    assert not any(each.exists() for each in files)
    assert (await session.stored(), freed(await prune_in(30.1))) == (events, [])

    await session.send("again")
    assert (await side_of(session, 2)).spec.conversation == f"of-{session.id}"
    assert data.scratch(session.id).is_dir()


async def test_what_is_in_use_or_was_changed_lately_stays(api, session, agent, workspace, data, talk, prune_in):
    running = write(data.scratch(session.id) / "file")
    await talk(idle := await api.session("fake", workspace))
    saved = write(data.scratch(idle.id) / "deep" / "saved-yesterday")
    os.utime(saved, (time.time() + 39 * 86_400,) * 2)
    assert freed(await prune_in(40)) == []
    assert (running.exists(), saved.exists(), agent.closed) == (True, True, False)


async def test_a_message_that_an_earlier_hub_left_waiting_is_not_sent(context, workspace, data, fake):
    async with hub_api(context) as api:
        session = await api.session("fake", workspace)
        await session.send("first")
        await fake.prompted()
        await session.send("second")
        await (other := await api.session("fake", workspace)).send("only")
        await fake.prompted(2)
    async with hub_api(context) as api:
        pruned = await api.ok("POST", "storage/prune", {"days": 0})
        assert (freed(pruned), os.listdir(data.root / "scratch")) == (
            [("scratch", str(data.scratch(other.id)))],
            [session.id],
        )
        assert len((await api.ok("GET", f"sessions/{session.id}"))["queue"]) == 1


async def test_only_a_worktree_with_no_work_goes(api, workspace, prune_in):
    write(workspace / ".gitignore", "out/\nnode_modules/\n")
    git(workspace, "add", ".")
    git(workspace, "commit", "-qm", "Ignore")
    empty, *holding = [await api.session("fake", workspace, worktree=True) for _ in range(6)]
    edited, ignored, committed, stashed, broken = [await copy_of(each) for each in holding]
    write((gone := await copy_of(empty)) / "node_modules" / "left-pad.js")
    for folder in (edited, committed, stashed, broken):
        write(folder / "a.txt")
    write(ignored / "out" / "report.html")
    git(committed, "commit", "-qam", "Work")
    git(stashed, "stash")
    shutil.rmtree((broken / ".git").read_text().split()[1])

    assert freed(await prune_in(29)) == []
    assert freed(await prune_in(31, dry_run=True)) == freed(pruned := await prune_in(31, kept=True))
    assert freed(pruned) == [("worktrees", str(gone.parent))]
    assert (len(pruned["notes"]), gone.exists(), empty.id in git(workspace, "branch")) == (5, False, False)
    assert [(await each.state())["worktree"]["state"] for each in holding] == ["open"] * 5
    assert (await empty.state())["worktree"]["state"] == "discarded"
    assert (await api.ok("POST", f"sessions/{empty.id}/fork", {}))["cwd"] == str(gone)
    assert (gone / "a.txt").exists()


async def test_a_worktree_stays_for_the_work_that_merges_into_it_and_both_come_back(api, workspace, prune_in, side_of):
    outer = await api.session("fake", workspace, worktree=True)
    inner = await api.session("fake", await copy_of(outer), worktree=True)
    work = write(await copy_of(inner) / "work.txt")
    assert freed(await prune_in(31)) == []
    work.unlink()
    foreseen = freed(await prune_in(31, dry_run=True))
    assert (len(foreseen), freed(await prune_in(31))) == (2, foreseen)

    workspace.rename(away := workspace.with_name("away"))
    assert (await api.request("POST", f"sessions/{inner.id}/messages", {"text": "Go on"}))[0] == 409
    away.rename(workspace)
    write(workspace / "later.txt")
    await inner.send("Go on")
    assert "made anew" in (await side_of(inner)).prompts[0].note
    assert [((await copy_of(each)) / "later.txt").exists() for each in (outer, inner)] == [True, True]


@pytest.mark.release
async def test_a_strangers_repository_goes_and_comes_back_with_its_worktree(api, workspace, data, prune_in, side_of):
    git(workspace, "branch", "theirs")
    git(workspace, "config", "branch.theirs.merge", "refs/pull/1/head")
    session = await api.session("fake", workspace, base="theirs")
    own = Path((await session.state())["worktree"]["repository"])
    assert (len(freed(await prune_in(31))), own.exists()) == (1, False)
    assert not git(workspace, "for-each-ref", "refs/bridge")
    await session.send("Go on")
    await side_of(session)
    assert ((await session.state())["worktree"]["repository"], own.exists()) == (str(own), True)


@pytest.mark.parametrize("deleted", [pytest.param(False, marks=pytest.mark.release), True])
async def test_work_that_was_set_aside_goes_only_on_request_or_once_a_branch_has_it(
    api, workspace, data, prune_in, deleted
):
    for name in ("rescued", "dropped"):
        session = await api.session("fake", workspace, worktree=True)
        write((copy := await copy_of(session)) / "a.txt", name)
        git(copy, "commit", "-qam", name)
        write(copy / "loose.txt")
        if name == "rescued":
            commit = git(copy, "rev-parse", "HEAD").strip()
        route = ("DELETE", f"sessions/{session.id}") if deleted else ("POST", f"sessions/{session.id}/discard")
        await api.ok(*route, {"force": True})
    git(workspace, "branch", "mine", commit)
    git(workspace, "update-ref", "refs/bridge/kept/by-hand", commit)

    def left():
        refs = git(workspace, "for-each-ref", "--format=%(refname)", "refs/bridge").split()
        return len(refs), len(list(data.kept.iterdir()))

    await prune_in(29, kept=True)
    assert left() == (3, 2)
    assert "--kept" in (await prune_in(400))["notes"][0]
    assert left() == (2, 2)
    await prune_in(31, kept=True)
    assert left() == (1, 0)


async def test_what_bridge_did_not_create_stays(api, data, workspace, tmp_path, prune_in):
    folders = (
        "",
        "scratch",
        "attachments",
        "worktrees",
        "kept",
        "run/.mine",
        "lending",
        "installs",
        "control/set-aside",
    )
    mine = [write(data.root / folder / "my-notes" / "file") for folder in folders]
    mine.append(write(data.worktree(LOST) / "project" / "work.txt"))
    gone = [write(data.scratch(LOST) / "file"), write(data.attachments(LOST) / "a.png")]
    gone += (write(data.drafts(LOST)), write(data.control / "set-aside" / "20260101-000000-abcd" / "paths"))
    data.temporary_workspace(LOST).parent.mkdir()
    data.temporary_workspace(LOST).symlink_to(workspace)
    for folder, files in ((workspace, mine), (tmp_path / "unplugged" / "project", mine), (tmp_path / "gone", gone)):
        files.append(write(data.installs(str(folder)) / "python"))
        data.installs(str(folder)).with_suffix(".workspace").write_text(str(folder))
    crashed = write(data.runs / "0123456789abcdef" / "sandboxes" / "layers")

    assert freed(await prune_in(29)) == [("run", str(crashed.parents[1]))]
    pruned = await prune_in(31, kept=True)
    assert [each for each in (*mine, workspace / "a.txt") if not each.exists()] == []
    assert [each for each in (*gone, crashed) if each.exists()] == []
    assert pruned["notes"] == [
        f"{data.worktree(LOST)} belongs to no session, and may hold work. It is yours to remove."
    ]


async def test_checkpoints_go_after_30_days_but_not_under_a_running_turn(api, context, workspace, side_of, prune_in):
    session = await api.session("fake", workspace, "full")
    await session.send("write")
    side = await side_of(session)
    assert (await side.call(Edit((FileChange(str(workspace / "new.txt")),)))).allowed
    checkpoint = (await session.first("checkpoint"))["checkpoint"]
    await prune_in(31)
    side.end()
    await session.completed()
    await prune_in(29)
    assert "checkpoints" in dict(freed(await prune_in(31, dry_run=True)))
    assert context.checkpoints.has(checkpoint)
    assert "checkpoints" in dict(freed(await prune_in(31)))
    assert not context.checkpoints.has(checkpoint)

    await session.send("once more")
    side = await side_of(session, 2)
    assert (await side.call(Edit((FileChange(str(workspace / "newer.txt")),)), id="c2")).allowed
    write(workspace / "newer.txt")
    side.end()
    await session.completed()
    await api.ok("POST", f"sessions/{session.id}/rewind", {})
    assert not (workspace / "newer.txt").exists()


async def test_a_hub_prunes_by_itself_but_not_beside_a_dry_run(context, data, monkeypatch):
    monkeypatch.setattr(upkeep, "_FIRST_PASS_SECONDS", 0.05)
    old = write(data.scratch(LOST) / "file")
    for each in (old, old.parent):
        os.utime(each, (1, 1))
    async with hub_api(context) as api:
        monkeypatch.setattr(upkeep, "_FIRST_PASS_SECONDS", 0)
        await until(lambda: not old.exists())
        for each in (write(old), old.parent):
            os.utime(each, (1, 1))
        await api.hub.upkeep.prune(Prune(dry_run=True))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(api.hub.upkeep.run(), 0.1)
        assert old.exists()


async def test_disk_use_adds_up_and_follows_no_link(api, workspace, data, talk):
    small, large = [await api.session("fake", workspace) for _ in range(2)]
    (await talk(small)).link.emit(Message(id="long", role="assistant", text="x" * 100_000))
    (data.scratch(small.id) / "link").symlink_to(write(workspace / "big", "x" * 3_000_000).parent)
    os.link(write(data.scratch(large.id) / "file", "x" * 1_000_000), data.scratch(large.id) / "again")
    use = await api.ok("GET", "storage")
    assert [(each["session"], round(each["bytes"], -5)) for each in use["sessions"]] == [
        (large.id, 1_000_000),
        (small.id, 100_000),
    ]
    assert (use["parts"][0]["kind"], sum(each["bytes"] for each in use["parts"])) == ("scratch", use["bytes"])
    assert "30 days" in use["rule"]
