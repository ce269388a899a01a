"""The person's push, to a remote that is not GitHub."""

import pytest

from tests.support.fake_host import fake_context
from tests.support.github import github_for
from tests.support.repository import git, make_repository
from tests.support.waiting import until

KEY = "sk-live-4f9a8b7c6d5e4f3a2b1c0d9e"


@pytest.fixture
def context(tmp_path, fake):
    (tmp_path / "home").mkdir()
    return fake_context(tmp_path, fake, sandbox="auto")


@pytest.fixture(autouse=True)
def remote(tmp_path, workspace):
    make_repository(workspace)
    git(workspace, "branch", "-M", "main")
    git(tmp_path, "clone", "-q", "--bare", str(workspace), "remote.git")
    git(workspace, "remote", "add", "origin", str(tmp_path / "remote.git"))
    return tmp_path / "remote.git"


def tip(remote, branch):
    return git(remote, "for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}").strip()


@pytest.mark.release
async def test_a_branch_is_committed_pushed_and_forced_only_on_request(work_in, remote, workspace):
    work = await work_in()
    (work.folder / "new.txt").write_text("new\n")
    assert (await work.refusal("push"))[0] == "uncommitted_work"
    pushed = await work.post("push", message="Add a file")
    assert (pushed["change"], [each["subject"] for each in pushed["commits"]]) == ("create", ["Add a file"])
    first = work.head
    assert tip(remote, work.branch) == first == git(work.folder, "rev-parse", "@{upstream}").strip()
    assert (await work.refusal("pull"))[0] == "no_github"

    git(work.folder, "commit", "-q", "--amend", "-m", "Reworded")
    assert (await work.refusal("push", replace=tip(remote, "main")))[0] == "push_rejected"
    assert tip(remote, work.branch) == first
    await work.post("push", replace=first)
    assert tip(remote, work.branch) == work.head


async def test_keys_and_the_persons_own_work_stay_here(work_in, remote, workspace):
    (workspace / ".git/info/exclude").write_text(".env\n")
    (workspace / ".env").write_text(f"API_KEY={KEY}\n")
    (workspace / "diary.txt").write_text("private\n")
    work = await work_in()
    work.commit("Try it", {"config.py": f'key = "{KEY}"\n', ".env": "TOKEN=abcdef123456\n", "diary.txt": "private\n"})
    work.commit("Take the key out", {"config.py": "key = None\n"})
    preview = await work.post("push/preview")
    assert (preview["key_files"], preview["personal"]) == ([".env", "config.py"], ["diary.txt"])
    assert (await work.refusal("push", key_files=[".env"], personal=True))[0] == "would_publish_keys"
    assert (await work.refusal("push", key_files=preview["key_files"]))[0] == "would_carry"
    assert not tip(remote, work.branch)
    await work.post("push", key_files=preview["key_files"], personal=True)
    assert tip(remote, work.branch) == work.head


@pytest.mark.release
async def test_the_hook_is_confined_and_somebody_elses_branch_is_left_alone(work_in, remote, workspace, tmp_path):
    work, outside = await work_in(), tmp_path / "home/escaped"
    git(remote, "branch", work.branch, "main")
    head = work.commit("Change", {"a.txt": "two\n"})
    (hook := workspace / ".git/hooks/pre-push").write_text(f"#!/bin/sh\ntouch {outside}\necho $1; cat; exit 1\n")
    hook.chmod(0o755)
    code, message = await work.refusal("push")
    assert (code, outside.exists()) == ("hook_failed", False)
    assert f"origin\nrefs/heads/{work.branch} {head} refs/heads/{work.branch}-2 {'0' * 40}" in message
    assert ((await work.refusal("push", hooks="unconfined"))[0], outside.exists()) == ("hook_failed", True)
    await work.post("push", hooks="skip")
    assert (tip(remote, work.branch), tip(remote, f"{work.branch}-2")) == (tip(remote, "main"), head)


@pytest.mark.release
async def test_bad_input_and_a_remote_that_refuses(work_in, remote):
    work = await work_in()
    assert "nothing to push" in (await work.refusal("push"))[1]
    work.commit("Change", {"a.txt": "two\n"})
    for body in (
        {"remote": "other"},
        {"remote": str(remote)},
        {"branch": "--all"},
        {"branch": "a:b"},
        {"branch": "\0"},
    ):
        assert (await work.refusal("push", **body))[0] == "invalid_input"
    (hook := remote / "hooks/pre-receive").write_text("#!/bin/sh\necho Protected branch; exit 1\n")
    hook.chmod(0o755)
    code, message = await work.refusal("push")
    assert (code, "Protected branch" in message) == ("conflict", True)
    remote.rename(remote.with_name("gone"))
    assert (await work.refusal("push"))[0] == "remote_error"


@pytest.mark.release
async def test_a_session_without_a_worktree_pushes_only_its_commits(api, workspace, remote):
    session = await api.session("fake", workspace)
    git(workspace, "switch", "-qc", "topic")
    git(workspace, "commit", "-q", "--allow-empty", "-m", "Second")
    (workspace / "mine.txt").write_text("mine\n")
    await api.ok("POST", f"sessions/{session.id}/push", {})
    assert git(remote, "ls-tree", "--name-only", "topic") == "a.txt\n"
    git(workspace, "switch", "-qc", "other")
    assert (await api.ok("POST", f"sessions/{session.id}/push", {}))["branch"] == "other"


@pytest.mark.release
async def test_lfs_files_go_along(work_in, workspace, tmp_path, context):
    git(workspace, "remote", "remove", "origin")
    async with github_for(tmp_path, workspace, context.env) as github:
        git(workspace, "lfs", "install", "--local")
        work = await work_in()
        work.commit("Add a model", {".gitattributes": "*.bin filter=lfs -text\n", "model.bin": "weights\n"})
        await work.post("push")
        assert list(github.lfs.values()) == [b"weights\n"]


@pytest.mark.release
async def test_work_in_a_submodule_is_not_left_behind(work_in, remote, workspace, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", str(remote), "lib.git")
    git(workspace, "-c", "protocol.file.allow=always", "submodule", "-q", "add", str(tmp_path / "lib.git"), "deps/lib")
    git(workspace, "commit", "-qm", "Add the library")
    work = await work_in()
    lib = work.folder / "deps/lib"
    await until((lib / "a.txt").exists)
    work.commit("Use it", {"a.txt": "two\n"})
    (lib / "a.txt").write_text("changed\n")
    assert "submodule deps/lib" in (await work.refusal("push", message="The rest"))[1]
    git(lib, "-c", "user.name=Ada", "-c", "user.email=ada@example.invalid", "commit", "-qam", "Change it")
    assert "submodule deps/lib" in (await work.refusal("push", message="The rest"))[1]
    assert not tip(remote, work.branch)
    git(lib, "push", "-q", "origin", "HEAD:refs/heads/change")
    await work.post("push", message="The rest")
    assert git(remote, "rev-parse", f"{work.branch}:deps/lib") == git(lib, "rev-parse", "HEAD")
