from pathlib import Path

import pytest

from bridge.hub.gate.own_calls import run_launched
from bridge.model.calls import Edit, FileChange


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
