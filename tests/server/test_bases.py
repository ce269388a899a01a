"""Where a worktree begins, what its branch is called, where it merges, and what becomes of its conflicts."""

import re

import pytest

from bridge.hub.git.branches import slug_of
from tests.hub.git.conftest import env, plain, poem, project
from tests.server.test_worktree_work import Copy

__all__ = ["env", "plain", "poem", "project"]


@pytest.fixture
def start(api, project):
    project.git("config", "user.name", "Ada")
    project.git("config", "user.email", "ada@example.invalid")

    async def start(folder=project, **more):
        session = await api.session("fake", folder.path, "workspace", **({"worktree": True} | more))
        return Copy(session, await session.state(), project.env)

    return start


@pytest.fixture
def dev(project):
    project.git("switch", "-qc", "dev")
    commit = project.commit({"feature": "feature\n"})
    project.git("switch", "-q", "main")
    return commit


@pytest.mark.parametrize(
    ("title", "slug"),
    [
        ("Fix the total", "fix-the-total"),
        ("Don't crash on café.lock @{u} ~^:?*[\\ ..", "dont-crash-on-cafe-lock-u"),
        ("/plan See https://example.com/a?token=1 now", "see-now"),
        ("Use [hidden key: TOKEN #5c1e09ab] here", "use-here"),
        ("Исправить мой вывод", "исправить-мой-вывод"),
        ("word " * 30, "word-" * 7 + "word"),
        ("x" * 99, "x" * 40),
        ("🎉 ...", ""),
    ],
)
def test_a_title_gives_a_name_that_git_takes(title, slug):
    assert slug_of(title) == slug


async def test_branches_are_named_once_and_never_alike(api, start, project, side_of):
    project.write({".env": "API_TOKEN=zq81mmpw7hh2kk9\n"})
    project.git("update-ref", "refs/remotes/origin/bridge/fix-it-2", "HEAD")
    first, second, late = await start(title="Fix it"), await start(title="fix IT!"), await start()
    assert (first.branch, second.branch) == ("bridge/fix-it", "bridge/fix-it-3")
    await late.session.send("Try zq81mmpw7hh2kk9 on login")
    (await side_of(late.session)).end()
    await late.session.ended()
    await api.ok("PATCH", f"sessions/{late.session.id}", {"title": "Other"})
    assert (await late.session.state())["worktree"]["branch"] == "bridge/try-on-login"
    assert (await api.ok("GET", f"sessions/{late.session.id}/branch"))["branch"] == "bridge/try-on-login"
    for each in (first, second, late):
        await each.ok("discard")
    assert project.git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/bridge") == "refs/heads/main"


async def test_work_on_a_base_lands_there_and_leaves_the_project_alone(api, start, project, dev):
    project.write({"a": "mine\n"})
    found = await api.ok("GET", f"branches?cwd={project.path}&search=DE")
    assert found == {"current": "main", "branches": ["dev"], "more": 0}
    copy, before = await start(base="dev", worktree=False), project.state()
    assert (copy.git("rev-parse", "HEAD"), copy.status()) == (dev, [])
    own = copy.commit_only({"one": "1\n"}, "One")
    copy.write({"two": "2\n", ".env": "API_TOKEN=zq81mmpw7hh2kk9\n"})
    assert await copy.listed() == [".env", "one", "two"]
    status, answer = await copy.post("merge")
    assert (status, "nowhere to arrive" in answer["error"]["message"]) == (400, True)
    project.git("worktree", "add", "-q", "../other", "dev")
    assert "dev is checked out in" in await copy.refusal("merge", message="Two")
    project.git("worktree", "remove", "../other")
    outcome = await copy.ok("merge", message="Two", target="dev")
    assert project.git("rev-parse", "dev^", "dev^^").split() == [own, dev]
    assert project.git("diff", "--name-only", dev, "dev").split() == ["one", "two"]
    assert project.state() == before
    assert re.search(r"are kept in \S+: \.env", outcome)

    copy = await start(base="dev")
    copy.commit_only({"three": "3\n"}, "Three")
    await copy.ok("merge", target="main")
    assert project.git("show", "--name-only", "--format=%s", "main").split() == ["Three", "three"]


async def test_a_remote_branch_is_fetched_and_a_bad_base_leaves_nothing(api, start, project, dev):
    project.git("clone", "-q", "--bare", ".", "../remote.git")
    project.git("branch", "-qD", "dev")
    project.git("remote", "add", "origin", project.path.parent / "remote.git")
    for base in ("nothing", "--all", "main~1", "a b", " ", "a\0b"):
        status, answer = await api.request("POST", "sessions", {"host": "fake", "cwd": project.cwd, "base": base})
        assert (status, "`base`" in answer["error"]["message"]) == (400, True), answer
    project.git("switch", "-qc", "linked")
    project.git("rm", "-rq", "src")
    (project / "src").symlink_to(project.path.parent)
    project.commit({})
    project.git("switch", "-q", "main")
    status, answer = await api.request(
        "POST", "sessions", {"host": "fake", "cwd": f"{project.cwd}/src", "base": "linked"}
    )
    assert (status, "src is no folder on that branch" in answer["error"]["message"]) == (400, True)
    project.git("branch", "-qD", "linked")
    assert project.git("branch", "--format=%(refname:short)") == "main"
    worker = await (await start()).session.dispatch("Add one", base="dev")
    worktree = (await worker.state())["worktree"]
    assert (worktree["branch"], worktree["start"]) == ("bridge/add-one", dev)
    assert worktree["based_on"]["name"] == "origin/dev"


async def test_a_conflict_with_commits_is_the_agents_to_merge(start, project, poem, side_of):
    copy = await start()
    copy.write({"poem": poem(two="agent")})
    assert "no conflict" in await copy.refusal("conflict")
    theirs = project.commit({"poem": poem(two="person")})
    assert (await copy.ok("merge/preview"))["conflicts"] == ["poem"]
    assert (await copy.ok("conflict"))["files"] == ["poem"]
    agent = await side_of(copy.session)
    assert f"`git merge {theirs}`" in agent.prompts[0].text
    copy.git("commit", "-qam", "Own")
    copy.git("merge", theirs, check=False)
    copy.commit({"poem": poem(two="both")})
    agent.end()
    await copy.session.ended()
    await copy.ok("merge")
    assert ((project / "poem").read_text(), project.status()) == (poem(two="both"), [])


@pytest.mark.parametrize("has_git", [True, False])
async def test_a_conflict_with_uncommitted_work_is_marked_in_the_files(start, project, poem, side_of, has_git):
    folder = project if has_git else project.inner("../loose")
    folder.write({"poem": poem(), "a": "a\n"})
    copy = await start(folder)
    copy.write({"poem": poem(two="agent", nine="end"), "a": "agent\n"})
    folder.write({"poem": poem(two="person", six="middle"), "new": "new\n"})
    (folder / "a").unlink()
    before = folder.content()
    assert (await copy.ok("conflict"))["files"] == ["a", "poem"]
    marked = "<<<<<<< the project's side\nperson\n=======\nagent\n>>>>>>> the worktree's side"
    assert (copy / "poem").read_text() == poem(two=marked, six="middle", nine="end")
    (await side_of(copy.session)).end()
    await copy.session.ended()
    assert "still has conflict markers" in await copy.refusal("merge")
    assert folder.content() == before
    copy.write({"poem": (resolved := poem(two="both", six="middle", nine="end"))})
    await copy.ok("merge")
    assert folder.content() == before | {"poem": resolved.encode(), "a": b"agent\n"}


async def test_a_pruned_worktree_comes_back_on_its_base_and_under_its_name(api, start, project, dev):
    copy = await start(base="dev", title="Fix it")
    await api.ok("POST", "storage/prune", {"days": 0})
    assert not copy.path.exists()
    await copy.session.send("Go on")
    assert (copy.git("branch", "--show-current"), copy.git("rev-parse", "HEAD")) == ("bridge/fix-it", dev)
