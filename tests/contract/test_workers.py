"""Each host as a parent, with the next as its worker."""

from pathlib import Path

import pytest

from bridge.scripted import script
from tests.support.hosts import HOST_NAMES
from tests.support.repository import make_repository
from tests.support.waiting import until

pytestmark = pytest.mark.one_host


@pytest.fixture
def other(host):
    return HOST_NAMES[(HOST_NAMES.index(host) + 1) % len(HOST_NAMES)]


def tool(name, **arguments):
    return {"mcp": ["bridge", name, arguments]}


def dispatch(steps, task_class="code", **options):
    return tool("dispatch", task=script.prompt(steps), title="An errand", **{"class": task_class}, **options)


@pytest.mark.one_host("claude")
@pytest.mark.release
async def test_a_worker_changes_a_copy_and_its_result_wakes_the_parent(start, machine, workspace, other):
    make_repository(workspace)
    (workspace / "draft.txt").write_text("not committed\n")
    parent = await start("workspace")
    report = tool("report", status="done", summary="Copied the draft.", follow_ups=["Proofread it."])
    await parent.turn([dispatch([{"shell": "cp draft.txt b.txt"}, report], host=other), {"say": "Sent off."}])
    worker = await parent.worker()
    result = await worker.result()
    assert (result["status"], result["summary"], result["files_changed"]) == ("done", "Copied the draft.", ["b.txt"])
    await parent.completed()
    assert machine.model_saw("You are a worker.")
    assert machine.model_saw("<untrusted>\nSummary: Copied the draft.")
    assert (len(parent.results()), (workspace / "b.txt").exists()) == (1, False)
    await parent.api.ok("POST", f"sessions/{worker.id}/merge")
    assert (workspace / "b.txt").read_text() == "not committed\n"
    assert not Path((await worker.state())["cwd"]).exists()


@pytest.mark.one_host("codex")
async def test_a_worker_of_a_planning_parent_cannot_write(start, workspace, other):
    writes = [{"write": str(workspace / "b.txt"), "text": "x\n"}, {"shell": "touch c.txt"}]
    for mode, landed in (("plan", []), ("workspace", ["b.txt", "c.txt"])):
        parent = await start(mode)
        await parent.turn([dispatch(writes, host=other, mode="full", worktree=False), tool("worker_wait")])
        dispatched, waited = (event["output"] for event in parent.of("tool.finished")[-2:])
        assert ("after the plan is approved" in dispatched, "ended: done" in waited) == (mode == "plan", True)
        assert sorted(path.name for path in workspace.iterdir()) == landed
        assert (await (await parent.worker()).result())["files_changed"] == landed
        assert ((await parent.state())["queue"], len(parent.of("turn.started"))) == ([], 1)


@pytest.mark.one_host("codex")
@pytest.mark.release
async def test_lowering_the_parent_reaches_a_running_worker(start, workspace, host):
    parent = await start("workspace")
    steps = [{"shell": "touch before"}, tool("ask_user", question="Go on?"), {"shell": "touch after"}]
    worker = await parent.dispatch(steps, host=host, worktree=False, wake=False)
    card = await worker.card()
    assert card in (await parent.api.ok("GET", "cards"))["cards"]
    await parent.set_mode("read-only")
    await worker.answer(card, answers=["yes"])
    await worker.result()
    assert [path.name for path in workspace.iterdir()] == ["before"]


@pytest.mark.one_host("claude")
@pytest.mark.release
async def test_a_review_sees_the_authors_files_from_another_host(start, workspace, host):
    make_repository(workspace)
    parent = await start("workspace")
    author = await parent.dispatch([{"shell": "cat a.txt"}, {"shell": "echo two > a.txt"}], wake=False)
    await author.result()
    review = await parent.dispatch([{"shell": "git diff"}], about=author.id, wake=False, **{"class": "review"})
    await review.result()
    state = await review.state()
    assert (state["host"] != host, state["mode"]) == (True, "read-only")
    assert "+two" in review.of("tool.finished")[-1]["output"]


async def test_explore_runs_on_a_fast_model_where_the_host_has_one(start, host):
    parent = await start("read-only")
    worker = await parent.dispatch([{"say": "Found."}], wake=False, **{"class": "explore"})
    assert (await worker.result())["summary"] == "Found."
    offered = [model["id"] for model in (await parent.api.ok("GET", f"hosts/{host}/models"))["models"]]
    model = (await worker.state())["model"]
    assert model in offered if host == "claude" else model in ("", *offered)


async def test_spending_is_known_before_a_turn_ends(start):
    session = await start("read-only")
    await session.send([{"shell": "ls"}, tool("ask_user", question="Go on?")])
    await session.card()
    assert await until(lambda: sum(event["output_tokens"] for event in session.of("usage")))
