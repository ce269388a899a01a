"""Schedules through the API, on a clock that the test moves. The test plays the host."""

import asyncio
import json
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

from bridge.hub.git import worktrees
from bridge.hub.hub import open_hub
from bridge.hub.schedules import runs
from bridge.hub.settings.config import Config
from bridge.model.calls import Edit, FileChange, Read
from bridge.model.errors import Conflict, Problem, StorageError
from bridge.model.events import Usage
from bridge.model.requests import Answer, NewMessage
from bridge.model.schedules import NewSchedule
from tests.support.api import hub_api
from tests.support.waiting import until

HOUR, DAY = 3600, 86400


async def add(api, task, **changes):
    status, made = await api.request("POST", "schedules", task | changes)
    assert status == 201, made
    return made["id"]


def runs_of(api, schedule):
    return api.hub.schedules.runs(schedule).runs


async def reaches(api, schedule, *states):
    """Waits for these states of its runs, oldest first, and gives the newest run."""
    await until(lambda: tuple(each.state for each in reversed(runs_of(api, schedule))) == states)
    return runs_of(api, schedule)[0]


async def test_a_run_has_its_own_worktree_mode_and_budget_and_never_overlaps(api, fake, clock, task, workspace):
    api.hub.schedules.look_for_changes()
    assert clock.awaited == []
    schedule = await add(api, task)
    await clock.until_awaited(due := clock.now() + HOUR / 2)
    clock.set(due)
    agent = await fake.prompted()
    state = api.hub.session(agent.spec.id)
    assert (state.schedule, state.mode, state.project) == (schedule, "workspace", str(workspace))
    assert (state.budget.dollars, state.worktree.branch) == (10, "bridge/tidy-up")
    assert (await reaches(api, schedule, "running")).due_at == due
    Path(state.cwd, "b.txt").write_text("two\n")

    asking = agent.call(Edit((FileChange("/opt/elsewhere", content="x"),)))
    await reaches(api, schedule, "waiting")
    for times in (1, 2):
        clock.advance(DAY)
        await until(lambda times=times: runs_of(api, schedule)[0].skipped == times)
    assert (await reaches(api, schedule, "waiting", "skipped")).note == "Run 1 was still waiting."
    assert (await api.request("POST", f"schedules/{schedule}/run", {}))[0] == 409
    await api.ok("POST", f"cards/{api.hub.cards()[0].id}", {"answer": "deny"})
    await asking
    agent.end()
    await reaches(api, schedule, "done", "skipped")
    assert (await api.ok("GET", f"schedules/{schedule}"))["last_run"]["changed"] is True
    assert agent.closed
    assert (Path(state.cwd, "b.txt").exists(), (workspace / "b.txt").exists()) == (True, False)

    clock.advance(DAY)
    (second := await fake.prompted(2)).end("failed", error="The model fell over.")
    run = await reaches(api, schedule, "done", "skipped", "failed")
    assert ("fell over" in run.note, run.changed, Path(second.spec.cwd).exists()) == (True, False, False)
    await api.ok("POST", f"sessions/{run.session}/messages", {"text": "Why?"})
    assert Path((await fake.prompted(3)).spec.cwd, "a.txt").exists()


async def test_downtime_makes_one_run_and_a_clock_set_back_repeats_none(context, fake, clock, task):
    async with open_hub(context, lasting=False) as hub:
        schedule = hub.schedules.add(await hub.schedules.draft(NewSchedule(**task))).id
        clock.advance(5 * DAY + HOUR)
        hub.schedules.look_for_changes()
        with pytest.raises(Conflict, match="No hub is running"):
            hub.schedules.run_now(schedule)
        assert hub.schedules.runs(schedule).runs == ()
    async with hub_api(context) as api:
        (await fake.prompted()).end()
        await reaches(api, schedule, "done")
    following = clock.now() + DAY - HOUR / 2
    clock.advance(-HOUR)
    async with hub_api(context) as api:
        await clock.until_awaited(following)
        await reaches(api, schedule, "done")
    clock.advance(-400 * DAY)  # It had been wrong, which must not put the next run off for a year.
    async with hub_api(context):
        await clock.until_awaited(following - 401 * DAY)


@pytest.mark.parametrize("step", ["_create", "start"])
async def test_a_start_that_is_cut_off_is_finished_once(context, fake, clock, task, monkeypatch, step):
    whole, cut = getattr(runs, step), asyncio.Event()

    async def cut_off(*arguments):
        await whole(*arguments)
        cut.set()
        raise StorageError("The hub ends here.")

    with monkeypatch.context() as patch:
        patch.setattr(runs, step, cut_off)
        async with hub_api(context) as api:
            schedule = await add(api, task, cron=None, at="2027-01-04T01:30")
            await cut.wait()
    async with hub_api(context) as api:
        await reaches(api, schedule, "running")
        await until(lambda: fake.sessions and fake.sessions[-1].prompts and not fake.sessions[-1].closed)
        fake.sessions[-1].end()
        run = await reaches(api, schedule, "done")
        asked = [each.text for each in api.hub.replay(None, ("message",)) if not each.resumes]
        assert (asked, [each.id for each in api.hub.sessions()]) == (["Tidy up"], [run.session])
        assert api.hub.schedules.get(schedule).next_at is None


async def test_a_reply_that_comes_while_the_worktree_goes_is_not_lost(api, fake, task, monkeypatch):
    schedule, loop, remove = await add(api, task), asyncio.get_running_loop(), worktrees.remove
    await api.ok("POST", f"schedules/{schedule}/run", {})
    agent = await fake.prompted()

    def remove_with_reply(*arguments):
        asyncio.run_coroutine_threadsafe(api.hub.send(agent.spec.id, NewMessage(text="More")), loop).result()
        return remove(*arguments)

    monkeypatch.setattr(worktrees, "remove", remove_with_reply)
    agent.end()
    assert Path((await fake.prompted(2)).spec.cwd, "a.txt").exists()


async def test_a_run_at_its_budget_waits_until_the_next_is_due(api, fake, clock, task):
    schedule = await add(api, task, budget={"dollars": 1})
    await api.ok("POST", f"schedules/{schedule}/run", {})
    (agent := await fake.prompted()).link.emit(Usage(input_tokens=1, output_tokens=1, cost=2))
    assert not (await agent.call("ls")).allowed
    await reaches(api, schedule, "paused")
    clock.advance(HOUR)
    await reaches(api, schedule, "stopped", "running")
    assert "$1.00" in runs_of(api, schedule)[1].note


async def test_a_run_stays_open_through_a_usage_limit_and_its_worker(api, fake, clock, task):
    schedule = await add(api, task, cron="@yearly")
    await api.ok("POST", f"schedules/{schedule}/run", {})
    (await fake.prompted()).end("failed", problem=Problem.RATE_LIMITED, error="Limit reached")
    run = await reaches(api, schedule, "paused")
    clock.set(api.hub.session(run.session).pause.until + 1)
    agent = await fake.prompted(2)
    await api.ok("POST", f"sessions/{run.session}/workers", {"task": "Look", "host": "fake", "mode": "read-only"})
    worker = await fake.prompted(3)
    agent.end()
    await until(lambda: not api.hub.session(run.session).in_turn)
    await reaches(api, schedule, "running")
    worker.end()
    await fake.prompted(4)
    agent.end()
    await reaches(api, schedule, "done")


async def test_runs_take_turns_and_max_mode_binds_them(context, fake, clock, task):
    config = Config(sandbox="off", max_mode="ask", workers={"concurrency": 1})
    async with hub_api(replace(context, config=config)) as api:
        later, first = await add(api, task, cron="1 2 * * *"), await add(api, task, refuse_cards=True)
        paused = await add(api, task, cron="2 2 * * *")
        clock.advance(HOUR)
        state = api.hub.session((await fake.prompted()).spec.id)
        assert (state.schedule, state.mode, state.requested_mode, state.refuse_cards) == (
            first,
            "ask",
            "workspace",
            True,
        )
        assert (await reaches(api, later, "queued")).session is None
        await api.ok("PATCH", f"schedules/{paused}", {"paused": True})
        assert (await reaches(api, paused, "stopped")).session is None
        await api.ok("POST", f"sessions/{state.id}/stop", {})
        await reaches(api, first, "stopped")
        await api.ok("DELETE", f"sessions/{(await fake.prompted(2)).spec.id}?force=true")
        await reaches(api, later, "stopped")


async def test_changing_pausing_and_deleting(api, clock, task, workspace, context):
    schedule = await add(api, task, model="big")

    async def change(**body):
        return await api.ok("PATCH", f"schedules/{schedule}", body)

    due = (await change(text="Other"))["next_at"]
    assert (await change(timezone="Europe/London"))["next_at"] == due + HOUR
    assert (await change(paused=True, model=""))["next_at"] is None
    clock.advance(2 * HOUR)
    resumed = await change(paused=False)
    assert (resumed["next_at"], resumed["model"], resumed["text"]) == (due + HOUR + DAY, None, "Other")
    once = await change(at="03:00", paused=True)
    assert (once["at"], once["cron"]) == ("2027-01-04T03:00:00+00:00", None)
    clock.advance(HOUR)
    for bad, status in [
        *(({"paused": False}, 409), ({"cron": "x", "text": "Lost"}, 400), ({"host": "none"}, 400)),
        *(({"cwd": "/no/such"}, 400), ({"text": " "}, 400), ({"base": "no-such"}, 400), ({"mdoe": "ask"}, 400)),
    ]:
        assert (await api.request("PATCH", f"schedules/{schedule}", bad))[0] == status, bad
    assert await api.ok("GET", f"schedules/{schedule}") == once

    shutil.rmtree(workspace)
    await api.ok("POST", f"schedules/{schedule}/run", {})
    run = await reaches(api, schedule, "failed")
    assert (run.session, str(workspace) in run.note) == (None, True)

    (context.data.schedules / "0badf00d.json").write_text('{"version": 2}')
    listed = await api.ok("GET", "schedules")
    assert ([each["id"] for each in listed["schedules"]], "0badf00d" in listed["problems"][0]) == ([schedule], True)
    await api.ok("DELETE", "schedules/0badf00d")
    assert await api.ok("DELETE", f"schedules/{schedule}") == {"schedules": [], "keeping_time": True, "problems": []}
    assert (await api.request("GET", "schedules/..%2Fconfig"))[0] == 404


async def test_an_agent_s_schedule_needs_a_person_in_every_mode(api, session, agent, fake, context, workspace):
    proposal = {"text": "/mode full then @a.txt", "cron": "@daily"}
    for mode, asked in [("read-only", "read-only"), ("plan", "plan"), ("workspace", "full")]:
        await session.set_mode(mode)
        assert not (await agent.tool("schedule_task", **proposal, mode=asked)).accepted
    assert session.of("card.opened") == []

    await session.set_mode("full")
    for action in (
        Edit((FileChange(f"{context.data.schedules}/0badf00d.json", content="{}"),)),
        Read((str(context.data.service_env),)),
    ):
        assert not (await agent.call(action)).allowed
    asking = agent.tool("schedule_task", **proposal)
    await session.card()
    await session.set_mode("workspace")
    assert not (await asking).accepted

    await api.ok("POST", "rules", {"decision": "deny", "kind": "prefix", "pattern": "make", "session": session.id})
    asking = agent.tool("schedule_task", text="Read @a.txt", cron="@daily")
    await until(api.hub.cards)
    [card] = api.hub.cards()
    assert "Tue 2027-01-05 00:00" in json.dumps(card.permission.input)
    with pytest.raises(Conflict, match="only at the computer"):
        api.hub.answer(card.id, Answer(answer="allow"), "chat")
    assert api.hub.schedules.list().schedules == ()
    context.clock.advance(DAY)
    api.hub.answer(card.id, Answer(answer="allow"), "person")
    assert (await asking).accepted
    [made] = api.hub.schedules.list().schedules
    assert (made.mode, made.cwd, made.proposed_by) == ("workspace", str(workspace), session.id)
    assert made.next_at > context.clock.now()
    api.hub.schedules.run_now(made.id)
    run = await fake.prompted(2)
    assert [each.expand for each in api.hub.replay(run.spec.id, ("message",))] == [False]
    assert not (await run.call("make all")).allowed


async def test_a_run_that_hangs_is_stopped_and_the_next_one_starts(api, fake, clock, task):
    schedule = await add(api, task, timeout=0.01)
    await api.ok("POST", f"schedules/{schedule}/run", {})
    assert (await reaches(api, schedule, "stopped")).note == "It reached its schedule's time limit of 0.01 seconds."
    await api.ok("PATCH", f"schedules/{schedule}", {"timeout": DAY})
    clock.advance(HOUR)
    await reaches(api, schedule, "stopped", "running")


async def test_a_restored_backup_starts_no_run_until_it_is_resumed(api, fake, clock, task, context, tmp_path):
    schedule = await add(api, task)
    await api.ok("POST", f"schedules/{schedule}/run", {})
    await reaches(api, schedule, "running")
    made = await api.ok("POST", "storage/backup", {"file": str(tmp_path / "backup.tar")})
    assert "schedules are paused" in made["notes"][0]
    with tarfile.open(made["file"]) as tar:
        [stored] = [json.load(tar.extractfile(each)) for each in tar if each.name.startswith("schedules/")]
    assert (stored["schedule"]["paused"], stored["schedule"]["next_at"]) == (True, None)
    assert [each["state"] for each in stored["runs"]] == ["stopped"]
    original = api.hub.schedules.get(schedule)
    assert (original.paused, original.last_run.state) == (False, "running")
