"""Each turn ends exactly once, which the `start` fixture checks after every test, and the session stays usable."""

import os

import pytest

from tests.support.processes import is_running, running_in
from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = pytest.mark.one_host


async def test_stop_during_a_stream_keeps_the_text_so_far(start):
    session = await start("ask")
    await session.send([{"stream": 100_000, "gap_ms": 10}])
    await until(lambda: session.of("text.delta"))
    assert (await session.stop())["status"] == "idle"
    assert (await session.ended())["status"] == "stopped"
    assert session.said()[0].startswith(session.of("text.delta")[0]["text"])
    await session.turn([{"say": "again"}])
    assert session.said()[-1] == "again"


async def test_stop_ends_commands_in_the_background_and_the_foreground(start, workspace):
    session = await start("full")
    background = "setsid sh -c 'echo $$ > background; exec sleep 300' >/dev/null 2>&1 & sleep 0.5"
    await session.send([{"shell": background}, {"shell": "sh -c 'echo $$ > foreground; exec sleep 300'"}])
    await until(lambda: (workspace / "foreground").exists() and (workspace / "foreground").read_text())
    pids = [int((workspace / name).read_text()) for name in ("background", "foreground")]
    assert all(map(is_running, pids))
    await session.stop()
    assert (await session.ended())["status"] == "stopped"
    assert not any(map(is_running, pids))
    assert len(session.of("tool.started")) == len(session.of("tool.finished"))


async def test_stop_withdraws_the_card_and_a_late_answer_runs_nothing(start, workspace):
    session = await start("ask")
    write = [{"write": str(workspace / "late"), "text": "x\n"}]
    await session.send([{"subagent": write}])
    card = await session.card()
    await session.stop()
    assert (await session.ended())["status"] == "stopped"
    assert [(each["outcome"], each["by"]) for each in session.of("card.closed")] == [("withdrawn", "stop")]
    assert (await session.api.request("POST", f"cards/{card['id']}", {"answer": "allow"}))[0] == 409
    await session.turn([{"say": "idle"}])
    assert not (workspace / "late").exists()

    await session.send(write)
    await session.answer(await session.card())
    await session.completed()
    assert (workspace / "late").exists()


async def test_stop_while_the_host_starts(start, machine):
    session = await start("ask")
    await session.send([{"stream": 100_000, "gap_ms": 10}])
    await session.stop()
    assert (await session.ended())["status"] == "stopped"
    await session.turn([{"say": "after"}])
    assert session.said()[-1] == "after"


async def test_a_model_error_fails_the_turn_and_not_the_session(start):
    session = await start("ask")
    await session.send([{"http": 400}])
    ended = await session.ended()
    assert (ended["status"], ended["problem"]) == ("failed", "model_error")
    assert "scripted" in ended["error"]
    assert (await session.state())["status"] == "failed"
    await session.turn([{"say": "recovered"}])
    assert session.said() == ["recovered"]
    assert (await session.state())["status"] == "idle"


async def test_a_rate_limit_says_what_to_do(start):
    session = await start("ask")
    await session.send([{"http": 429}])
    [told, *_] = await until(lambda: [e for e in session.of("notice", "turn.ended") if e["problem"] == "rate_limited"])
    assert "stop the turn" in told["text"] if told["type"] == "notice" else told["paused"]
    await session.stop()


async def test_a_refused_key_says_how_to_log_in(start):
    session = await start("ask")
    await session.send([{"http": 401}])
    [told, *_] = await until(lambda: [e for e in session.of("notice", "turn.ended") if e["problem"] == "logged_out"])
    assert "Log in to" in (told.get("text") or told["error"])


async def test_messages_wait_for_their_own_turn(start):
    session = await start("ask")
    await session.send([{"shell": "touch x"}, {"say": "first"}])
    card = await session.card()
    assert (await session.send([{"say": "second"}]))["queued"]
    assert (await session.send([{"say": "third"}]))["queued"]
    await session.answer(card)
    for _ in range(3):
        await session.completed()
    assert session.said() == ["first", "second", "third"]


async def test_a_steering_message_joins_the_running_turn(start, machine):
    session = await start("ask")
    await session.send([{"shell": "touch x"}])
    card = await session.card()
    await session.send("and mind the gap", steer=True)
    await until(lambda: session.of("message.steered"))
    await session.answer(card)
    await session.completed()
    assert machine.model_saw("and mind the gap")
    assert len(session.of("turn.started")) == 1


async def test_a_conversation_resumes_in_a_new_hub_with_the_gate_in_force(host, tmp_path, workspace):
    async with machine_in(tmp_path, files_server=False, host=host) as machine:
        async with machine.hub() as api:
            session = await api.session(host, workspace, "full")
            await session.turn([{"shell": "touch before"}, {"say": "the word is heron"}])
            await session.set_mode("ask")
        async with machine.hub() as session.api:
            await session.send([{"shell": "touch after"}])
            await session.answer(await session.card(), "deny")
            await session.completed()
        assert "the word is heron" in machine.last_request()
    assert [path.name for path in workspace.iterdir()] == ["before"]


async def test_a_killed_host_fails_the_turn_and_the_next_message_resumes(host, tmp_path, workspace):
    async with machine_in(tmp_path, host=host) as machine, machine.hub() as api:
        session = await api.session(host, workspace, "ask")
        await session.turn([{"say": "the word is heron"}])
        await session.send([{"shell": "touch lost"}])
        await session.card()
        for process in running_in(machine.home):
            if process.ppid() == os.getpid():
                process.kill()
        assert (await session.ended())["problem"] == "host_failed"
        assert (await api.ok("GET", "cards"))["cards"] == []

        await session.send([{"shell": "touch kept"}])
        await session.answer(await session.card())
        await session.completed()
        assert "the word is heron" in machine.last_request()
    assert [path.name for path in workspace.iterdir()] == ["kept"]


async def test_two_sessions_run_at_once_each_in_its_own_mode(start, workspace):
    waiting, free = await start("ask"), await start("full")
    await waiting.send([{"shell": "touch waiting"}])
    card = await waiting.card()
    await free.turn([{"shell": "touch free"}])
    await waiting.answer(card, "deny")
    await waiting.completed()
    assert [path.name for path in workspace.iterdir()] == ["free"]
