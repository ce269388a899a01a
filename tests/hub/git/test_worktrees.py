import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from bridge.hub.git import layout as git_layout
from bridge.hub.git import starting
from bridge.hub.git.changes import changes, commit
from bridge.hub.git.worktrees import merge, preview, remove
from bridge.model.changes import NewCommit
from bridge.model.errors import Conflict, InvalidInput, MergeConflict, NotFound, StorageError, TooLarge, WouldLoseWork
from bridge.model.worktrees import Merge


def changed(worktree, copy):
    return [file.path for file in changes(copy.cwd, worktree.base, copy.env, lambda _: False, worktree=worktree).files]


def refused(worktree, project, copy, error, words, message=None):
    before = project.state(), copy.state()
    with pytest.raises(error, match=words):
        merge(worktree, Merge(message=message), project.env)
    assert (project.state(), copy.state()) == before
    assert not (project / ".git/index.lock").exists()


def test_it_starts_from_the_current_files_and_leaves_no_trace(project, env):
    project.write({"staged": "s\n"})
    project.git("add", "staged")
    project.write({"a": "2\n", "new": "n\n", "x.log": ""})
    (project / "poem").unlink()
    before, index = project.state(), (project / ".git/index").read_bytes()
    worktree, copy = project.worktree()
    assert (project.state(), (project / ".git/index").read_bytes()) == (before, index)
    assert copy.content() | {"x.log": b""} == project.content()
    assert (copy.path.name, copy.git("branch", "--show-current"), copy.git("rev-parse", "HEAD")) == (
        "project",
        "bridge/one",
        before[1],
    )
    assert copy.status() == [" D poem", " M a", "?? new", "?? staged"]
    assert git_layout.git_folders(copy.path)[-1] == project / ".git"
    assert (changed(worktree, copy), preview(worktree, Merge(), env).files) == ([], ())
    remove(worktree, False, env)
    assert (copy.path.parent.exists(), project.git("for-each-ref", "refs/bridge")) == (False, "")
    assert [*Path(env["HOME"], "data/kept").iterdir(), *project.path.rglob("*.keep")] == []
    assert (project.git("branch"), len(project.git("worktree", "list").splitlines())) == ("* main", 1)


def test_from_a_subfolder_and_from_another_worktree(project, env):
    first, copy = project.inner("src/empty").worktree()
    assert (copy.path, first.base) == (Path(first.path, "src/empty"), project.git("rev-parse", "HEAD"))
    copy.write({"one": "1\n"})
    second, inner = copy.worktree("two")
    inner.write({"two": "2\n"})
    assert (second.origin, changed(second, inner)) == (first.path, ["two"])
    assert merge(second, Merge(message="Two"), env).paths == ("src/empty/two",)
    assert merge(first, Merge(), env).paths == ("src/empty/one", "src/empty/two")


def test_a_repository_with_no_commit(plain, env):
    plain.git("init", "-q")
    plain.write({"mine": "m\n"})
    worktree, copy = plain.worktree()
    copy.write({"new": "n\n"})
    copy.git("add", "new")
    copy.git("commit", "-qm", "First")
    assert merge(worktree, Merge(), env).paths == ("new",)
    assert plain.git("log", "--format=%s") == "First"
    assert (plain.git("ls-tree", "--name-only", "main"), plain.status()) == ("new", ["?? mine"])


def test_a_folder_without_git(plain, env, poem):
    plain.git("config", "--global", "core.autocrlf", "input")
    plain.write({"poem": poem(), "dos": "a\r\n", "node_modules/x": ""})
    library = plain.inner("library")
    library.git("init", "-q")
    library.commit({"code": "1\n"})
    worktree, copy = plain.worktree()
    assert set(copy.content()) == {"poem", "dos", "library", "library/code"}
    assert len(git_layout.git_folders(copy.path)) == 2
    copy.commit({"poem": poem(one="1")})
    copy.write({"dos": "b\r\n", "library/code": "2\n", "node_modules/y": ""})
    commit(copy.cwd, NewCommit(message="Dos", paths=("dos",)), env)
    plain.write({"poem": poem(nine="9")})
    with pytest.raises(InvalidInput, match="without a message"):
        merge(worktree, Merge(message="Merge"), env)
    assert changed(worktree, copy) == list(merge(worktree, Merge(), env).paths) == ["dos", "library/code", "poem"]
    assert ((plain / "poem").read_text(), (plain / "dos").read_bytes()) == (poem(one="1", nine="9"), b"b\r\n")
    [kept] = Path(env["HOME"]).glob("data/kept/*/*")
    assert plain.git("-C", kept, "log", "--all", "--format=%s").split("\n")[:2] == ["Dos", "More"]
    assert (sorted(os.listdir(plain.path)), copy.path.parent.exists()) == (
        ["dos", "library", "node_modules", "poem"],
        False,
    )


def test_a_folder_that_its_repository_ignores_is_a_project_of_its_own(project):
    ignored = project.inner("old.log")
    ignored.write({"note": "n\n"})
    worktree, copy = ignored.worktree()
    assert (worktree.origin, copy.content()) == (ignored.cwd, {"note": b"n\n"})


def test_what_stops_a_worktree_leaves_nothing(project, env):
    big = project.inner("../big")
    big.write({"film": ""})
    os.truncate(big / "film", starting.MAX_NEW_BYTES + 1)
    project.git("branch", "bridge/taken")
    for folder, name, error in [
        (big, "one", TooLarge),
        (project.inner("../home"), "one", InvalidInput),
        (project, "a..b", InvalidInput),
        (project, "taken", Conflict),
    ]:
        with pytest.raises(error):
            folder.worktree(name)
        assert not Path(env["HOME"], "data/worktrees", name).exists()
    assert project.git("branch") == "  bridge/taken\n* main"


def test_a_merge_joins_both_sides_and_leaves_the_index(project, env, poem):
    (project / "a").chmod(0o600)
    worktree, copy = project.worktree()
    copy.git("mv", "poem", "verse")
    copy.commit({"verse": poem(one="1")})
    shutil.rmtree(copy / "src")
    copy.write({"src": "now a file\n", "a": "2\n", "deep/" + os.fsdecode(b"-\xff *"): "odd\n"})
    (copy / "a").chmod(0o755)
    (copy / "link").symlink_to("/nowhere")
    project.commit({"poem": poem(five="5")})
    project.write({"poem": poem(five="5", nine="9"), "mine": "m\n"})
    index = (project / ".git/index").read_bytes()
    work = copy.content()
    assert merge(worktree, Merge(squash=True), env).paths == (
        "a",
        "deep/-\\xff *",
        "link",
        "poem",
        "src",
        "src/b",
        "verse",
    )
    assert project.content() == work | {"mine": b"m\n", "verse": poem(one="1", five="5", nine="9").encode()}
    assert ((project / ".git/index").read_bytes(), (project / "a").stat().st_mode & 0o777) == (index, 0o700)


def test_a_merge_commits_only_the_sessions_work(project, env, poem):
    project.write({"poem": poem(five="5"), "a": "staged\n"})
    project.git("add", "-A")
    project.write({"poem": poem(five="5", nine="9"), "mine": "m\n"})
    worktree, copy = project.worktree()
    copy.write({"poem": poem(one="1", five="5", nine="9"), "new": "n\n"})
    assert merge(worktree, Merge(message="Work"), env).paths == ("new", "poem")
    assert project.git("log", "--format=%an %s") == "Ada Work\nAda First"
    assert project.git("show", "HEAD:poem") + "\n" == poem(one="1")
    assert project.git("show", ":poem") + "\n" == poem(one="1", five="5")
    assert (project / "poem").read_text() == poem(one="1", five="5", nine="9")
    assert project.status() == ["?? mine", "M  a", "MM poem"]


def test_work_on_uncommitted_files_is_not_committed(project, env):
    project.write({"mine": "m\n"})
    worktree, copy = project.worktree()
    copy.write({"mine": "m\nmore\n"})
    refused(worktree, project, copy, MergeConflict, "mine.*without a message", message="Work")
    assert merge(worktree, Merge(), env).paths == ("mine",)


@pytest.mark.parametrize("message", [None, "Work"])
def test_a_conflict_changes_nothing(project, message):
    worktree, copy = project.worktree()
    copy.write({"a": "theirs\n", "both": "theirs\n", "fine": "f\n", "src/b": "2\n", "kind/file": "k\n"})
    project.write({"a": "ours\n", "both": "ours\n", "kind": "file\n"})
    (project / "src/b").unlink()
    refused(worktree, project, copy, MergeConflict, "changed a, both, kind, src/b in", message)


def test_what_git_does_not_see_is_not_overwritten(project, env):
    outside = project.inner("../outside")
    worktree, copy = project.worktree()
    names = ("x.log", "link.log/file", "folder.log", "same.log", "a")
    copy.write({".gitignore": "", **dict.fromkeys(names, "theirs\n")})
    project.git("update-index", "--assume-unchanged", "a")
    project.write({"x.log": "ours\n", "folder.log/kept": "", "same.log": "theirs\n", "a": "hidden\n"})
    (project / "link.log").symlink_to(outside.path)
    refused(worktree, project, copy, MergeConflict, ": a, folder.log/kept, link.log, x.log in")
    for name in ("x.log", "folder.log/kept", "link.log"):
        (project / name).unlink()
    project.write({"a": "a\n"})
    work = copy.content()
    merge(worktree, Merge(), env)
    assert (project.content(), outside.content()) == (work, {})


def test_untracking_a_file_does_not_delete_it(project, env):
    worktree, copy = project.worktree()
    copy.git("rm", "--cached", "a")
    copy.commit({".gitignore": "a\n"})
    merge(worktree, Merge(), env)
    assert ((project / "a").read_text(), project.git("ls-files", "a"), project.status()) == ("a\n", "", [])


def test_a_merge_that_fails_late_is_taken_back(project, monkeypatch):
    worktree, copy = project.worktree()
    shutil.rmtree(copy / "src")
    copy.write({"a": "2\n", "new/deep/file": "n\n", "src": "file\n", "z": "z\n"})
    project.write({".git/refs/heads/main.lock": ""})
    refused(worktree, project, copy, Conflict, "cannot lock", message="Work")

    def failing(real, old, new, **options):
        if new == "z":
            raise OSError("No space left")
        real(old, new, **options)

    for name in ("rename", "link"):
        monkeypatch.setattr(os, name, partial(failing, getattr(os, name)))
    refused(worktree, project, copy, StorageError, "No space left")


def test_workers_start_and_finish_together(project, env, poem):
    def work(pair):
        worktree, copy = project.worktree(pair[0])
        copy.write({"poem": poem(**dict([pair]))})
        return worktree

    edits = {"one": "1", "five": "5", "nine": "9"}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: merge(each, Merge(message="Work"), env), list(pool.map(work, edits.items()))))
    assert ((project / "poem").read_text(), project.status()) == (poem(**edits), [])


def test_work_in_an_inner_repository_is_not_lost(project, env):
    library = project.inner("../library")
    library.git("init", "-q")
    library.commit({"code": "1\n"})
    local = ("-c", "protocol.file.allow=always", "submodule")
    project.git(*local, "add", library.path, "library")
    project.commit({})
    worktree, copy = project.worktree()
    assert preview(worktree, Merge(), env).blocker is None
    copy.git(*local, "update", "--init")
    assert preview(worktree, Merge(), env).blocker is None
    copy.write({"library/code": "2\n", "app/code": "1\n"})
    copy.inner("app").git("init", "-q")
    refused(worktree, project, copy, Conflict, "app, library")
    with pytest.raises(WouldLoseWork, match="app, library"):
        remove(worktree, False, env)


@pytest.mark.parametrize("gone", ["nothing", "worktree", "origin", "both"])
def test_removing_asks_before_work_is_lost(project, env, gone):
    worktree, copy = project.worktree()
    copy.commit({"a": "2\n", "new": "n\n"})
    for folder in {"worktree": [copy], "origin": [project], "both": [copy, project]}.get(gone, []):
        shutil.rmtree(folder.path)
    if gone != "nothing":
        with pytest.raises(NotFound):
            merge(worktree, Merge(), env)
    if gone != "both":
        with pytest.raises(WouldLoseWork, match="may hold work" if gone == "origin" else "on no other branch: .* More"):
            remove(worktree, False, env)
    remove(worktree, True, env)
    remove(worktree, False, env)
    assert not copy.path.parent.exists()
    if project.path.exists():
        assert (project.git("branch"), len(project.git("worktree", "list").splitlines())) == ("* main", 1)
