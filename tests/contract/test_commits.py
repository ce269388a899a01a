"""On each host, a commit that would take the person's uncommitted work waits for them."""

from pathlib import Path

import pytest

from tests.support.repository import git, make_repository


@pytest.mark.one_host("codex")
@pytest.mark.release
async def test_a_commit_of_the_persons_work_needs_their_word(host, shared_machine, machine, workspace):
    make_repository(workspace)
    (workspace / "diary.txt").write_text("Dear diary\n")
    session = await shared_machine[1].session(host, workspace, "workspace", worktree=True)
    copy = Path((await session.state())["cwd"])
    everything = {"shell": "git add -A && git commit -m All"}
    await session.turn([everything, {"shell": "touch own && git add own && git commit -m Own"}], unattended=True)
    assert git(copy, "log", "-1", "--format=%s", "--name-only").split() == ["Own", "own"]
    assert machine.model_saw("commit your own files by name")

    await session.send([everything])
    await session.card()  # the one that nobody was there to answer
    card = await session.card()
    assert "diary.txt" in card["permission"]["reason"]
    await session.answer(card)
    await session.completed()
    assert git(copy, "log", "-1", "--format=%s", "--name-only").split() == ["All", "diary.txt"]
    await session.stop(release=True)
