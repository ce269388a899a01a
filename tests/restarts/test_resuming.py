import asyncio
import tarfile
from dataclasses import replace

import pytest

from bridge.hub.settings.config import WorkerLimits
from bridge.hub.workers.worker_run import meter_of
from bridge.model import events
from bridge.model.errors import HostError, Problem
from bridge.model.requests import NewMessage, NewSession
from bridge.model.workers import NewWorker
from bridge.server.address import Address, announce, sole_server
from tests.support.api import TOKEN
from tests.support.cli import bridge
from tests.support.waiting import until


def ways(usual, *others):
    return pytest.mark.parametrize("how", [usual, *(pytest.param(each, marks=pytest.mark.release) for each in others)])


EVERY_WAY = ways("crash", "shutdown", "host")
HUB_WAYS = ways("crash", "shutdown")


def say(side, text="On it.", id="m"):
    side.link.emit(events.Message(id=f"{id}{len(side.prompts)}-{text}", role="assistant", text=text))


def listed(note):
    """The calls in a note, by the word that tells their heading."""
    found, heading = {}, None
    for line in note.splitlines():
        if line.startswith("These calls"):
            heading = next(word for word in ("unknown", "waiting", "succeeded") if word in line)
        elif line.startswith("- ") and heading:
            found.setdefault(heading, []).append(line.removeprefix("- Tool: "))
    return found


async def amid_calls(hubs, side):
    """One call is long over, one has just ended, one was refused, one runs and one waits."""
    await side.call("echo old", "old")
    side.link.emit(events.ToolFinished(call="old", ok=True, output=""))
    await side.call("echo just", "just")
    for call in ("refused", "running", "waiting"):
        passing = side.call(f"touch {call}", call)
        [card] = await until(hubs.api.hub.cards)
        if call != "waiting":
            await hubs.api.ok("POST", f"cards/{card.id}", {"answer": "deny" if call == "refused" else "allow"})
            await passing
    side.link.emit(events.ToolFinished(call="just", ok=True, output=""))


TOLD = {"unknown": ["touch running"], "waiting": ["touch waiting"], "succeeded": ["echo just"]}


@ways("shutdown", "crash", "host")
async def test_a_worker_is_told_what_was_cut_and_delivers_once(hubs, parent, worker, side_of, how):
    await amid_calls(hubs, side := await side_of(worker))
    await hubs.cut(how, side)
    side = await side_of(worker, 2)
    assert listed(side.prompts[-1].note) == TOLD
    assert side.prompts[-1].text.startswith("Carry on")
    assert (hubs.results(parent), hubs.state(parent).awaited, hubs.state(worker).cut) == ([], (worker.id,), None)
    again = side.call("touch waiting", "again")
    [card] = await until(hubs.api.hub.cards)
    await worker.answer({"id": card.id})
    assert (await again).allowed
    side.link.emit(events.ToolFinished(call="again", ok=True, output=""))

    await hubs.cut(how, side)
    side = await side_of(worker, 3)
    assert listed(side.prompts[-1].note) == {"succeeded": ["touch waiting"]}
    say(side, "Finished.")
    side.end()
    result = await hubs.result(worker)
    assert (result.status, result.summary, len(hubs.results(parent))) == ("done", "Finished.", 1)
    assert "ended: done" in (await side_of(parent)).prompts[0].text


@ways("host", "crash", "shutdown")
async def test_the_third_cut_is_reported_and_continue_begins_a_new_run(hubs, parent, worker, side_of, how):
    for count in (1, 2, 3):
        await hubs.cut(how, await side_of(worker, count))
    result = await hubs.result(worker)
    assert (result.status, "cut off 3 times" in result.cause) == ("failed", True)
    assert [prompt.text for prompt in hubs.prompts(worker)] == ["the task"] * 3  # The model never answered it.
    assert "cut off 3 times" in (await side_of(parent)).prompts[0].text
    await hubs.api.ok("POST", f"sessions/{worker.id}/continue")
    await hubs.cut(how, await side_of(worker, 4))
    (await side_of(worker, 5)).end()
    assert (await hubs.result(worker)).status == "done"


@EVERY_WAY
async def test_a_persons_session_waits_for_continue(hubs, parent, side_of, how):
    await parent.send("first")
    await amid_calls(hubs, side := await side_of(parent))
    if how != "host":
        await parent.send("second")
    await hubs.cut(how, side)
    await until(lambda: not hubs.state(parent).in_turn)
    cut = (await parent.state())["cut"]
    assert (cut["by"], cut["resumes"], len(hubs.prompts(parent))) == (how, False, 1)
    assert {each["call"]: each["state"] for each in cut["calls"]} == {
        "just": "finished",
        "running": "unknown",
        "waiting": "waiting",
    }
    clicks = await asyncio.gather(*(hubs.api.request("POST", f"sessions/{parent.id}/continue") for _ in range(2)))
    assert sorted(status for status, _ in clicks) == [202, 409]
    side = await side_of(parent, 2)
    assert (listed(side.prompts[-1].note), hubs.state(parent).cut) == (TOLD, None)
    if how != "host":
        say(side)
        side.end()
        last = (await side_of(parent, 3)).prompts[-1]
        assert (last.text, listed(last.note or "")) == ("second", {})


@HUB_WAYS
async def test_nested_and_queued_workers_go_on_and_waiting_costs_no_resume(hubs, parent, side_of, how):
    await hubs.end()
    hubs.context = replace(
        hubs.context, config=hubs.context.config.model_copy(update={"workers": WorkerLimits(concurrency=1)})
    )
    await hubs.start()
    lead, queued = [hubs.follow(await parent.dispatch(task, worktree=False)) for task in ("lead", "later")]
    side = await side_of(lead)
    nested = hubs.follow(await lead.dispatch("nested", worktree=False))
    await side_of(nested)
    side.end()
    await until(lambda: not hubs.state(lead).in_turn)
    await hubs.cut(how)
    side = await side_of(nested, 2)
    assert (hubs.state(queued).worker.state, hubs.prompts(queued)) == ("queued", [])
    side.end()
    side = await side_of(lead, 2)
    assert "ended: done" in side.prompts[-1].text
    side.end()
    (await side_of(queued)).end()
    assert [(await hubs.result(each)).status for each in (nested, lead, queued)] == ["done"] * 3
    assert [each.session for each in hubs.api.hub.replay(None, ("cut",))] == [nested.id]


@pytest.mark.parametrize(("tool", "wakes"), [("mcp__bridge__worker_wait", True), ("Bash", False)])
async def test_a_result_wakes_a_cut_session_only_if_it_waited_for_that(hubs, parent, worker, side_of, tool, wakes):
    await parent.send("go")
    (await side_of(parent)).link.emit(events.ToolStarted(call="c", tool=tool))
    await side_of(worker)
    await hubs.cut("crash")
    (await side_of(worker, 2)).end()
    await hubs.result(worker)
    assert [each.quiet for each in hubs.results(parent)] == [not wakes]
    if not wakes:
        await hubs.api.ok("POST", f"sessions/{parent.id}/continue")
    prompt = (await side_of(parent, 2)).prompts[-1]
    assert f"{prompt.note}{prompt.text}".count("ended: done") == 1


async def test_a_stop_that_a_crash_overtakes_still_holds(hubs, parent, worker, side_of):
    side = await side_of(worker)
    interrupted, may_end = asyncio.Event(), asyncio.Event()

    async def interrupt():
        interrupted.set()
        await may_end.wait()
        side.end("stopped")

    side.interrupt = interrupt
    stopping = asyncio.create_task(parent.stop())
    await interrupted.wait()
    await hubs.end("crash", may_end.set)
    await asyncio.gather(stopping, return_exceptions=True)
    await hubs.start()
    result = await hubs.result(worker)
    assert (result.status, result.cause, len(hubs.prompts(worker))) == ("stopped", "Its parent was stopped.", 1)
    assert [each.quiet for each in hubs.results(parent)] == [True]


@HUB_WAYS
async def test_a_resumed_run_keeps_its_bounds_its_report_and_what_it_spent(hubs, parent, side_of, how):
    reporter, spender = [hubs.follow(await parent.dispatch("x", worktree=False, unattended=True)) for _ in range(2)]
    assert (await (await side_of(reporter)).tool("report", status="blocked", summary="No key.")).accepted
    most = hubs.context.config.workers.dollars
    (await side_of(spender)).link.emit(events.Usage(cost=most * 0.6))
    await hubs.cut(how)
    side = await side_of(reporter, 2)
    assert not (await side.call("touch x")).allowed
    side.end()
    assert (await hubs.result(reporter)).status == "blocked"
    assert hubs.results(parent)[0].unattended
    (await side_of(spender, 2)).link.emit(events.Usage(cost=most * 0.6))
    assert "workers.dollars" in (await hubs.result(spender)).cause


async def test_minutes_carry_over_without_the_downtime(hubs, worker, side_of, monkeypatch):
    await side_of(worker)
    await hubs.cut("crash")
    await side_of(worker, 2)
    log, shift, stored = hubs.api.hub.drive(worker.id).journal.log, 0, []
    for event in log.replay(worker.id):
        stored.append(event.model_copy(update={"time": (shift := shift + (9000 if event.type == "cut" else 0))}))
        shift += 100 if event.type == "turn.started" else 0
        if event.type == "turn.started":
            stored.append(events.Notice(text="at work", time=shift, seq=event.seq))
    monkeypatch.setattr(log, "replay", lambda session: iter(stored))
    assert meter_of(log, hubs.state(worker)).seconds == 200
    monkeypatch.undo()


async def test_a_review_that_is_continued_still_cannot_write(hubs, workspace, side_of):
    session = hubs.follow(await hubs.api.session("fake", workspace, "full"))
    hubs.api.hub.drive(session.id).receive(events.Message(id="r", role="user", text="/review", review=True))
    say(await side_of(session))
    await hubs.cut("crash")
    await hubs.api.ok("POST", f"sessions/{session.id}/continue")
    assert not (await (await side_of(session, 2)).call("touch x")).allowed


async def test_a_conversation_that_its_host_lost_goes_on_from_a_transcript(hubs, worker, side_of, fake):
    side, opens = await side_of(worker), fake.open
    side.link.remember("lost")
    say(side, "Half done.")

    async def open(spec, link):
        if spec.conversation:
            raise HostError(Problem.CANNOT_RESUME, "No such conversation.")
        return await opens(spec, link)

    fake.open = open
    await hubs.cut("crash")
    side = await side_of(worker, 2)
    assert ("User: the task" in side.prompts[0].note, "Half done." in side.prompts[0].note) == (True, True)
    side.end()
    assert (await hubs.result(worker)).status == "done"


@HUB_WAYS
async def test_a_command_with_no_hub_leaves_cut_work_to_the_next_one(hubs, worker, side_of, how):
    await side_of(worker)
    await hubs.end(how)
    async with hubs.one_command() as hub:
        assert (hub.session(worker.id).worker.state, hub.session(worker.id).in_turn) == ("running", False)
    await hubs.start()
    (await side_of(worker, 2)).end()
    assert (await hubs.result(worker)).status == "done"


@HUB_WAYS
async def test_the_work_of_a_single_command_does_not_resume(hubs, workspace, side_of, how):
    await hubs.end()
    hub = await hubs._stack.enter_async_context(hubs.one_command())
    top = await hub.start_session(NewSession(host="fake", cwd=str(workspace)))
    worker = await hub.dispatch(top.id, NewWorker(task="x", worktree=False))
    await side_of(worker)
    await hubs.cut(how)
    status = "failed" if how == "crash" else "stopped"
    assert ((await hubs.result(worker)).status, len(hubs.prompts(worker))) == (status, 1)
    assert [each.quiet for each in hubs.results(top)] == [True]


@EVERY_WAY
@pytest.mark.parametrize(("lineage", "resumes"), [({"schedule": "s1"}, True), ({"channel": "telegram"}, False)])
async def test_a_scheduled_run_resumes_and_a_chats_work_does_not(hubs, workspace, side_of, how, lineage, resumes):
    hub = hubs.api.hub
    created = events.SessionCreated(session="top", host="fake", cwd=str(workspace), mode="read-only", **lineage)
    top = hubs.follow(hub._registry.add(created).state)
    await top.send("the job")
    worker = hubs.follow(await top.dispatch("part"))
    await hubs.cut(how, await side_of(top), await side_of(worker))
    if not resumes:
        assert (await hubs.result(worker)).status in ("stopped", "failed")
        assert [prompt.text for prompt in hubs.prompts(top) + hubs.prompts(worker)].count("the job") == 1
        assert not any(each.cut.resumes for each in hubs.api.hub.replay(None, ("cut",)))
        return
    await side_of(worker, 2)
    (await side_of(top, 2)).end()
    await top.send("a person's question")
    await hubs.cut(how, await side_of(top, 3))
    assert not (await until(lambda: hubs.state(top).cut)).resumes


@pytest.mark.release
async def test_a_restored_backup_resumes_nothing(hubs, parent, worker, side_of, tmp_path):
    await side_of(worker)
    await hubs.api.ok("POST", "storage/backup", {"file": str(tmp_path / "copy.tar.gz")})
    await hubs.end()
    with tarfile.open(tmp_path / "copy.tar.gz") as archive:
        [stored] = [each for each in archive if each.name.endswith("bridge.db")]
        hubs.context.data.database.write_bytes(archive.extractfile(stored).read())
    await hubs.start()
    assert ((await hubs.result(worker)).status, len(hubs.prompts(worker))) == ("failed", 1)


@pytest.mark.release
async def test_the_command_line_shows_and_continues_a_cut_session(hubs, parent, side_of):
    await parent.send("first")
    await side_of(parent)
    await hubs.cut("shutdown")
    data = hubs.context.data
    env = {**hubs.context.env, "BRIDGE_HOME": str(data.root)}
    with sole_server(data):
        announce(data, Address(hubs.api.url, TOKEN))
        assert "cut off" in (await bridge(env, "ls")).out
        assert (await bridge(env, "continue", parent.id)).out == "It goes on.\n"
        assert (await side_of(parent, 2)).prompts[-1].text == "first"
        again = await bridge(env, "continue", parent.id)
    assert (again.code, "no cut turn" in again.err) == (1, True)


@pytest.mark.release
async def test_a_fork_is_told_of_an_unknown_outcome_and_archiving_ends_the_offer(hubs, parent, side_of):
    await parent.send("first")
    await amid_calls(hubs, await side_of(parent))
    await hubs.cut("crash")
    fork = hubs.follow((await hubs.api.ok("POST", f"sessions/{parent.id}/fork", {"worktree": False}))["id"])
    assert hubs.state(fork).cut is None
    await fork.send("go on")
    assert "is unknown: Tool: touch running)" in (await side_of(fork)).prompts[0].note
    assert (await hubs.api.ok("PATCH", f"sessions/{parent.id}", {"archived": True}))["cut"] is None


@HUB_WAYS
async def test_a_command_that_goes_on_with_the_parent_takes_its_workers_up(hubs, parent, worker, side_of, how):
    await side_of(worker)
    await hubs.end(how)
    hub = await hubs._stack.enter_async_context(hubs.one_command())
    await hub.send(parent.id, NewMessage(text="how is it going?"))
    (await side_of(worker, 2)).end()
    await until(lambda: not hub.session(parent.id).awaited)
    assert hub.session(worker.id).worker.result.status == "done"
