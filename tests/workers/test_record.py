"""A worker's results and causes, as they happened."""

import pytest

from bridge.hub.settings.config import WorkerLimits
from bridge.model.events import Usage
from tests.support.api import hub_api
from tests.support.fake_host import fake_context
from tests.workers.test_worktrees import folder_of


async def test_each_run_keeps_its_result_and_what_became_of_its_work(api, parent, finish):
    worker = await parent.dispatch("write it", wake=False)
    (await folder_of(worker) / "b.txt").write_text("two")
    await finish(worker, "Written.")
    await api.ok("POST", f"sessions/{worker.id}/merge")
    await worker.send("why?")
    await finish(worker, "Because.", run=2)
    assert (await worker.state())["worktree"]["state"] == "merged"
    await worker.send("write more")
    (await folder_of(worker) / "c.txt").write_text("three")
    await finish(worker, "More.", run=3)
    await api.ok("POST", f"sessions/{worker.id}/discard", {"force": True})

    runs = (await api.ok("GET", f"sessions/{worker.id}/results"))["results"]
    found = [(each["run"], each["result"]["summary"], each["work"]) for each in runs]
    assert found == [(1, "Written.", "merged"), (2, "Because.", None), (3, "More.", "discarded")]


async def test_a_limit_is_named_on_the_turn_its_card_and_the_workers_below(tmp_path, workspace, fake, side_of):
    async with hub_api(fake_context(tmp_path, fake, workers=WorkerLimits(tokens=10))) as api:
        lead = await (await api.session("fake", workspace, "ask")).dispatch("lead", worktree=False)
        nested = await lead.dispatch("help", worktree=False)
        call = (await side_of(nested)).call("make")
        await nested.card()
        (await side_of(lead)).link.emit(Usage(input_tokens=11))
        limit = "It reached the limit of 10 tokens (`workers.tokens`)."
        assert ((await lead.ended()).get("cause"), (await lead.result())["cause"]) == (limit, limit)
        below = f"Its parent was stopped. {limit}"
        assert ((await nested.ended())["cause"], (await nested.first("card.closed"))["message"]) == (below, below)
        assert not (await call).allowed


@pytest.mark.parametrize(("mode", "status"), [("workspace", 400), ("read-only", 201)])
async def test_attempts_that_can_write_cannot_share_a_folder(api, parent, mode, status):
    body = {"task": "do it", "group": "one-task", "worktree": False, "mode": mode}
    answered, answer = await api.request("POST", f"sessions/{parent.id}/workers", body)
    assert (answered, "own worktree" in str(answer["error"])) == (status, status == 400)


async def test_nested_work_is_listed_by_its_lead_and_its_worker_still_answers_after_both_merges(
    api, parent, workspace, finish
):
    lead = await parent.dispatch("lead", wake=False)
    nested = await lead.dispatch("write it", wake=False)
    (await folder_of(nested) / "b.txt").write_text("two")
    await finish(nested, "Written.")
    await finish(lead, "Delegated.")
    await api.ok("POST", f"sessions/{nested.id}/merge")
    assert (await lead.state())["worker"]["result"]["files_changed"] == ["b.txt"]
    [run] = (await api.ok("GET", f"sessions/{lead.id}/results"))["results"]
    assert (run["result"]["summary"], run["result"]["files_changed"], run["work"]) == ("Delegated.", ["b.txt"], "open")

    await api.ok("POST", f"sessions/{lead.id}/merge")
    await nested.send("why?")
    assert (await folder_of(nested) / "b.txt").read_text() == "two"
    assert (await nested.state())["worktree"]["origin"] == str(workspace)
    assert (await finish(nested, "Because.", run=2))["summary"] == "Because."
