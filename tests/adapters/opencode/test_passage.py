"""A conversation goes on from one version of OpenCode to the other, and between bridge and the terminal."""

import base64
import contextlib
import os
import sqlite3
import tarfile
from dataclasses import replace

import pytest

from bridge.scripted import script
from tests.support.api import SessionApi
from tests.support.hosts import program
from tests.support.images import PNG
from tests.support.own_terminal import hold_conversation
from tests.support.real import machine_in

pytestmark = pytest.mark.hosts


@pytest.fixture
async def old(tmp_path):
    async with machine_in(tmp_path, files_server=False) as machine:
        yield machine


@pytest.fixture
def new(old):
    """The same machine, once the user has installed version 2."""
    return replace(old, env=old.env | {"PATH": f"{os.path.dirname(program('opencode2'))}:{old.env['PATH']}"})


def users_database(machine):
    return machine.home / ".local/share/opencode/opencode.db"


def dump(file):
    with contextlib.closing(sqlite3.connect(file)) as db:
        return list(db.iterdump())


@contextlib.asynccontextmanager
async def going_on(machine, session):
    async with machine.hub(only="opencode") as api:
        again = SessionApi(api, session.id)
        again._turns_taken = sum(each["type"] == "turn.ended" for each in await again.stored())
        yield again
        assert not [each["text"] for each in again.of("notice") if each["level"] == "warning"]


def heard(machine, *phrases):
    """Each once, and in this order."""
    request = machine.last_request()
    assert [request.count(each) for each in phrases] == [1] * len(phrases)
    assert sorted(phrases, key=request.index) == list(phrases)


@pytest.mark.release
async def test_a_session_goes_from_1_to_2_and_back_twice(old, new, workspace):
    (workspace / "notes.txt").write_text("An otter.\n")
    image = {"media_type": "image/png", "data": base64.b64encode(PNG).decode()}
    async with old.hub(only="opencode") as api:
        session = await api.session("opencode", workspace, "full")
        await session.turn([{"shell": "echo A badger | tr b B"}, {"say": "A heron."}])
    with contextlib.closing(sqlite3.connect(users_database(old))) as db, db:
        db.execute(
            """UPDATE session SET permission = '[{"permission":"bash","pattern":"touch no*","action":"deny"}]'"""
        )
    before = dump(users_database(old))

    async with going_on(new, session) as again:
        await again.turn([{"read": str(workspace / "notes.txt")}, {"say": "A pike."}], images=[image])
        heard(new, "A Badger", "A heron.", "An otter.")
        assert "tools have changed" in new.last_request()
        status, refusal = await again.api.request("POST", f"sessions/{session.id}/handback", {})
        assert (status, "does not convert it" in refusal["error"]["message"]) == (409, True)
    assert dump(users_database(old)) == before

    async with going_on(old, session) as again:
        await again.turn([{"say": "A newt."}])
        heard(old, "A Badger", "A heron.", 'image_url": {', 'filePath\\":', "An otter.", "A pike.")

    async with going_on(new, session) as again:
        await again.turn([{"shell": "touch no"}, {"shell": "touch yes"}, {"say": "A toad."}])
        assert [(workspace / name).exists() for name in ("no", "yes")] == [False, True]
        heard(new, "A Badger", "A heron.", "An otter.", "A pike.", "A newt.")
        conversation = (await again.state())["conversation"]
        assert again.said() == ["A heron.", "A pike.", "A newt.", "A toad."]
        await again.api.ok("DELETE", f"sessions/{session.id}")
    assert conversation not in "".join(dump(users_database(old)))
    assert not (old.data / "conversations/opencode" / conversation).exists()


@pytest.mark.release
async def test_turns_that_version_1_held_after_the_conversion_reach_the_terminal_of_2(old, new, workspace):
    async with old.hub(only="opencode") as api:
        session = await api.session("opencode", workspace, "full")
        await session.turn([{"say": "A heron."}])
        await hold_conversation(new, "opencode2", workspace, "Hello.")
        await session.turn([{"say": "A pike."}])
    async with going_on(new, session) as again:
        answer = await again.api.ok("POST", f"sessions/{session.id}/handback", {})
        await hold_conversation(new, "opencode2", workspace, script.prompt([{"say": "A newt."}]), *answer["argv"][1:])
        heard(new, "A heron.", "A pike.")
    async with going_on(old, session) as again:
        await again.turn([{"say": "A toad."}])
        heard(old, "A heron.", "A pike.", "A newt.")
        assert again.said() == ["A heron.", "A pike.", "A newt.", "A toad."]


@pytest.mark.release
async def test_a_fork_crosses_versions_either_way_and_a_compaction_goes_back(old, new, workspace):
    async with old.hub(only="opencode") as api:
        session = await api.session("opencode", workspace, "full")
        await session.turn([{"say": "A heron."}])
        second = await session.send([{"say": "A pike."}])
        await session.completed()
    async with going_on(new, session) as again:
        forked = await again.api.ok("POST", f"sessions/{session.id}/fork", {"message": second["message"]})
        await (fork := SessionApi(again.api, forked["id"])).turn([{"say": "A newt."}])
        heard(new, "A heron.")
        assert "A pike." not in new.last_request()
        assert not fork.of("notice")[1:]
        await fork.turn("/compact")
        await fork.turn([{"say": "A toad."}])
    async with going_on(old, fork) as again:
        forked = await again.api.ok("POST", f"sessions/{fork.id}/fork", {})
        await SessionApi(again.api, forked["id"]).turn([])
        heard(old, "## Objective", "A toad.")
        assert "A heron." not in old.last_request()


@pytest.mark.release
async def test_a_conversation_of_2s_terminal_is_kept_in_step_backed_up_and_left_there(new, workspace, tmp_path):
    steps = [{"subagent": [{"say": "A vole."}]}, {"say": "A heron."}]
    await hold_conversation(new, "opencode2", workspace, script.prompt(steps))
    async with new.hub(only="opencode") as api:
        (past,) = (await api.ok("GET", "conversations"))["conversations"]
        session = await api.session("opencode", workspace, "full", conversation=past["id"])
        await session.turn([{"say": "A pike."}])
        heard(new, "A vole.", "A heron.")
        await api.ok("POST", "storage/backup", {"file": str(tmp_path / "backup.tar")})
        private = f"conversations/opencode/{past['id']}/opencode.db"
        with tarfile.open(tmp_path / "backup.tar") as archive:
            assert [name for name in archive.getnames() if name.startswith(private)] == [private]
            archive.extract(private, tmp_path / "restored", filter="data")
        assert "A pike." in "".join(dump(tmp_path / "restored" / private))

        await session.send([{"read": str(new.data / private)}, {"shell": f"cat {new.data / private}"}])
        await session.completed()
        assert "SQLite format" not in new.last_request()
        await api.ok("DELETE", f"sessions/{session.id}")
    assert not (new.data / private).parent.exists()
    await hold_conversation(new, "opencode2", workspace, "And now?", "--session", past["id"])
    heard(new, "A heron.", "A pike.", "And now?")
