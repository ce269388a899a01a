from pathlib import Path

import pytest

from bridge.hub.gate.own_calls import run_launched
from bridge.hub.workers.ceilings import lets_run_tests
from bridge.model.calls import Edit, FileChange
from tests.chat.rig import Rig
from tests.support.api import hub_api
from tests.support.fake_host import fake_context
from tests.support.github import github_for


async def run(context, side, command, id):
    verdict = await side.call(command, id)
    assert verdict.allowed, verdict.reason
    return (await run_launched(command, verdict.launch, context.env, side.spec.cwd, 30)).output


async def test_a_reviewer_runs_the_authors_tests_and_changes_nothing(api, context, workspace, project, work, side_of):
    await project("", {"test.sh": "cat a.txt; echo x >> litter; cat litter"})
    parent = await api.session("fake", workspace, "workspace")
    author = await parent.dispatch("change it", wake=False)
    await work(author, {"a.txt": "two\n"})
    await author.result()
    reviewer = await parent.dispatch("review", about=author.id, wake=False, **{"class": "review"})
    side = await side_of(reviewer)
    assert "you can run tests" in side.prompts[0].note
    assert await run(context, side, "sh test.sh", "c1") == "two\nx"
    assert not Path(side.spec.cwd, "litter").exists()
    for number, call in enumerate(
        (Edit((FileChange("b.txt", content="x"),)), "cat ../../../../elsewhere", "docker ps")
    ):
        verdict = await side.call(call, f"d{number}")
        assert (verdict.allowed, "Refused in read-only mode" in verdict.reason) == (False, True), call
    side.end()
    await reviewer.result()
    await reviewer.send("again")
    side = await side_of(reviewer, 2)
    assert await run(context, side, "sh test.sh", "c2") == "two\nx"
    await parent.set_mode("read-only")
    assert not (await side.call("sh test.sh", "c3")).allowed


@pytest.mark.parametrize(("mode", "asked"), [("read-only", {}), ("workspace", {"mode": "read-only"})])
async def test_read_only_by_the_parent_or_by_name_runs_nothing(api, workspace, project, side_of, mode, asked):
    await project("")
    reviewer = await (await api.session("fake", workspace, mode)).dispatch("review", **{"class": "review"}, **asked)
    assert not (await (await side_of(reviewer)).call("sh test.sh")).allowed


@pytest.mark.release
@pytest.mark.parametrize("mode", ["plan", "workspace"])
async def test_a_reviewer_reads_a_pull_request(api, context, workspace, tmp_path, project, side_of, mode):
    await project("", {"test.sh": "cat a.txt; echo x > litter"})
    async with github_for(tmp_path, workspace, context.env) as github:
        github.add_pull("fix", {"a.txt": "two\n"})
        reviewer = await (await api.session("fake", workspace, mode)).dispatch("review", **{"class": "review"})
        side = await side_of(reviewer)
        assert "+two" in await run(context, side, f"gh pr diff 1 --repo {github.host}/team/app", "c1")
        assert await run(context, side, "sh test.sh", "c2") == (workspace / "a.txt").read_text().strip()
        seen = len(github.requests)
        await run(context, side, f"gh pr close 1 --repo {github.host}/team/app", "c3")
        assert github.requests[seen:] == []
    assert ((workspace / "litter").exists(), reviewer.of("card.opened")) == (False, [])


@pytest.mark.release
async def test_without_a_sandbox_a_reviewer_only_reads(tmp_path, fake, workspace, side_of):
    async with hub_api(fake_context(tmp_path, fake, sandbox="off")) as api:
        reviewer = await (await api.session("fake", workspace, "full")).dispatch("review", **{"class": "review"})
        side = await side_of(reviewer)
        assert "you can run tests" not in (side.prompts[0].note or "")
        assert not (await side.call("sh test.sh")).allowed


async def test_a_reviewer_in_chat_only_reads(tmp_path):
    async with Rig(tmp_path).running() as rig:
        await rig.change(level="workspace")
        await (await rig.agent()).tool("dispatch", task="review", **{"class": "review"})
        side = await rig.prompted(2)
        reviewer = rig.hub.session(side.spec.id)
        assert (bool(reviewer.channel), reviewer.worker.runs_tests) == (True, False)
        assert not (await side.call("sh test.sh")).allowed
        parent = rig.hub.session(reviewer.parent).model_copy(update={"sandboxed": True})  # The rig has no sandbox.
        assert not lets_run_tests(parent, None, False)
        assert lets_run_tests(parent.model_copy(update={"channel": None}), None, False)
