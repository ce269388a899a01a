"""Moving to a fallback host, and workers at a limit."""

import pytest

from bridge.hub.context import Context
from bridge.hub.workers.worker_run import WorkerRun
from bridge.model.errors import InvalidInput
from bridge.model.events import Usage
from tests.support.api import SessionApi
from tests.support.repository import make_repository
from tests.support.waiting import until

RESEARCH = {"class": "research"}
listed = pytest.mark.parametrize("config", [{"fallback_hosts": ["third", "fake", "second"]}])


async def moved_from(session):
    [update] = await until(lambda: [each for each in session.of("session.updated") if each["moved_to"]])
    return SessionApi(session.api, update["moved_to"])


@listed
async def test_a_session_goes_down_the_list_and_back_to_the_first_host_that_resets(
    session, agent, side_of, refuse, pause_of, clock
):
    await session.set_mode("plan")
    await session.send("queued")
    refuse(agent, 9000)
    hosts = []
    for _ in range(2):
        before, session = session, await moved_from(session)
        side, state = await side_of(session), await session.state()
        assert (side.prompts[0].text, state["mode"], len(state["queue"])) == ("begin", "plan", 1)
        assert [(await before.state())[name] for name in ("pause", "queue")] == [None, []]
        hosts.append(state["host"])
        refuse(side, 400_000)
    await pause_of(session)
    await clock.until_awaited(clock.now() + 9002)
    clock.advance(9002)
    session = await moved_from(session)
    assert [*hosts, (await session.state())["host"]] == ["second", "third", "fake"]
    (await side_of(session)).end()
    assert (await side_of(session, 2)).prompts[1].text == "queued"


@listed
async def test_a_host_that_is_not_ready_is_passed_over(session, agent, refuse, tmp_path):
    (tmp_path / "bin" / "second").unlink()
    refuse(agent)
    assert (await (await moved_from(session)).state())["host"] == "third"
    assert "could not move to Second" in session.of("notice")[-1]["text"]


@listed
async def test_a_parent_that_moves_still_gets_its_workers_result(session, agent, side_of, refuse):
    worker = await session.dispatch("look", host="third", **RESEARCH)
    side = await side_of(worker)
    refuse(agent)
    moved = await moved_from(session)
    assert (await moved.state())["awaited"] == [worker.id]
    side.end()
    assert [each["from_worker"] for each in await until(moved.results)] == [worker.id]


@listed
@pytest.mark.parametrize("changes", [True, False])
async def test_a_worker_goes_on_at_the_next_host_and_reports_once(api, workspace, side_of, refuse, changes):
    make_repository(workspace)
    session = await api.session("third", workspace, "workspace")
    await session.send("begin")
    agent, first = await side_of(session), await session.dispatch("fix it", host="fake", scope=["*.txt"])
    side, waiting = await side_of(first), agent.tool("worker_wait", id=first.id)
    if changes:
        (side.spec.cwd / "b.txt").write_text("two\n")
    side.link.emit(Usage(cost=2))
    refuse(side)
    moved = await moved_from(first)
    heir, state = await side_of(moved), await moved.state()
    assert WorkerRun.of(api.hub.drive(moved.id)).meter.at_start.cost == -2  # as a restart would read it back
    assert (state["host"], state["worker"]["scope"], heir.spec.cwd) == ("second", ["*.txt"], side.spec.cwd)
    assert (heir.prompts[0].text, "You are a worker" in heir.spec.instructions) == ("fix it", True)
    assert ((await session.state())["awaited"], session.results()) == ([moved.id], [])
    heir.end()
    assert f"Worker {moved.id} (general, on second) ended: done" in (await waiting).text
    assert (await moved.result())["files_changed"] == ["b.txt"] * changes
    assert [each["from_worker"] for each in session.results()] == [moved.id]
    if changes:
        await api.ok("POST", f"sessions/{moved.id}/merge", {})
        assert (workspace / "b.txt").exists()
    assert (await first.state())["worktree"]["state"] != "open"

    assert (await agent.tool("worker_send", id=first.id, text="More")).accepted
    assert ((await side_of(moved, 2)).spec.cwd / "a.txt").exists()


async def test_a_first_message_takes_the_place_of_the_cut_turn(api, session, agent, side_of, refuse, pause_of):
    refuse(agent)
    await pause_of(session)
    moved = SessionApi(
        api, (await api.ok("POST", f"sessions/{session.id}/move", {"host": "second", "text": "x"}))["id"]
    )
    [prompt] = (await side_of(moved)).prompts
    assert (prompt.text, "begin" in prompt.note, (await moved.state())["queue"]) == ("x", True, [])


@pytest.mark.parametrize("config", [{"workers": {"concurrency": 1}}])
async def test_a_paused_worker_gives_up_its_place_and_reports_once(session, side_of, refuse, pause_of, clock):
    first = await session.dispatch("one", wake=False, **RESEARCH)
    refuse(await side_of(first))
    pause = await pause_of(first)
    routed = await session.dispatch("two", wake=False, **RESEARCH)
    side = await side_of(routed)
    assert ((await routed.state())["host"], session.results()) == ("second", [])
    named = await session.dispatch("three", host="fake", wake=False, **RESEARCH)
    await pause_of(named)
    await named.stop()
    assert (await named.result())["status"] == "stopped"

    clock.set(pause["until"])
    await first.first("resumed")
    assert not (await first.state())["in_turn"]  # The one place is taken.
    side.end()
    (await side_of(first, 2)).end()
    assert (await first.result())["status"] == "done"
    assert [each["from_worker"] for each in session.results()] == [named.id, routed.id, first.id]


@pytest.mark.parametrize(
    ("config", "more", "host"),
    [
        ({"fallback_hosts": ["third"]}, {}, "third"),
        ({"fallback_hosts": ["fake"]}, {}, "fake"),
        ({}, {"model": "m"}, "fake"),
    ],
)
async def test_routing_keeps_to_the_list_and_to_a_named_model(session, agent, refuse, api, more, host):
    other = await api.session("fake", (await session.state())["cwd"])
    refuse(agent)
    assert (await (await other.dispatch("look", **RESEARCH, **more)).state())["host"] == host


def test_a_mistyped_fallback_host_is_refused_at_the_start(tmp_path):
    (tmp_path / "config.toml").write_text('fallback_hosts = ["Codex", "claud"]')
    with pytest.raises(InvalidInput, match=r"`fallback_hosts` takes claude, .* not 'claud'"):
        Context.of({"BRIDGE_HOME": str(tmp_path)})
