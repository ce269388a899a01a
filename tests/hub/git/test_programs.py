"""The hub runs none of the programs that a repository names, and does follow the user's own settings."""

import shutil
from pathlib import Path

import pytest

from bridge.hub.git import running
from bridge.hub.git.changes import changes, commit, head_of
from bridge.hub.git.hooks import Hooks
from bridge.hub.git.worktrees import merge, remove
from bridge.model.changes import NewCommit
from bridge.model.errors import BridgeError, Conflict, WouldLoseWork
from bridge.model.worktrees import Merge


@pytest.fixture
def program(tmp_path):
    """Leaves `ran` beside itself."""
    path = tmp_path / "program"
    path.write_text(f"#!/bin/sh\ntouch {tmp_path / 'ran'}\nexit 1\n")
    path.chmod(0o755)
    return path


def look(folder, base=None):
    return changes(folder.cwd, base, folder.env, lambda _: False)


def do_everything(project, poem):
    env, base = project.env, head_of(project.cwd, project.env)
    worktree, copy = project.worktree()
    copy.write({"poem": poem(one="1"), "a": "2\n"})
    project.write({"poem": poem(nine="9")})
    commit(copy.cwd, NewCommit(message="Part", paths=("a",)), env, Hooks(skip=True))
    assert [file.path for file in look(copy, worktree.base).files] == ["a", "poem"]
    with pytest.raises(WouldLoseWork, match="2 files differ"):
        remove(worktree, False, env)
    assert merge(worktree, Merge(squash=True), env).paths == ("a", "poem")
    commit(project.cwd, NewCommit(message="Part", paths=("a",)), env, Hooks(skip=True))
    assert len(look(project, base).commits) == 1
    assert (project / "poem").read_text() == poem(one="1", nine="9")


COMMIT = ("commit", "-qam", "Control")
NAMED = {
    "core.fsmonitor": ("status",),
    "core.hooksPath": COMMIT,
    "filter.x.clean": ("add", "poem"),
    "filter.x.smudge": ("checkout", "poem"),
    "filter.x.process": ("add", "poem"),
    "diff.x.textconv": ("diff",),
    "diff.x.command": ("diff",),
    "diff.external": ("diff",),
    "merge.x.driver": ("merge", "side"),
    "gpg.program": (*COMMIT, "-S"),
}


@pytest.mark.parametrize("included", [False, True])
def test_no_setting_of_the_repository_runs(project, program, poem, included):
    project.commit({".gitattributes": "poem filter=x diff=x merge=x\n"})
    project.git("checkout", "-qb", "side")
    project.commit({"poem": poem(five="5")})
    project.git("checkout", "-q", "main")
    hooks = project / ".git/hooks"
    for name in ("pre-commit", "post-commit", "post-checkout", "reference-transaction", "post-index-change"):
        shutil.copy(program, hooks / name)
    values = {key: hooks if key == "core.hooksPath" else program for key in NAMED}
    file = project / ".git" / ("more" if included else "config")
    project.git("config", "include.path", "more")
    for key, value in values.items():
        project.git("config", "--file", file, key, value)
    do_everything(project, poem)
    ran = program.with_name("ran")
    assert not ran.exists()

    for key in NAMED:
        project.git("config", "--file", file, "--unset", key)
    project.git("config", "core.hooksPath", "/dev/null")
    for number, (key, command) in enumerate(NAMED.items()):
        project.write({"poem": poem(one=f"edit {number}")})
        if command[0] == "merge":
            project.git(*COMMIT)
        project.git("-c", f"{key}={values[key]}", *command, check=False)
        assert ran.exists(), key
        ran.unlink()
        project.git("reset", "--hard")


def test_only_the_users_program_signs(project, program, tmp_path):
    signer = tmp_path / "signer"
    signer.write_text("#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho signed\n")
    signer.chmod(0o755)
    project.git("config", "--global", "gpg.program", signer)
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", program)
    project.write({"a": "2\n"})
    commit(project.cwd, NewCommit(message="Signed"), project.env)
    assert "gpgsig signed" in project.git("cat-file", "commit", "HEAD")
    assert not program.with_name("ran").exists()


def test_a_file_is_not_committed_without_its_filter(project, program):
    project.git("config", "filter.crypt.clean", program)
    project.write({".gitattributes": "key filter=crypt\n", "key": "plain\n"})
    with pytest.raises(Conflict, match="filter for key"):
        commit(project.cwd, NewCommit(message="All"), project.env)


def test_a_submodules_config_does_not_run(project, program, poem):
    inner = project.inner("inner")
    inner.git("init", "-q")
    inner.commit({"code": "1\n", ".gitattributes": "code filter=x\n"})
    project.commit({})
    inner.git("config", "filter.x.clean", program)
    inner.write({"code": "2\n"})
    do_everything(project, poem)
    assert not program.with_name("ran").exists()
    project.git("status")
    assert program.with_name("ran").exists()


def test_a_replaced_git_file_leads_nowhere(project, program, env):
    other = project.inner("../other")
    other.git("init", "-q")
    other.commit({"a": "other\n"})
    other.git("config", "core.fsmonitor", program)
    worktree, copy = project.worktree()
    copy.write({".git": f"gitdir: {other / '.git'}\n", "a": "2\n"})
    before = other.content(with_git=True)
    for call in (lambda: look(copy), lambda: commit(copy.cwd, NewCommit(message="No"), env)):
        with pytest.raises(Conflict, match="in return"):
            call()
    assert (head_of(copy.cwd, env), merge(worktree, Merge(message="Work"), env).paths) == (None, ("a",))
    assert (other.content(with_git=True), program.with_name("ran").exists()) == (before, False)
    other.git("status")
    assert program.with_name("ran").exists()
    assert (project.git("branch"), other.git("branch")) == ("* main", "* main")


def test_a_partial_clone_does_not_fetch(project, program):
    project.git("config", "extensions.partialClone", "origin")
    project.git("config", "remote.origin.url", project.path)
    project.git("config", "remote.origin.uploadpack", program)
    assert look(project, "1" * 40).files == ()
    assert not program.with_name("ran").exists()
    project.git("cat-file", "-e", "1" * 40, check=False)
    assert program.with_name("ran").exists()


def test_a_log_that_is_a_link_is_not_written(project, tmp_path):
    (tmp_path / "notes").write_text("")
    (project / ".git/logs/HEAD").unlink()
    (project / ".git/logs/HEAD").symlink_to(tmp_path / "notes")
    project.write({"a": "2\n"})
    with pytest.raises(Conflict, match="through a link"):
        commit(project.cwd, NewCommit(message="No"), project.env)
    assert (tmp_path / "notes").read_text() == ""
    project.git(*COMMIT)
    assert "Control" in (tmp_path / "notes").read_text()


def test_the_environment_does_not_redirect_git(project, program, poem, env):
    other = project.inner("../other")
    other.git("init", "-q")
    other.commit({"a": "other\n"})
    project.write({".git/info/exclude": "bin\n"})
    shutil.copy(program, project.inner("bin") / "git")
    before = other.content(with_git=True)
    env |= {"GIT_DIR": str(other / ".git"), "GIT_WORK_TREE": other.cwd, "GIT_INDEX_FILE": str(other / ".git/index")}
    env |= {"GIT_OBJECT_DIRECTORY": str(other / ".git/objects"), "GIT_EXTERNAL_DIFF": str(program)}
    assert project.git("show", "HEAD:a") == "other"
    env["PATH"] = f"{project / 'bin'}:bin:{env['PATH']}"
    do_everything(project, poem)
    assert (other.content(with_git=True), program.with_name("ran").exists()) == (before, False)
    project.git("status", check=False)
    assert program.with_name("ran").exists()


def test_the_users_own_settings_apply(project, env):
    home = Path(env["HOME"])
    (home / "ignored").write_text("*.tmp\n")
    (home / "work").write_text("[user]\nemail = work@example.invalid\n")
    for key, value in {
        "filter.upper.clean": "tr a-z A-Z",
        "filter.upper.smudge": "tr A-Z a-z",
        "core.autocrlf": "true",
        "core.excludesFile": "~/ignored",
        f"includeIf.gitdir:{project.path}/.path": "~/work",
    }.items():
        project.git("config", "--global", key, value)
    project.commit({".gitattributes": "*.up filter=upper -text\n", "old.up": "old\n"})
    worktree, copy = project.worktree()
    assert ((copy / "old.up").read_bytes(), (copy / "a").read_bytes()) == (b"old\n", b"a\r\n")
    copy.write({"new.up": "new\n", "a": "a\r\nmore\r\n", "x.tmp": ""})
    assert [(file.path, file.added) for file in look(copy).files] == [("a", 1), ("new.up", 1)]
    assert merge(worktree, Merge(message="Work"), env).paths == ("a", "new.up")
    assert ((project / "new.up").read_bytes(), (project / "a").read_bytes()) == (b"new\n", b"a\r\nmore\r\n")
    assert (project.git("show", "HEAD:new.up"), project.git("show", "HEAD:a")) == ("NEW", "a\nmore")
    assert (project.git("log", "-1", "--format=%ae"), project.status()) == ("work@example.invalid", [])


def test_a_call_that_hangs_is_ended(project, monkeypatch):
    project.git("config", "--global", "filter.slow.clean", "sleep 600")
    project.write({".gitattributes": "new filter=slow\n", "new": "n\n"})
    monkeypatch.setattr(running, "TIMEOUT", 1)
    with pytest.raises(BridgeError, match="did not finish"):
        commit(project.cwd, NewCommit(message="Slow"), project.env)
    assert not (project / ".git/index.lock").exists()
