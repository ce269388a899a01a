"""What a merge lands, and what a merge or a discard keeps, for the states in which git can leave a worktree."""

import os
import re
from pathlib import Path

import pytest

from bridge.hub.git import worktrees
from bridge.model.events import SessionUpdated
from tests.hub.git.conftest import Folder, env, plain, poem, project

__all__ = ["env", "plain", "poem", "project"]


class Copy(Folder):
    """A session's worktree."""

    def __init__(self, session, state, env):
        super().__init__(state["worktree"]["path"], env)
        self.session, self.branch = session, state["worktree"]["branch"]

    async def post(self, route, **body):
        return await self.session.api.request("POST", f"sessions/{self.session.id}/{route}", body)

    async def ok(self, route, **body):
        answer = await self.session.api.ok("POST", f"sessions/{self.session.id}/{route}", body)
        return answer["worktree"].get("outcome", "") if "worktree" in answer else answer

    async def refusal(self, route, **body):
        status, answer = await self.post(route, **body)
        assert (status, self.path.exists()) == (409, True), answer
        return answer["error"]["message"]

    async def changes(self):
        return await self.session.api.ok("GET", f"sessions/{self.session.id}/changes")

    async def listed(self):
        return [file["path"] for file in (await self.changes())["files"]]

    def commit_only(self, files, message):
        self.write(files)
        self.git("add", *files)
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def start(api, project):
    project.git("config", "user.name", "Ada")
    project.git("config", "user.email", "ada@example.invalid")

    async def start(folder=project):
        session = await api.session("fake", folder.path, worktree=True)
        return Copy(session, await session.state(), project.env)

    return start


def log(folder, *more):
    return folder.git("log", "--format=%s", *more).split("\n")


def published(project):
    """All that `git push --mirror` would send."""
    return project.git("log", "-p", "--glob=refs/*")


def kept_in(outcome, name):
    return Path(re.search(rf"kept in (\S+/{name})", outcome)[1])


async def test_a_merge_names_what_git_has_left_half_done(project, start):
    project.git("switch", "-qc", "other")
    other = project.commit({"a": "other\n"}, "Other")
    project.git("switch", "-q", "main")
    copy = await start()
    copy.commit({"a": "mine\n"}, "Mine")
    copy.commit({"a": "mine again\n"}, "Again")
    project.write({"../patch": project.git("format-patch", "-1", "--stdout", other) + "\n"})
    before = project.state()
    for begin, words, end in [
        ("checkout HEAD~1", 'detached HEAD, which lacks 1 commit .* "Again"', f"switch {copy.branch}"),
        ("switch other", "is on other, which lacks 2 commits", f"switch {copy.branch}"),
        ("rebase other", "A rebase is in progress", "rebase --abort"),
        ("merge other", "A merge is in progress", "merge --abort"),
        ("cherry-pick other", "A cherry-pick is in progress", "cherry-pick --abort"),
        ("revert HEAD~1", "A revert is in progress", "revert --abort"),
        (f"am {project / '../patch'}", "`git am` is in progress", "am --abort"),
        ("bisect start", "A bisect is in progress", "bisect reset"),
        ("cherry-pick -n other", "unresolved conflicts in a", "reset --hard"),
    ]:
        copy.git(*begin.split(), check=False)
        assert re.search(words, await copy.refusal("merge", message="Work")), begin
        copy.git(*end.split())
    assert project.state() == before


async def test_conflict_markers_are_not_committed(project, start):
    copy = await start()
    project.git("switch", "-qc", "other")
    project.commit({"a": "other\n"})
    project.git("switch", "-q", "main")
    copy.commit({"a": "mine\n"})
    copy.git("merge", "other", check=False)
    assert "merge is in progress" in await copy.refusal("merge", message="Work")
    assert "merge is in progress" in await copy.refusal("discard")
    assert "merge is in progress" in (await copy.ok("merge/preview"))["blocker"]
    assert project.git("show", "HEAD:a") == "a"


async def test_commits_that_head_has_left_are_work_and_get_a_ref(project, start):
    copy = await start()
    copy.git("switch", "-q", "--detach")
    detached = copy.commit({"one": "1\n"}, "Detached")
    copy.git("switch", "-q", copy.branch)
    copy.commit({"two": "2\n"}, "Amended")
    copy.git("commit", "-q", "--amend", "-m", "Rebased")
    project.commit({"mine": "m\n"})
    copy.git("rebase", "-q", "main")
    copy.git("commit", "-q", "--amend", "-m", "Reset")
    reset = copy.git("rev-parse", "HEAD")
    copy.git("reset", "-q", "--hard", "main")
    assert "Detached" in await copy.refusal("discard")
    refs = re.findall(r"refs/bridge/kept/[\w-]+", await copy.ok("discard", force=True))
    assert {project.git("rev-parse", ref) for ref in refs} == {detached, reset}


@pytest.mark.parametrize("has_moved", [False, True])
async def test_commits_land_with_their_ids(project, start, poem, has_moved):
    project.write({"poem": poem(nine="9")})
    copy = await start()
    made = copy.commit_only({"a": "2\n"}, "Mine")
    copy.write({"poem": poem(one="1", nine="9")})
    if has_moved:
        Copy.commit_only(project, {"theirs": "t\n"}, "Theirs")
    await copy.ok("merge")
    assert project.git("rev-parse", "main^2" if has_moved else "main") == made
    assert (project.status(), (project / "poem").read_text()) == ([" M poem"], poem(one="1", nine="9"))
    assert project.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


@pytest.mark.parametrize(
    ("body", "subjects", "status"),
    [
        ({"message": "Top"}, ["Top", "Mine", "First"], []),
        ({"message": "Top", "squash": True}, ["Top", "First"], []),
        ({"squash": True}, ["First"], [" M a"]),
    ],
)
async def test_a_message_and_squash(project, start, body, subjects, status):
    copy = await start()
    made = copy.commit({"a": "2\n"}, "Mine")
    await copy.ok("merge", **body)
    assert (log(project, "--topo-order"), project.status()) == (subjects, status)
    assert project.git("for-each-ref", "--contains", made)


async def test_the_diff_is_all_that_lands(project, start):
    copy = await start(project.inner("src"))
    copy.git("update-index", "--assume-unchanged", "a")
    copy.git("update-index", "--skip-worktree", "poem")
    copy.write({"a": "2\n", "poem": "short\n", "src/b": "staged\n"})
    copy.git("add", "src/b")
    copy.write({"src/b": "b\n"})
    assert await copy.listed() == ["../a", "../poem"]
    token = (await copy.changes())["token"]
    copy.write({"late": "l\n"})
    assert "changed since you looked" in await copy.refusal("merge", token=token)
    (copy / "late").unlink()
    outcome = await copy.ok("merge", token=token)
    assert (project.status(), (kept_in(outcome, "staged") / "src/b").read_text()) == ([" M a", " M poem"], "staged\n")


async def test_the_target_is_named_and_gets_only_the_sessions_commits(project, start):
    project.git("branch", "release")
    project.commit({"unreleased": "u\n"}, "Unreleased")
    copy = await start()
    copy.write({"a": "2\n"})
    copy.git("commit", "-qam", "Fix\n\nWhy.", "--author", "Bo <bo@example.invalid>")
    project.git("switch", "-q", "release")
    preview = await copy.ok("merge/preview")
    assert (preview["target"], preview["files"], len(preview["commits"])) == ("release", ["a"], 1)
    assert "is on release, not on main" in await copy.refusal("merge", target="main")
    assert "on release, with 1 commit." in await copy.ok("merge", target="release")
    assert (project.git("log", "--format=%an %B"), project.status()) == ("Bo Fix\n\nWhy.\n\nAda First", [])


async def test_upstreams_commits_do_not_land(project, start):
    project.git("clone", "-q", ".", "../upstream")
    project.inner("../upstream").commit({"theirs": "t\n"}, "Theirs")
    project.git("remote", "add", "origin", project / "../upstream")
    project.commit({"unpushed": "u\n"}, "Unpushed")
    project.write({"diary.txt": "dear\n"})
    copy = await start()
    copy.commit_only({"a": "2\n"}, "Mine")
    copy.git("pull", "-q", "--rebase", "origin", "main")
    assert await copy.listed() == ["a"]
    await copy.ok("merge")
    assert (log(project), project.status()) == (["Mine", "Unpushed", "First"], ["?? diary.txt"])


async def test_no_ref_holds_the_persons_uncommitted_work(project, start, poem):
    project.write({"diary.txt": "dear diary\n", "poem": poem(nine="secret nine")})
    copy = await start()
    assert ((copy / "diary.txt").read_text(), re.findall("diary|secret", published(project))) == ("dear diary\n", [])
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    copy.commit({"poem": poem(one="1", nine="secret nine")}, "Everything")
    assert await copy.listed() == ["poem"]
    await copy.ok("merge")
    assert (log(project), re.findall("diary|secret", published(project))) == (["Everything", "First"], [])
    assert (project.git("show", "HEAD:poem"), project.status()) == (poem(one="1").strip(), [" M poem", "?? diary.txt"])


async def test_commits_that_build_on_uncommitted_work_are_set_aside(project, start):
    project.write({"diary.txt": "dear diary\n"})
    copy = await start()
    made = copy.commit({"diary.txt": "dear diary\nmore\n"})
    outcome = await copy.ok("merge")
    ref, repository = re.search(r"kept as (\S+) in (\S+)\.", outcome).groups()
    assert (project.git("-C", repository, "rev-parse", ref), "diary" in published(project)) == (made, False)
    assert ((project / "diary.txt").read_text(), log(project)) == ("dear diary\nmore\n", ["First"])


async def test_clearing_the_worktree_does_not_clear_the_project(project, start, poem):
    project.write({"diary.txt": "dear\n", "poem": poem(nine="9"), "a": "mine\n"})
    copy = await start()
    copy.git("reset", "-q", "--hard")
    copy.git("clean", "-qfd")
    copy.write({"poem": poem(one="1"), "a": "theirs\n"})
    assert await copy.listed() == ["a", "poem"]
    outcome = await copy.ok("merge")
    assert [(project / name).read_text() for name in ("diary.txt", "poem")] == ["dear\n", poem(one="1", nine="9")]
    assert ("changes to diary.txt" in outcome, (kept_in(outcome, "yours") / "a").read_text()) == (True, "mine\n")


async def test_renaming_an_untracked_file_is_work(project, start):
    project.write({"notes": "dear diary\n"})
    copy = await start()
    (copy / "notes").rename(copy / "src/notes")
    assert "builds on changes of yours" in await copy.refusal("merge", message="Move")
    await copy.ok("merge")
    assert project.status() == ["?? src/notes"]


async def test_commits_that_the_person_merged_by_hand_are_no_longer_its_work(project, start):
    copy = await start()
    project.git("merge", "-q", copy.commit({"a": "2\n"}, "One"))
    project.commit({"a": "3\n"})
    copy.commit({"new": "n\n"}, "Two")
    assert await copy.listed() == ["new"]
    await copy.ok("merge")
    assert ((project / "a").read_text(), project.status()) == ("3\n", [])


async def test_an_edited_file_that_a_filter_encrypts_stays_as_it_is(project, start):
    project.git("config", "filter.crypt.clean", "tr a-z n-za-m")
    project.commit({".gitattributes": "vault filter=crypt\n", "vault": "old\n"})
    project.write({"vault": "secret\n"})
    copy = await start()
    assert "secret" not in published(project)
    os.utime(copy / "vault", (1e9, 1e9))  # git reads a file again if it is as new as the index
    copy.commit({"new": "n\n"})
    await copy.ok("merge")
    assert ((project / "vault").read_text(), project.status()) == ("secret\n", [" M vault", "?? new"])


async def test_a_worktree_has_the_plain_text_of_encrypted_files(project, start):
    """The filter looks for its key where git-crypt does."""
    project.write({".git/git-crypt/key": "n-za-m"})
    for way in ("clean", "smudge"):
        project.git("config", f"filter.crypt.{way}", 'tr a-z "$(cat "$(git rev-parse --git-dir)/git-crypt/key")"')
    project.write({".gitattributes": "*.sec filter=crypt\n", "old.sec": "old\n"})
    os.utime(project / "old.sec", (1e9, 1e9))  # so that git trusts its index
    project.commit({})
    copy = await start()
    assert ((copy / "old.sec").read_text(), copy.status()) == ("old\n", [])
    copy.write({"new.sec": "secret\n"})
    os.utime(copy / "new.sec", (1e9, 1e9))
    copy.commit({})
    copy.write({"old.sec": "old\nmore\n"})
    await copy.ok("merge")
    assert [(project / name).read_text() for name in ("old.sec", "new.sec")] == ["old\nmore\n", "secret\n"]
    assert (project.status(), "secret" in published(project)) == ([" M old.sec"], False)


async def test_a_kept_version_is_the_file_and_not_its_blob(project, env):
    for way in ("clean", "smudge"):
        project.git("config", "--global", f"filter.store.{way}", "tr a-z n-za-m")
    project.commit({".gitattributes": "big filter=store\n"})
    worktree, copy = project.worktree()
    copy.write({"big": "staged\n"})
    copy.git("add", "big")
    copy.write({"big": "later\n"})
    outcome = " ".join(worktrees.remove(worktree, True, env).notes)
    assert (kept_in(outcome, "staged") / "big").read_text() == "staged\n"


async def test_its_commits_land_after_the_reflog_has_expired(project, start):
    copy = await start()
    copy.git("switch", "-qc", "feature")
    made = copy.commit({"new": "n\n"})
    copy.git("update-ref", "refs/remotes/origin/feature", made)
    project.git("reflog", "expire", "--expire=now", "--all")
    assert await copy.listed() == ["new"]
    await copy.ok("merge")
    assert project.git("rev-parse", "HEAD") == made


async def test_a_commit_with_the_same_subject_is_no_copy(project, start):
    copy = await start()
    first = copy.commit({"one": "1\n"}, "Work")
    copy.git("checkout", "-q", "HEAD~1")
    copy.commit({"two": "2\n"}, "Work")
    assert "lacks 1 commit" in await copy.refusal("merge")
    copy.git("cherry-pick", first)
    await copy.ok("merge")
    amended = await start()
    amended.commit({"three": "3\n"}, "Draft")
    amended.git("switch", "-qc", "feature")
    amended.write({"three": "three\n"})
    amended.git("commit", "-qam", "Three", "--amend")
    await amended.ok("merge")
    assert log(project) == ["Three", "Work", "Work", "First"]


async def test_a_workers_kept_commits_do_not_publish_what_its_lead_committed(project, start):
    project.write({"diary.txt": "dear diary\n"})
    lead = await start()
    lead.commit({"one": "1\n"}, "Everything")
    inner = await start(lead)
    inner.commit({"two": "2\n"}, "Two")
    outcome = await inner.ok("discard", force=True)
    await lead.ok("merge")
    assert "diary" not in published(project)
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    ref, repository = re.search(r"kept as (\S+) in (\S+)\.", outcome).groups()
    assert log(Folder(repository, project.env), "-p", "-s", ref) == ["Two", "Everything", "First"]


async def test_a_branch_that_began_with_the_snapshot(api, project, start):
    """As 0.1.0 stored them."""
    project.write({"diary.txt": "dear diary\n"})
    for route, body in (("discard", {"force": True}), ("merge", {})):
        copy = await start()
        live = api.hub.drive(copy.session.id)
        copy.git("reset", "-q", "--hard", live.state.worktree.base)
        live.journal.record(SessionUpdated(worktree=live.state.worktree.model_copy(update={"start": None})))
        copy.commit({"a": "2\n"}, "Mine")
        assert await copy.listed() == ["a"]
        assert "repository.git" in await copy.ok(route, **body)
        assert "diary" not in published(project)
    assert (log(project), project.status()) == (["Mine", "First"], ["?? diary.txt"])


async def test_a_worktree_of_a_worktree(project, start):
    project.write({"diary.txt": "dear diary\n"})
    lead = await start()
    lead.commit_only({"one": "1\n"}, "One")
    inner = await start(lead)
    inner.commit_only({"two": "2\n"}, "Two")
    inner.write({"three": "3\n"})
    assert await inner.listed() == ["three", "two"]
    await inner.ok("merge")
    assert await lead.listed() == ["one", "three", "two"]
    await lead.ok("merge", message="Three")
    assert (log(project), project.status()) == (["Three", "Two", "One", "First"], ["?? diary.txt"])


async def test_ignored_output_is_listed_and_kept(project, start):
    project.commit({".gitignore": "out/\n.env\nnode_modules/\n*.pyc\ntarget/\n"})
    copy = await start()
    copy.write({"node_modules/x/y.js": "", "new/x.pyc": "", "target/CACHEDIR.TAG": "", "target/big": ""})
    copy.write({"out/report.html": "report", ".env": "KEY=1"})
    assert ".env, out/report.html." in await copy.refusal("discard")
    assert (
        (await copy.changes())["ignored"] == (await copy.ok("merge/preview"))["ignored"] == [".env", "out/report.html"]
    )
    kept = Folder(kept_in(await copy.ok("merge"), "files"), project.env)
    assert kept.content() == {".env": b"KEY=1", "out": True, "out/report.html": b"report"}


async def test_a_merges_commit_runs_the_hooks_and_takes_no_key(project, start):
    project.write({".git/hooks/pre-commit": "#!/bin/sh\n! git diff --cached | grep TODO\n"})
    (project / ".git/hooks/pre-commit").chmod(0o755)
    copy = await start()
    copy.write({"a": "TODO\n", ".env": "KEY=1\n"})
    assert "+TODO" in await copy.refusal("merge", message="Work", hooks="unconfined")
    assert project.status() == []
    copy.write({"a": "done\n"})
    assert "may hold keys: .env" in await copy.ok("merge", message="Work", hooks="unconfined")
    assert (log(project), project.status()) == (["Work", "First"], ["?? .env"])


@pytest.mark.parametrize("how", ["in place", "by rename", "through a descriptor"])
async def test_a_file_that_is_saved_as_it_is_replaced(project, start, monkeypatch, how):
    copy, rename = await start(), os.rename
    copy.write({"a": "2\n", "poem": "short\n"})

    def saving_first(old, new, **options):
        if old == "poem":
            monkeypatch.undo()
            project.write({"poem" if how == "in place" else "poem~": "saved\n"})
            if how == "by rename":
                rename(project / "poem~", project / "poem")
        rename(old, new, **options)

    if how == "through a descriptor":
        with (project / "poem").open("r+") as editor:
            status, _ = await copy.post("merge")
            editor.truncate(editor.write("saved\n"))
    else:
        monkeypatch.setattr(os, "rename", saving_first)
        status, _ = await copy.post("merge")
    assert (status, (project / "poem").read_text(), project.status()) == (409, "saved\n", [" M poem"])
    assert list(project.path.glob(".bridge-*")) == []
