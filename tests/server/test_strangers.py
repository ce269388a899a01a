"""A worktree of a stranger's pull request has the base's control files, and nothing of the person's."""

import pytest

from bridge.hub.control.trust import is_trusted
from bridge.model.decisions import Ruling
from bridge.model.modes import Mode
from bridge.model.pushes import RemoteRead
from bridge.model.sessions import Session
from bridge.policy.lending.pushes import decide_lent
from tests.hub.git.conftest import env, plain, poem, project
from tests.server.test_worktree_work import Copy
from tests.support.github import github_for

__all__ = ["env", "plain", "poem", "project"]

OURS = {".mcp.json": "{}\n", "docs/guide.md": "ours\n", ".worktreeinclude": ".env\n", ".gitignore": ".env\n"}
THEIRS = {".mcp.json": "theirs\n", "src/.Bridge/project.toml": "theirs\n", "docs/guide.md": "theirs\n", "a": "theirs\n"}


@pytest.fixture
async def github(tmp_path, project, context):
    project.git("config", "user.name", "Ada")
    project.git("config", "user.email", "ada@example.invalid")
    (project / "AGENTS.md").symlink_to("docs/guide.md")
    project.commit(OURS)
    project.write({".env": "API_TOKEN=zq81mmpw7hh2kk9\n", "notes": "mine\n"})
    async with github_for(tmp_path, project.path, context.env) as github:
        yield github


async def test_a_stranger_gets_the_bases_control_files_and_no_keys(github, api, project, context, side_of):
    async def copy_of(session):
        return Copy(session, await session.state(), project.env)

    async def check(copy):
        files = {
            name: (copy / name).read_text() for name in (*OURS, *THEIRS, ".env", "notes") if (copy / name).exists()
        }
        assert files == OURS | {"a": "theirs\n"}
        assert (await copy.listed(), copy.status()) == ([], [])
        state = Session(**await copy.session.state())
        assert (state.stranger, is_trusted(context, state)) == (True, False)
        facts = context.facts_of(state, context.places_of(state))
        assert decide_lent(RemoteRead("git fetch", "", False), Mode.WORKSPACE, facts).ruling is Ruling.ASK

    await api.trust(project.path)
    github.add_pull("main", THEIRS, fork="mallory/app")
    github.add_pull("topic", THEIRS)
    ours = await copy_of(await api.session("fake", project.path, "workspace", base="#2"))
    assert [(ours / name).exists() for name in (*THEIRS, ".env")] == [True] * 5
    assert (await ours.ok("merge/preview"))["target"] == "topic"
    assert is_trusted(context, Session(**await ours.session.state()))

    copy = await copy_of(await api.session("fake", project.path, "workspace", base=f"{github.url}/team/app/pull/1"))
    head = copy.git("rev-parse", "HEAD")
    copy.git("checkout", ".")
    copy.git("reset", "--hard")
    await check(copy)
    worker = await copy.session.dispatch("Look", worktree=True)
    await check(await copy_of(worker))
    (await side_of(worker)).end()
    await worker.result()
    forked = await api.ok("POST", f"sessions/{copy.session.id}/fork", {"worktree": True})
    fork = await copy_of(type(worker)(api, forked["id"]))
    await check(fork)
    assert (await (await api.session("fake", copy.path)).state())["stranger"]

    await fork.ok("discard")
    status, _ = await fork.post("fork")
    assert status == 409
    again = await api.ok("POST", f"sessions/{fork.session.id}/fork", {"worktree": True})
    await check(copy := await copy_of(type(worker)(api, again["id"])))

    copy.write({"a": "fixed\n"})
    main = project.git("rev-parse", "main")
    await copy.ok("merge", message="Fix")
    assert project.git("rev-parse", "main", "pr-1^").split() == [main, head]
    assert project.git("diff", "--name-only", head, "pr-1") == "a"
    # Its commits are still a stranger's under the name of a local branch.
    local = await api.session("fake", project.path, base="pr-1")
    assert (await local.state())["stranger"]


async def test_nothing_is_decrypted_for_a_stranger(github, api, project):
    github.add_pull("main", THEIRS, fork="mallory/app")
    project.write({".git/git-crypt/keys/default": "key"})
    status, said = await api.request("POST", "sessions", {"host": "fake", "cwd": project.cwd, "base": "#1"})
    assert (status, "unlocked" in str(said)) == (409, True)
