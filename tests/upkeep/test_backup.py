import asyncio
import contextlib
import dataclasses
import os
import shutil
import sqlite3
import subprocess
import tarfile
from pathlib import Path

import pytest

from bridge.chat.store import Store
from bridge.hub.checkouts.supplies.waiting import ready
from bridge.hub.checks.setup_output import note_setup_output
from bridge.hub.git import supplied
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.upkeep import backup
from bridge.model.calls import Edit, FileChange, Read
from bridge.model.events import Message
from bridge.model.worktrees import Worktree
from tests.support.api import SessionApi, hub_api
from tests.support.repository import make_repository


def unpack(file, folder):
    folder.mkdir(mode=0o700)
    subprocess.run(["tar", "-xpf", file, "-C", folder], check=True)
    return DataFolder(folder)


async def test_a_backup_under_load_has_every_earlier_event_and_opens(api, context, session, agent, data, tmp_path):
    def say(number):
        agent.link.emit(Message(id=f"m{number}", role="assistant", text=f"{number} " * 50))

    async def go_on():
        for number in range(3500, 100_000):
            say(number)
            await asyncio.sleep(0.001)

    for number in range(3500):
        say(number)
    with contextlib.closing(Store(data.chat / "telegram")) as chat:
        chat.set_fact("relayed", 7)
        (dotfile := tmp_path / "dotfile.toml").write_text("port = 1\n")
        data.config.symlink_to(dotfile)
        data.token()
        (data.scratch(session.id) / os.fsdecode(b"odd\xff\nname")).write_text("odd")
        (data.scratch(session.id) / "link").symlink_to(dotfile)
        os.mkfifo(data.scratch(session.id) / "pipe")
        talking = asyncio.create_task(go_on())
        made = await api.ok("POST", "storage/backup", {"file": str(tmp_path / "backup.tar.gz")})
        talking.cancel()

    assert (made["sessions"], made["notes"], os.stat(made["file"]).st_mode & 0o777) == (1, [], 0o600)
    copy = unpack(made["file"], tmp_path / "restored")
    assert (copy.config.read_text(), copy.config.is_symlink(), copy.token_file.exists()) == ("port = 1\n", False, False)
    assert sorted(os.listdir(os.fsencode(copy.scratch(session.id)))) == [b"link", b"odd\xff\nname"]
    assert (copy.scratch(session.id) / "link").is_symlink()
    with contextlib.closing(Store(copy.chat / "telegram")) as chat:
        assert chat.fact("relayed") == 7
    with contextlib.closing(sqlite3.connect(copy.database)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    async with hub_api(dataclasses.replace(context, data=copy)) as restored:
        events = await SessionApi(restored, session.id).stored()
    assert made["events"] > 3500
    assert events[: made["events"]] == (await session.stored())[: made["events"]]
    assert (events[-1]["type"], events[-1]["status"]) == ("turn.ended", "failed")


async def test_a_restored_folder_has_its_worktrees_and_checkpoints(context, workspace, data, tmp_path, side_of):
    async with hub_api(context) as api:
        plain, copied = [await api.session("fake", workspace, "full", worktree=each) for each in (False, True)]
        copy = Path((await copied.state())["cwd"])
        (copy / "work.txt").write_text("work\n")
        await plain.send("write")
        side = await side_of(plain)
        assert (await side.call(Edit((FileChange(str(workspace / "new.txt")),)))).allowed
        (workspace / "new.txt").write_text("new\n")
        side.end()
        await plain.completed()
        file = (await api.ok("POST", "storage/backup", {"file": str(tmp_path / "plain.tar")}))["file"]
    tarfile.open(file, "r:").close()

    async with hub_api(dataclasses.replace(context, data=unpack(file, tmp_path / "elsewhere"))) as api:
        notes = (await api.ok("DELETE", f"sessions/{copied.id}?force=true"))["notes"]
        assert notes == [f"The worktree {copy} stays, since it lies outside this data folder."]
    assert (copy / "work.txt").exists()

    data.root.rename(tmp_path / "lost")
    async with hub_api(dataclasses.replace(context, data=unpack(file, data.root))) as api:
        await api.ok("POST", f"sessions/{plain.id}/rewind", {})
        await api.ok("POST", f"sessions/{copied.id}/merge", {})
    assert sorted(os.listdir(workspace)) == [".git", "a.txt", "work.txt"]


async def test_no_agent_reads_a_backup_even_in_its_workspace(api, workspace, side_of):
    session = await api.session("fake", workspace, "full")
    await session.send("look")
    side, file = await side_of(session), workspace / "copy [1].tgz"
    file.touch()
    assert (await side.call(Read((str(file),)))).allowed
    file.unlink()
    assert "in the repository" in (await api.ok("POST", "storage/backup", {"file": str(file)}))["notes"][0]
    assert not (await side.call(Read((str(file),)), id="c2")).allowed


async def test_a_bad_target_is_refused_and_nothing_is_overwritten(api, data, tmp_path):
    (taken := tmp_path / "taken").write_text("mine")
    (tmp_path / "dangling").symlink_to(tmp_path / "nowhere")
    (tmp_path / "inside").symlink_to(data.root)
    wrong = ("", "relative.tgz", "/a\0b", tmp_path, tmp_path / "no" / "b.tgz", tmp_path / "inside" / "b.tgz")
    for status, files in ((400, wrong), (409, (taken, tmp_path / "dangling"))):
        for file in files:
            assert (await api.request("POST", "storage/backup", {"file": str(file)}))[0] == status, file
    assert taken.read_text() == "mine"


async def test_a_damaged_chat_database_is_named_and_the_rest_is_saved(api, data, tmp_path):
    (data.chat / "telegram").mkdir(parents=True)
    (data.chat / "telegram" / "messages.db").write_text("not a database " * 100)
    made = await api.ok("POST", "storage/backup", {"file": str(tmp_path / "b.tgz")})
    assert made["notes"] == ["chat/telegram/messages.db was left out: file is not a database."]


async def test_a_backup_that_fails_leaves_no_file(api, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (folder := tmp_path / "backups").mkdir()
    monkeypatch.setattr(backup.os, "fsync", full)
    status, failure = await api.request("POST", "storage/backup", {"file": str(folder / "b.tgz")})
    assert (status >= 500, "No space left" in failure["error"]["message"], os.listdir(folder)) == (True, True, [])


@pytest.mark.parametrize("size", [0, 200_000])
async def test_a_file_that_changes_meanwhile_spoils_no_other(api, session, data, tmp_path, monkeypatch, size):
    (folder := data.scratch(session.id)).mkdir(parents=True)
    (folder / "a.log").write_bytes(b"x" * 100_000)
    os.utime(folder / "a.log", (1, 1))
    (folder / "b.txt").write_text("whole")
    add = tarfile.TarFile.addfile

    def add_while_it_changes(tar, info, file=None):
        if info.name.endswith("a.log"):
            os.truncate(folder / "a.log", size)
        add(tar, info, file)

    monkeypatch.setattr(tarfile.TarFile, "addfile", add_while_it_changes)
    made = await api.ok("POST", "storage/backup", {"file": str(tmp_path / "b.tgz")})
    assert made["notes"] == [f"scratch/{session.id}/a.log was changed while it was copied."]
    assert (unpack(made["file"], tmp_path / "restored").scratch(session.id) / "b.txt").read_text() == "whole"


async def test_copied_dependencies_are_left_out_and_come_back(api, context, workspace, tmp_path):
    (workspace / ".gitignore").write_text("node_modules\n")
    folders = ("same", "edited", "set-up")
    for name in folders:
        (workspace / name / "node_modules/left").mkdir(parents=True)
        (workspace / name / "package.json").write_text("{}")
        (workspace / name / "node_modules/left/index.js").write_text("1")
    make_repository(workspace)
    worktree = Worktree(**(await (await api.session("fake", workspace, worktree=True)).state())["worktree"])
    await ready(worktree, context.env)
    files = [Path(worktree.path, name, "node_modules/left/index.js") for name in folders]
    files[2].write_text("3")
    note_setup_output(worktree, [], context.env)
    before_work = supplied.read(worktree.path).copied_until
    files[1].write_text("2")
    await api.ok("POST", "storage/backup", {"file": str(tmp_path / "backup.tar")})

    place, restored = Path(worktree.path).parent, unpack(tmp_path / "backup.tar", tmp_path / "restored")
    shutil.rmtree(place)
    restored.worktree(place.name).rename(place)
    assert [each.exists() for each in files] == [False, True, True]
    await ready(worktree, context.env)
    assert [each.read_text() for each in files] == ["1", "2", "3"]
    assert supplied.read(worktree.path).copied_until == before_work
