import shutil
from pathlib import Path

from tests.support.repository import git


async def folder_of(session):
    return Path((await session.state())["cwd"])


async def test_an_unchanged_worktree_is_removed_and_made_again_for_the_next_run(workspace, parent, finish):
    worker = await parent.dispatch("look")
    folder = await folder_of(worker)
    await finish(worker)
    assert (folder.exists(), "bridge/" in git(workspace, "branch")) == (False, False)
    (workspace / "later.txt").write_text("later")
    await worker.send("now change it")
    assert (folder / "later.txt").read_text() == "later"


async def test_two_attempts_at_one_file_conflict_and_nothing_is_lost(api, workspace, parent, finish):
    workers = [await parent.dispatch("change it", scope=["docs"], group="one-task") for _ in range(2)]
    for worker in workers:
        (await folder_of(worker) / "a.txt").write_text(worker.id)
        result = await finish(worker)
        assert (result["files_changed"], result["outside_scope"]) == (["a.txt"], ["a.txt"])
    await api.ok("POST", f"sessions/{workers[0].id}/merge")
    status, failure = await api.request("POST", f"sessions/{workers[1].id}/merge")
    assert (status, "a.txt" in failure["error"]["message"]) == (409, True)
    texts = [(folder / "a.txt").read_text() for folder in (workspace, await folder_of(workers[1]))]
    assert texts == [worker.id for worker in workers]


async def test_a_folder_without_git_works_too(api, workspace, parent, finish):
    shutil.rmtree(workspace / ".git")
    worker = await parent.dispatch("change it")
    (await folder_of(worker) / "b.txt").write_text("two")
    assert (await finish(worker))["files_changed"] == ["b.txt"]
    await api.ok("POST", f"sessions/{worker.id}/merge")
    assert sorted(path.name for path in workspace.iterdir()) == ["a.txt", "b.txt"]


async def test_a_worktree_stays_while_another_would_merge_into_it(api, workspace, parent, side_of, finish):
    child = await parent.dispatch("one")
    side = await side_of(child)
    grandchild = await child.dispatch("two", wake=False)
    (await folder_of(grandchild) / "b.txt").write_text("two")
    await finish(grandchild)
    side.end()
    await child.result()
    assert (await api.request("POST", f"sessions/{child.id}/discard", {"force": True}))[0] == 409
    for worker in (grandchild, child):
        await api.ok("POST", f"sessions/{worker.id}/merge")
    assert (workspace / "b.txt").read_text() == "two"


async def test_a_worktree_with_only_ignored_output_stays(workspace, parent, finish):
    (workspace / ".git/info/exclude").write_text("out/\n")
    worker = await parent.dispatch("write the report")
    (report := await folder_of(worker) / "out/report.html").parent.mkdir()
    report.write_text("report")
    await finish(worker)
    assert (report.exists(), (await worker.state())["worker"]["result"]["files_changed"]) == (True, ["out/report.html"])


async def test_a_worker_has_the_dependencies_at_each_run(workspace, parent, side_of, finish):
    (workspace / "node_modules/tool").mkdir(parents=True)
    (workspace / "node_modules/tool/index.js").write_text("1")
    worker = await parent.dispatch("look")
    copy = await folder_of(worker) / "node_modules/tool/index.js"
    side = await side_of(worker)
    assert copy.read_text() == "1"
    side.end()
    assert ((await worker.result())["files_changed"], copy.exists()) == ([], False)
    await worker.send("again")
    await side_of(worker, 2)
    assert copy.read_text() == "1"
