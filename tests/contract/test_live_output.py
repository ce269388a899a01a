"""A command's output reaches a client while the command runs."""

import json

import pytest

from tests.support.real import machine_in
from tests.support.waiting import until

KEY = "sk_9fQ2xLm47ZbTw81RcVd0"


def live(session, call=None):
    return "".join(each["text"] for each in session.of("tool.output") if call in (None, each["call"]))


@pytest.mark.one_host
async def test_output_streams_masked_while_the_command_runs(start, workspace):
    (workspace / ".env").write_text(f"API_KEY={KEY}\n")
    (workspace / "work.sh").write_text(
        f"printf 'first {KEY[:9]}'; sleep 0.2; echo '{KEY[9:]} é'; echo second >&2\n"
        "until [ -e seen ]; do sleep 0.05; done; echo last\n"
    )
    session = await start("workspace")
    await session.send([{"shell": "sh work.sh"}])
    await until(lambda: "second" in live(session))
    assert not session.of("tool.finished")
    (workspace / "seen").touch()
    await session.completed()

    [started], [finished] = session.of("tool.started"), session.of("tool.finished")
    assert live(session, started["call"]).strip() == finished["output"].strip()
    assert live(session).startswith("first [hidden key: API_KEY #")
    last_piece, result = session.of("tool.output", "tool.finished")[-2:]
    assert (last_piece["ended"], result) == (True, finished)
    assert KEY[:9] not in json.dumps(session.of("tool.output"))
    assert "tool.output" not in {each["type"] for each in await session.stored()}

    await session.send([{"shell": "cat .env; sleep 300"}])
    await until(lambda: "API_KEY=[hidden" in live(session))
    await session.stop()
    await session.ended()
    assert session.of("tool.finished")[-1]["output"].count("API_KEY=[hidden key") == 1


@pytest.mark.release
@pytest.mark.parametrize("sandbox", ["auto", "off"])
async def test_a_subagent_s_read_streams_until_it_is_stopped(host, tmp_path, workspace, sandbox):
    (workspace / "log").write_text("a line\n")
    config = 'sandbox = "off"' if sandbox == "off" else ""
    async with machine_in(tmp_path, config=config, files_server=False, host=host) as machine, machine.hub() as api:
        session = await api.session(host, workspace, "ask")
        await session.send([{"subagent": [{"shell": "tail -f log"}]}])
        piece = await session.first("tool.output")
        assert (piece["text"], piece["agent"]) == ("a line\n", session.of("tool.started")[0]["call"])
        await session.stop()
        await until(lambda: session.of("tool.output")[-1]["ended"])


@pytest.mark.release
async def test_a_command_that_outlasts_its_call_streams_on(tmp_path, workspace):
    command = {"command": "until [ -e seen ]; do sleep 0.05; done; echo later; sleep 300", "run_in_background": True}
    async with machine_in(tmp_path, files_server=False) as machine, machine.hub() as api:
        session = await api.session("claude", workspace, "workspace")
        await session.turn([{"tool": "Bash", "input": command}])
        (workspace / "seen").touch()
        await until(lambda: live(session, session.of("tool.finished")[0]["call"]) == "later\n")
        await session.stop(all=True)
        await until(lambda: session.of("tool.output")[-1]["ended"])
