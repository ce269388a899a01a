"""A full disk, and a database that is locked or damaged."""

import asyncio
import contextlib
import errno
import shlex
import shutil
import sqlite3
from pathlib import Path

import psutil
import pytest

from bridge.model.errors import StorageError
from bridge.model.events import Message, TextDelta
from bridge.store import log
from tests.faults.rig import begin_command_and_card, begin_stream, each, on_each_host, streamed
from tests.support.api import SessionApi, hub_api
from tests.support.cli import BRIDGE, bridge, served
from tests.support.processes import is_running
from tests.support.waiting import until


def on_small_disk(folder, data, size, first=":"):
    """A program that runs bridge with a tmpfs for its data folder, which nothing else sees."""
    mounts = [shutil.which("bwrap"), "--dev-bind", "/", "/", "--size", str(size), "--tmpfs", str(data)]
    inside = ["/bin/sh", "-c", f'{first}; exec {shlex.quote(BRIDGE)} "$@"', "sh"]
    (program := folder / "small-disk").write_text(f'#!/bin/sh\nexec {shlex.join(mounts + inside)} "$@"\n')
    program.chmod(0o755)
    return str(program)


def fill(file):
    with file.open("wb", buffering=0) as filler, pytest.raises(OSError, check=lambda e: e.errno == errno.ENOSPC):  # noqa: PT012
        while True:
            filler.write(bytes(1 << 16))


@pytest.mark.hosts
@pytest.mark.release
async def test_a_disk_that_fills_during_a_turn_a_card_and_a_stop(machine, workspace, tmp_path, capfd):
    async with served(machine.env, program=on_small_disk(tmp_path, machine.data, 64 << 20)) as api:
        [hub] = psutil.Process(api.process.pid).children()
        try:
            await fill_and_free(api, hub, workspace, Path(f"/proc/{hub.pid}/root{machine.data}/filler"))
        finally:
            hub.terminate()
            await api.process.wait()
    assert "Traceback" not in (printed := capfd.readouterr().err), printed


async def fill_and_free(api, hub, workspace, filler):
    asking = await on_each_host(api, workspace)
    held = await each(asking, lambda session: begin_command_and_card(session, hub, workspace / session.id))
    talking = await api.session("codex", workspace)
    await begin_stream(talking)
    await talking.send([{"say": "the queue went on"}])
    fill(filler)
    # The log writes into room that it already has, until that is used up.
    for _ in range(5000):
        if (await api.request("PATCH", f"sessions/{talking.id}", {"title": "t"}))[0] == 507:
            break

    status, answer = await api.request("POST", f"sessions/{talking.id}/messages", {"text": "not taken"})
    assert (status, "Free some disk space" in answer["error"]["message"]) == (507, True)
    for one in held:
        assert (await api.request("POST", f"cards/{one.card['id']}", {"answer": "allow"}))[0] == 507
    assert len((await api.ok("GET", "cards"))["cards"]) == 3
    assert (await talking.stop())["status"] == "idle"
    assert (await asking[0].stop())["status"] == "idle"
    assert not is_running(held[0].command.pid)
    await asking[1].answer(held[1].card, "deny")
    assert "Free some disk space" in talking.of("notice")[-1]["text"]
    assert (talking.of("turn.ended"), list(workspace.iterdir())) == ([], [])

    filler.unlink()
    await asking[2].answer(held[2].card)
    assert [(await session.ended())["status"] for session in asking] == ["stopped", "completed", "completed"]
    assert [file.name for file in workspace.iterdir()] == [asking[2].id]
    assert [(await talking.ended())["status"] for _ in range(2)] == ["stopped", "completed"]
    assert "".join(talking.said()) == streamed(talking)
    assert talking.said()[-1] == "the queue went on"
    for session in (talking, *asking):
        assert await session.stored() == [
            each for each in api.events if each["session"] == session.id and "seq" in each
        ]


@pytest.mark.parametrize("room", [0, 40_000, 100_000])
@pytest.mark.release
async def test_a_start_on_a_full_disk_says_so(tmp_path, room):
    (data := tmp_path / "data").mkdir()
    program = on_small_disk(tmp_path, data, 1 << 20, f"head -c {(1 << 20) - room} /dev/zero > {data}/filler")
    env = {"HOME": str(tmp_path), "BRIDGE_HOME": str(data), "PATH": "/usr/bin:/bin"}
    result = await bridge(env, "run", "--host", "codex", "--cwd", tmp_path, "x" * 100_000, program=program)
    assert (result.code, "space" in result.err, "Traceback" in result.err) == (1, True, False), result.err


@contextlib.contextmanager
def locked(context):
    with contextlib.closing(sqlite3.connect(context.data.database, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


async def test_a_short_lock_holds_up_only_what_must_be_stored(api, context, session, agent):
    with locked(context):
        call, sending = agent.call("ls"), asyncio.create_task(session.send("next"))
        await asyncio.sleep(0.4)
        agent.link.emit(TextDelta(message="m", text="still streaming"))
        await until(lambda: streamed(session))
        assert (await session.state())["status"] == "running"
        assert (call.done(), sending.done()) == (False, False)
    assert ((await call).allowed, (await sending)["queued"]) == (True, True)


async def test_a_long_lock_refuses_calls_and_loses_nothing(api, context, session, agent, fake, monkeypatch):
    monkeypatch.setattr(log, "_LOCK_SECONDS", 0.1)
    await session.send("second")
    with locked(context):
        verdict = await agent.call("ls")
        assert (verdict.allowed, "Close the program that holds it" in verdict.reason) == (False, True)
        assert (await api.request("POST", f"sessions/{session.id}/messages", {"text": "third"}))[0] == 507
        agent.link.emit(Message(id="m", role="assistant", text="the answer"))
        agent.end()
        assert (len(agent.prompts), session.said()) == (1, [])
    await session.completed()
    assert session.said() == ["the answer"]
    assert [prompt.text for prompt in (await fake.prompted(2)).prompts] == ["begin", "second"]
    assert api.hub._log.rebuild(session.id) == api.hub.session(session.id)


async def test_a_hub_that_closes_while_locked_out_leaves_the_turn_to_the_next_start(context, workspace, fake):
    with contextlib.ExitStack() as lock:
        async with hub_api(context) as api:
            session = await api.session("fake", workspace)
            await session.send("begin")
            (await fake.prompted()).link.emit(TextDelta(message="m", text="so far"))
            await until(context.data.drafts(session.id).exists)
            lock.enter_context(locked(context))
    async with hub_api(context) as api:
        session = SessionApi(api, session.id)
        assert ((await session.ended())["problem"], session.said()) == ("hub_failed", ["so far"])


async def test_a_damaged_page_is_explained_and_the_rest_is_served(context, workspace, fake):
    async with hub_api(context) as api:
        damaged, whole = await api.session("fake", workspace), await api.session("fake", workspace)
        await damaged.send("begin")
        agent = await fake.prompted()
        for number in range(20):
            agent.link.emit(Message(id=str(number), role="assistant", text=f"message {number:02} " * 200))
    content = bytearray(context.data.database.read_bytes())
    page = content.index(b"message 10 ") // 4096 * 4096
    content[page : page + 4096] = b"\xff" * 4096
    context.data.database.write_bytes(content)
    async with hub_api(context) as api:
        status, answer = await api.request("GET", f"sessions/{damaged.id}/events")
        assert (status, ".recover" in answer["error"]["message"]) == (507, True)
        assert len(await SessionApi(api, whole.id).stored()) == 1
    assert context.data.database.read_bytes() == content


async def test_a_damaged_event_is_named(api, context, session):
    with contextlib.closing(sqlite3.connect(context.data.database, isolation_level=None)) as other:
        other.execute("UPDATE events SET body = substr(body, 1, 20)")
    with pytest.raises(StorageError, match="Event 1 of the event log is damaged"):
        api.hub._log.rebuild(session.id)
