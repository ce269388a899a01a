import asyncio
import subprocess
from pathlib import Path

import psutil
import pytest

from bridge.hub.journal.draft_file import DraftFile
from bridge.hub.settings import temporary
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.runs import Run, short_folder
from bridge.model.events import ReasoningDelta, TextDelta
from tests.faults.rig import (
    begin_command_and_card,
    begin_stream,
    each,
    on_each_host,
    resumes_behind_the_gate,
    streamed,
)
from tests.support.api import SessionApi
from tests.support.cli import served
from tests.support.processes import is_running, running_in


@pytest.fixture
def bystander(machine, workspace):
    """The user's own process, with the same home and folder."""
    with subprocess.Popen(["sleep", "600"], env=machine.env, cwd=workspace) as process:
        yield process
        process.kill()


@pytest.mark.hosts
@pytest.mark.release
async def test_a_hub_killed_during_streams_commands_and_cards(machine, workspace, bystander):
    async with served(machine.env) as api:
        hub = psutil.Process(api.process.pid)
        talking, asking = await on_each_host(api, workspace), await on_each_host(api, workspace)
        held = await each(asking, lambda session: begin_command_and_card(session, hub, workspace / "unanswered"))
        await each(talking, begin_stream)
        queued = await each(talking, lambda session: session.send("a queued message"))
        seen = [streamed(session) for session in talking]
        await asyncio.sleep(1)
        heard = [event for event in api.events if "seq" in event]
        api.process.kill()
    await asyncio.sleep(1)  # time for a host that has lost its gate to write

    async with served(machine.env) as api:
        assert {process.pid for process in running_in(machine.home)} == {api.process.pid, bystander.pid}
        assert not any(is_running(each.command.pid) for each in held)
        talking, asking = ([SessionApi(api, each.id) for each in sessions] for sessions in (talking, asking))
        for session in talking + asking:
            assert (await session.ended())["problem"] == "hub_failed"
            assert (await session.state())["status"] == "failed"
        assert api.events[: len(heard)] == heard
        assert await api.ok("GET", "cards") == {"cards": []}
        for session in asking:
            assert session.of("card.closed")[-1]["outcome"] == "expired"
            assert len(session.of("tool.started")) == len(session.of("tool.finished"))
        for session, text, accepted in zip(talking, seen, queued, strict=True):
            [kept] = [event for event in session.of("message") if event["role"] == "assistant"]
            assert (kept["partial"], kept["text"][: len(text)]) == (True, text)
            assert [each["id"] for each in (await session.state())["queue"]] == [accepted["message"]]
            await session.stop(drop_queue=True)
        await each(talking, lambda session: resumes_behind_the_gate(session, machine, workspace))
    assert not (workspace / "unanswered").exists()
    assert [process.pid for process in running_in(machine.home)] == [bystander.pid]
    assert sorted(path.name for path in (machine.data / "run").rglob("*")) == [".spans", "serve.lock"]


def test_a_draft_file_with_a_torn_line_gives_each_message_once(tmp_path):
    drafts = DraftFile(tmp_path / "drafts")
    drafts.add(TextDelta(message="m", text="né\n"))
    drafts.add(ReasoningDelta(message="r", text="hm"))
    with (tmp_path / "drafts").open("ab") as file:
        file.write(b'\n{"type":"text.delta","message":"m","offset":3,"text":"tw')
    drafts.add(TextDelta(message="m", offset=3, text="two"))
    assert drafts.read() == [TextDelta(message="m", text="né\ntwo"), ReasoningDelta(message="r", text="hm")]


def test_a_dead_runs_socket_folder_is_cleared_and_a_live_runs_is_not(tmp_path):
    data = DataFolder(tmp_path)
    data.create()
    live = Run(data)
    dead = data.runs / f"dead{live.id}"
    dead.mkdir()
    with short_folder(live.id) as kept, short_folder(dead.name) as left:
        live.clear_dead()
        assert (Path(kept).exists(), Path(left).exists()) == (True, False)
    live.close()


def test_a_dead_runs_temporary_folders_are_cleared_and_a_live_runs_are_not(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    data = DataFolder(tmp_path / "data")
    data.create()
    (dead := data.runs / "dead").mkdir()
    with monkeypatch.context() as another_process:
        another_process.setattr(temporary, "_MARK", "0ther")
        temporary.leave_mark(dead)
        left = temporary.temporary_folder("git")
    live = Run(data)
    with temporary.temporary_folder("git") as kept, left:
        live.clear_dead()
        live.close()
        assert (Path(kept).exists(), Path(left.name).exists()) == (True, False)
