"""A worktree of a stranger's pull request has the base's control files, and nothing of the person's."""

import subprocess
from pathlib import Path

import pytest

from bridge.hub.control.trust import is_trusted
from bridge.hub.git import removal, separate, transfer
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


def everything_in(folder):
    command = ("git", "cat-file", "--batch-all-objects", "--batch")
    return subprocess.check_output(command, cwd=folder.path, env=folder.env).decode(errors="replace")


async def test_a_stranger_gets_the_bases_control_files_and_no_keys(github, api, project, context, side_of):
    async def copy_of(session):
        return Copy(session, await session.state(), project.env)

    async def check(copy):
        files = {
            name: (copy / name).read_text() for name in (*OURS, *THEIRS, ".env", "notes") if (copy / name).exists()
        }
        assert files == OURS | {"a": "theirs\n"}
        assert (await copy.listed(), copy.status()) == ([], [])
        assert "mine" not in everything_in(copy)
        state = Session(**await copy.session.state())
        assert (state.stranger, is_trusted(context, state)) == (True, False)
        facts = context.facts_of(state, context.places_of(state))
        assert decide_lent(RemoteRead("git fetch", "", False), Mode.WORKSPACE, facts).ruling is Ruling.ASK

    await api.trust(project.path)
    github.add_pull("main", THEIRS, fork="mallory/app")
    github.add_pull("topic", THEIRS)
    project.git("hash-object", "-w", "notes")
    ours = await copy_of(await api.session("fake", project.path, "workspace", base="#2"))
    assert [(ours / name).exists() for name in (*THEIRS, ".env")] == [True] * 5
    assert "mine" in everything_in(ours)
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
    project.git("update-ref", "refs/remotes/origin/main", main)
    project.commit({"unpushed": "mine\n"})
    local = await copy_of(await api.session("fake", project.path, base="pr-1"))
    assert (await local.session.state())["stranger"]
    assert ("mine" in everything_in(local), (local / ".mcp.json").read_text()) == (False, "{}\n")
    assert local.git("rev-parse", "origin/main") == main
    merged = await api.ok("POST", f"sessions/{copy.session.id}/fork", {"worktree": True})
    merged = await copy_of(type(worker)(api, merged["id"]))
    assert ("mine" in everything_in(merged), (merged / "a").read_text()) == (False, "fixed\n")


@pytest.fixture
async def theirs(github, api, project):
    github.add_pull("main", THEIRS, fork="mallory/app")
    session = await api.session("fake", project.path, "workspace", base="#1")
    return Copy(session, await session.state(), project.env)


def assert_stands_alone(project, own):
    assert not own.exists()
    project.git("gc", "-q", "--prune=now")
    project.git("fsck", "--full")
    assert not project.git("for-each-ref", "refs/bridge/start", "refs/heads/bridge")


@pytest.mark.release
async def test_a_conflict_is_resolved_and_merged_into_the_projects_files(theirs, project, side_of):
    own = Path(theirs.git("rev-parse", "--git-common-dir"))
    project.git("switch", "-qc", "pr-1", theirs.git("rev-parse", "HEAD"))
    project.write({"a": "the person's\n"})
    project.git("commit", "-qam", "Change")
    target = project.git("rev-parse", "HEAD")
    theirs.commit_only({"a": "the agent's\n"}, "Fix")
    assert (await theirs.ok("conflict"))["files"] == ["a"]
    (await side_of(theirs.session)).end()
    await theirs.session.completed()
    theirs.git("merge", "-q", "-X", "ours", target)
    head = theirs.commit_only({"b": "committed\n"}, "More")
    theirs.write({"c": "uncommitted\n"})
    await theirs.ok("merge")
    assert (project.git("rev-parse", "HEAD"), (project / "c").read_text()) == (head, "uncommitted\n")
    assert_stands_alone(project, own)


async def test_a_discard_keeps_commits_stashes_and_branches_in_the_project(theirs, api, project):
    own = Path(theirs.git("rev-parse", "--git-common-dir"))
    theirs.git("switch", "-qc", "side")
    side = theirs.commit_only({"b": "side\n"}, "Side")
    theirs.git("switch", "-q", theirs.branch)
    theirs.write({"a": "stashed\n"})
    theirs.git("stash")
    stash, head = theirs.git("rev-parse", "stash"), theirs.commit_only({"c": "work\n"}, "Work")
    await theirs.refusal("discard")
    outcome = await theirs.ok("discard", force=True)
    kept = dict(
        map(
            str.split, project.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/bridge/kept").splitlines()
        )
    )
    assert (kept.keys(), [ref for ref in kept.values() if ref not in outcome]) == ({side, stash, head}, [])
    assert_stands_alone(project, own)
    fork = type(theirs.session)(
        api, (await api.ok("POST", f"sessions/{theirs.session.id}/fork", {"worktree": True}))["id"]
    )
    fork = Copy(fork, await fork.state(), project.env)
    assert (fork.git("rev-parse", "HEAD"), await fork.listed()) == (head, ["c"])
    assert "mine" not in everything_in(fork)


@pytest.mark.release
async def test_a_fork_outlives_its_source_and_a_workers_commits_land(theirs, api, project, side_of):
    own = Path(theirs.git("rev-parse", "--git-common-dir"))
    worker = await theirs.session.dispatch("Look", worktree=True)
    side, copy = await side_of(worker), Copy(worker, await worker.state(), project.env)
    made = copy.commit_only({"b": "the worker's\n"}, "Work")
    side.end()
    await worker.result()
    (await side_of(theirs.session)).end()
    await theirs.session.completed()
    await copy.ok("merge")
    forked = await api.ok("POST", f"sessions/{theirs.session.id}/fork", {"worktree": True})
    fork = Copy(session := type(worker)(api, forked["id"]), await session.state(), project.env)
    await theirs.ok("discard", force=True)
    fork.write({"c": "the fork's\n"})
    assert (await fork.post("commit", message="More"))[0] < 300
    await fork.ok("merge")
    assert (project.git("rev-parse", "pr-1^"), project.git("show", "pr-1:c")) == (made, "the fork's")
    assert_stands_alone(project, own)


@pytest.mark.release
@pytest.mark.parametrize("step", ["take", "only_here", "let_go"])
async def test_a_removal_that_is_cut_off_can_be_repeated(theirs, project, context, monkeypatch, step):
    own, head = Path(theirs.git("rev-parse", "--git-common-dir")), theirs.commit_only({"b": "work\n"}, "Work")
    worktree = Session(**await theirs.session.state()).worktree
    plan = removal.Removal(str(removal.kept_folder(worktree)), refs=[head])
    with monkeypatch.context() as patch:
        patch.setattr(transfer if step == "take" else separate, step, lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            removal.carry_out(worktree, plan, context.env)
    project.git("fsck", "--full")
    removal.carry_out(worktree, plan, context.env)
    assert project.git("for-each-ref", "--format=%(objectname)", "refs/bridge/kept") == head
    assert_stands_alone(project, own)


@pytest.mark.release
async def test_the_projects_hooks_identity_and_large_files_carry_over(api, project, context, tmp_path):
    project.git("lfs", "install", "--local", "--skip-repo")
    project.commit({".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "large\n"})
    project.git("branch", "theirs")
    project.git("config", "branch.theirs.merge", "refs/pull/1/head")
    project.commit({"unpushed.bin": "mine\n"})
    project.write({".git/hooks/commit-msg": '#!/bin/sh\necho Hooked >> "$1"\n'})
    (project / ".git/hooks/commit-msg").chmod(0o755)
    (tmp_path / "at-work").write_text("[user]\nname = At Work\nemail = work@example.invalid\n")
    condition = f'[includeIf "gitdir:{project.path}/"]\npath = {tmp_path}/at-work\n'
    Path(context.env["HOME"], ".gitconfig").write_text(condition)
    session = await api.session("fake", project.path, "workspace", base="theirs")
    copy = Copy(session, await session.state(), project.env)
    large = Path(copy.git("rev-parse", "--git-common-dir")).glob("lfs/objects/*/*/*")
    assert ([each.read_text() for each in large], (copy / "old.bin").read_text()) == (["large\n"], "large\n")
    copy.write({"new.bin": "new\n"})
    await copy.ok("merge", message="Add", hooks="unconfined")
    assert project.git("log", "-1", "--format=%an %s", "theirs") == "At Work Add Hooked"
    project.git("switch", "-q", "theirs")
    assert (project / "new.bin").read_text() == "new\n"


async def test_a_damaged_commit_gets_no_ref_in_the_project(theirs, project):
    own, before = Path(theirs.git("rev-parse", "--git-common-dir")), project.git("for-each-ref")
    theirs.commit_only({"b": "first\n"}, "First")
    blob = theirs.git("rev-parse", "HEAD:b")
    theirs.commit_only({"b": "second\n"}, "Second")
    other = theirs.git("rev-parse", "HEAD:b")
    (file := own / "objects" / blob[:2] / blob[2:]).unlink()
    file.write_bytes((own / "objects" / other[:2] / other[2:]).read_bytes())
    assert "cannot be copied" in await theirs.refusal("merge")
    assert str(own) in await theirs.ok("discard", force=True)
    assert (project.git("for-each-ref"), own.exists()) == (before, True)
    project.git("fsck", "--full")


async def test_nothing_is_decrypted_for_a_stranger(github, api, project):
    github.add_pull("main", THEIRS, fork="mallory/app")
    project.write({".git/git-crypt/keys/default": "key"})
    status, said = await api.request("POST", "sessions", {"host": "fake", "cwd": project.cwd, "base": "#1"})
    assert (status, "unlocked" in str(said)) == (409, True)
