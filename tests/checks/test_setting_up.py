import asyncio
from pathlib import Path

import pytest

from tests.support.waiting import until


async def test_setup_runs_once_confined_and_its_output_is_no_work(api, workspace, project, side_of):
    await project(f'setup = ["mkdir out; echo x >> out/built", "touch {workspace}/out.txt; echo ready"]')
    session = await api.session("fake", workspace, "ask", worktree=True)
    for turn in (1, 2):
        await session.send("go")
        (await side_of(session, turn)).end()
        await session.completed()
    state = await session.state()
    assert (state["setup"]["state"], Path(state["cwd"], "out/built").read_text()) == ("passed", "x\n")
    assert "ready" in session.of("tool.finished")[0]["output"]
    assert ((workspace / "out.txt").exists(), session.of("card.opened")) == (False, [])
    assert (await api.ok("GET", f"sessions/{session.id}/unmerged"))["files"] == 0


async def test_the_agent_hears_of_a_setup_that_ran_out_of_time(api, workspace, project, side_of):
    await project('setup = "sleep 600"\nminutes = 0.002')
    session = await api.session("fake", workspace, "workspace", worktree=True)
    await session.send("go")
    assert "time limit of 0.12 s" in (await side_of(session)).prompts[0].note


async def test_stop_ends_setup_and_the_turn_that_waits(api, workspace, project, fake):
    await project('setup = "echo begun; sleep 600"')
    session = await api.session("fake", workspace, "workspace", worktree=True)
    await session.send("go")
    await session.first("tool.output")
    state = await session.stop()
    assert (state["setup"]["state"], (await session.ended())["status"], fake.sessions) == ("stopped", "stopped", [])


@pytest.mark.parametrize(("text", "said"), [("\ufeffchekc = 'x'\r\n", "chekc"), ("check = ", "line 1")])
async def test_a_mistake_in_the_file_is_named(api, workspace, project, text, said):
    await project(text)
    session = await api.session("fake", workspace, "workspace", worktree=True)
    assert said in (await until(lambda: session.of("notice")))[0]["text"]
    assert said in (await api.ok("GET", f"sessions/{session.id}/check"))["obstacle"]


async def test_what_the_person_adds_between_two_runs_is_not_taken_for_output(api, workspace, project, write):
    await project('setup = "mkdir -p node_modules; touch node_modules/made"')
    session = await api.session("fake", workspace, "workspace", worktree=True)
    await until(lambda: len(session.of("setup.changed")) == 2)
    write((await session.state())["cwd"], {"out/notes.txt": "mine"})
    await asyncio.sleep(0.02)  # The times of files are that coarse.
    await api.ok("POST", f"sessions/{session.id}/setup")
    await until(lambda: len(session.of("setup.changed")) == 4)
    assert (await api.ok("GET", f"sessions/{session.id}/unmerged"))["files"] == 1
