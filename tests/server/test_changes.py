"""The routes of changes and worktrees, and their races with turns."""

import asyncio
import threading
from pathlib import Path

import pytest

from bridge.hub.git import worktrees
from tests.support.repository import git, make_repository
from tests.support.waiting import until


@pytest.fixture
def context(two_hosts):
    return two_hosts


@pytest.fixture
async def session(api, workspace):
    """In a worktree, in which `a.txt` has changed."""
    make_repository(workspace)
    session = await api.session("fake", workspace, worktree=True)
    session.cwd = Path((await session.state())["cwd"])
    (session.cwd / "a.txt").write_text("two\n")
    return session


@pytest.fixture
async def slow_merge(session, monkeypatch):
    """A merge that is under way. Calling this lets it finish."""
    begun, may_go_on, merge = threading.Event(), threading.Event(), worktrees.merge

    def held(*arguments):
        begun.set()
        may_go_on.wait(30)
        return merge(*arguments)

    async def finish():
        may_go_on.set()
        assert await merging == 200

    monkeypatch.setattr(worktrees, "merge", held)
    merging = asyncio.create_task(status_of(session, "merge"))
    await until(begun.is_set)
    yield finish
    may_go_on.set()


async def post(session, route, **body):
    return await session.api.request("POST", f"sessions/{session.id}/{route}", body)


async def status_of(session, route, **body):
    return (await post(session, route, **body))[0]


async def changes(session):
    return await session.api.ok("GET", f"sessions/{session.id}/changes")


async def test_work_is_shown_committed_and_merged(session, workspace):
    (session.cwd / "b.bin").write_bytes(b"\0")
    edited, binary = sorted((await changes(session))["files"], key=lambda file: file["path"])
    assert (binary["left_out"], binary["hunks"], edited["hunks"]) == ("binary", "", "@@ -1 +1 @@\n-one\n+two\n")
    status, made = await post(session, "commit", message="Count on", paths=["a.txt"])
    assert (status, (await changes(session))["commits"]) == (201, [{"id": made["id"], "subject": "Count on"}])
    assert (workspace / "a.txt").read_text() == "one\n"

    status, merged = await post(session, "merge", message="Land it")
    assert (status, merged["worktree"]["state"], session.cwd.exists()) == (200, "merged", False)
    assert ((workspace / "a.txt").read_text(), git(workspace, "log", "--format=%s")) == (
        "two\n",
        "Land it\nCount on\nFirst\n",
    )
    assert (await changes(session))["files"] == []
    later = {
        "merge": {},
        "discard": {},
        "commit": {"message": "x"},
        "messages": {"text": "x"},
        "move": {"host": "other"},
    }
    for route, body in later.items():
        status, refusal = await post(session, route, **body)
        assert (status, "merged" in refusal["error"]["message"]) == (409, True)


async def test_work_is_lost_only_by_force(session, workspace):
    (workspace / "a.txt").write_text("mine\n")
    for route, code in (("merge", "merge_conflict"), ("discard", "would_lose_work")):
        status, refusal = await post(session, route)
        assert (status, refusal["error"]["code"], (session.cwd / "a.txt").read_text()) == (409, code, "two\n")
    assert (await post(session, "discard", force=True))[1]["worktree"]["state"] == "discarded"
    assert (session.cwd.exists(), (workspace / "a.txt").read_text()) == (False, "mine\n")


@pytest.mark.parametrize(
    "whose",
    [
        "its own",
        pytest.param("a visitor's", marks=pytest.mark.release),
        pytest.param("its successor's", marks=pytest.mark.release),
    ],
)
async def test_a_running_turn_keeps_the_worktree(api, session, fake, whose):
    worker = await api.session("fake", session.cwd) if whose == "a visitor's" else session
    if whose == "its successor's":
        await post(session, "move", host="other", text="begin")
    else:
        await worker.send("begin")
    agent = await fake.prompted()
    assert [await status_of(session, "merge"), await status_of(session, "discard", force=True)] == [409, 409]
    assert await status_of(session, "commit", message="Meanwhile") == 201
    agent.end()
    assert (await status_of(session, "merge"), agent.closed) == (200, True)
    assert {each.worktree.state for each in api.hub.sessions() if each.worktree} == {"merged"}


async def test_nothing_starts_in_a_worktree_that_is_being_merged(session, slow_merge, fake):
    accepted = await session.send("one more thing")
    rivals = asyncio.gather(
        status_of(session, "move", host="other", text="go"),
        status_of(session, "commit", message="Late"),
        status_of(session, "discard", force=True),
    )
    await asyncio.sleep(0.1)
    await slow_merge()
    assert await rivals == [409] * 3
    stored = await session.stored()
    assert [each["message"] for each in stored if each["type"] == "message.dropped"] == [accepted["message"]]
    assert any("not sent" in each["text"] for each in stored if each["type"] == "notice")
    assert (fake.sessions, (await session.state())["status"]) == ([], "idle")


async def test_bad_input_changes_nothing(session, workspace):
    requests = [
        *(("commit", {"message": message}) for message in (None, " ", "a\0b")),
        *(("commit", {"message": "x", "paths": paths}) for paths in ([], ["nope"], ["../a.txt"], ["a\0"], "a.txt")),
        *(("merge", {"message": message}) for message in ("", "a\0b")),
        ("discard", {"force": "yes"}),
    ]
    before = await changes(session)
    for route, body in requests:
        assert await status_of(session, route, **body) == 400, (route, body)
    assert (await changes(session), (workspace / "a.txt").read_text()) == (before, "one\n")


async def test_a_session_with_no_worktree_or_repository(api, workspace):
    plain = await api.session("fake", workspace)
    assert (await changes(plain))["repository"] is False
    assert await status_of(plain, "commit", message="x") == 400
    assert [await status_of(plain, route) for route in ("merge", "discard")] == [409, 409]
    plain.id = "nope"
    assert [await status_of(plain, route) for route in ("merge", "discard")] == [404, 404]
    assert (await api.request("GET", "sessions/nope/changes"))[0] == 404


async def test_a_secret_is_listed_without_its_text(api, tmp_path):
    (home := tmp_path / "home").mkdir(exist_ok=True)
    make_repository(home)
    session = await api.session("fake", home)
    (home / ".netrc").write_text("password hush\n")
    [file] = (await changes(session))["files"]
    assert (file["path"], file["left_out"], file["hunks"]) == (".netrc", "secret", "")
