"""Playbooks through the API."""

import os
from pathlib import Path

import pytest


async def test_a_playbook_is_overridden_compared_and_reset(api, data):
    file = data.playbooks / "code.md"
    first = await api.ok("GET", "playbooks/code")
    shipped = first["text"]
    same = {"name": "code", "note": None, "shipped": shipped, "file": str(file)}
    assert first == same | {"text": shipped, "source": "shipped"}

    assert await api.ok("POST", "playbooks/code/diff", {"text": shipped.replace("\n", "\r\n")}) == {"diff": ""}
    mine = shipped.replace("# Code\n", "# Mine\n")
    diff = (await api.ok("POST", "playbooks/code/diff", {"text": mine}))["diff"]
    assert diff.startswith("@@ -1,4 +1,4 @@\n-# Code\n+# Mine\n")
    assert not file.exists()

    saved = await api.ok("PUT", "playbooks/code", {"text": mine})
    assert saved == same | {"text": mine, "source": "override", "backup": None}
    assert (os.listdir(data.playbooks), file.read_text()) == (["code.md"], mine)
    listed = (await api.ok("GET", "playbooks"))["playbooks"]
    assert [each["name"] for each in listed if each["source"] == "override"] == ["code"]

    reset = await api.ok("DELETE", "playbooks/code")
    assert Path(reset.pop("backup")).read_text() == mine
    assert reset == first
    assert await api.ok("DELETE", "playbooks/code") == first | {"backup": None}


async def test_a_playbook_of_ones_own_is_made_mended_and_removed(api, data):
    assert await api.ok("POST", "playbooks/docs/diff", {"text": "x\n"}) == {"diff": "@@ -0,0 +1,1 @@\n+x\n"}
    assert (await api.ok("PUT", "playbooks/docs", {"text": "x\n"}))["shipped"] is None
    (data.playbooks / "docs.md").write_bytes(b"caf\xe9")
    broken = await api.ok("GET", "playbooks/docs")
    assert (broken["text"], "another encoding" in broken["note"]) == ("", True)
    assert Path((await api.ok("DELETE", "playbooks/docs"))["backup"]).read_bytes() == b"caf\xe9"
    assert [(await api.request(method, "playbooks/docs"))[0] for method in ("GET", "DELETE")] == [404, 404]


async def test_what_would_not_load_is_refused_and_the_override_stays(api, file):
    file.write_text("mine")
    for text, cause in {" \n": "is blank", "é" * 12_289: "is over 24 KiB", "a\0": "is binary"}.items():
        status, answer = await api.request("PUT", "playbooks/code", {"text": text})
        assert (status, cause in answer["error"]["message"]) == (400, True)
    for method, path in [("GET", "Code"), ("PUT", "..%2Fcode"), ("DELETE", "code.md"), ("POST", "a_b/diff")]:
        status, answer = await api.request(method, f"playbooks/{path}", {"text": "x"})
        assert (status, "cannot name a playbook" in answer["error"]["message"]) == (400, True)
    assert (os.listdir(file.parent), file.read_text()) == (["code.md"], "mine")


async def test_each_override_that_could_not_be_read_gets_its_own_backup(api, file):
    backups = []
    for make in (lambda: file.write_bytes(b"caf\xe9"), file.mkdir, lambda: os.mkfifo(file)):
        make()
        backups.append(Path((await api.ok("PUT", "playbooks/code", {"text": "new"}))["backup"]))
        assert file.read_text() == "new"
        file.unlink()
    assert (backups[0].read_bytes(), backups[1].is_dir(), backups[2].is_fifo()) == (b"caf\xe9", True, True)


async def test_a_link_is_saved_through_and_a_reset_leaves_its_target(api, file, tmp_path):
    target = tmp_path / "dotfile"
    target.write_text("old")
    target.chmod(0o640)
    file.symlink_to("../../dotfile")
    await api.ok("PUT", "playbooks/code", {"text": "new"})
    assert (file.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o640)
    backup = Path((await api.ok("DELETE", "playbooks/code"))["backup"])
    assert (file.exists(), target.read_text(), backup.read_text()) == (False, "new", "new")


async def test_a_folder_that_cannot_be_written_is_a_storage_error(api, data):
    data.playbooks.write_text("a file")
    assert (await api.request("PUT", "playbooks/code", {"text": "x"}))[0] == 507
    assert "cannot be listed" in (await api.ok("GET", "playbooks"))["notes"][0]


@pytest.mark.parametrize(("content", "told", "noted"), [("Rhyme.", "Rhyme.", False), ("", "# Code", True)])
async def test_a_dispatch_reads_the_file_as_it_is_now(content, told, noted, api, session, fake, file):
    await api.ok("GET", "playbooks/code")
    file.write_text(content)
    await api.ok("POST", f"sessions/{session.id}/workers", {"task": "go", "class": "code", "worktree": False})
    assert told in (await fake.prompted()).spec.instructions
    notices = [event["text"] for event in await session.stored() if event["type"] == "notice"]
    assert any(f"{file} is blank" in notice for notice in notices) == noted
