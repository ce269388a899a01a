"""Reviewing, committing, merging and discarding."""

from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.support.browser import accessibility_faults, button, field
from tests.support.repository import git


@pytest.fixture
async def session(hub, repository):
    return await hub.session("codex", repository, "workspace", worktree=True)


@pytest.fixture
async def worktree(session):
    folder = Path((await session.state())["cwd"])
    (folder / "a.txt").write_text("two\n")
    (folder / "b.txt").write_text("new\n")
    return folder


async def test_comments_go_back_as_one_message(visit, session, worktree, machine):
    page = await visit(session, "/changes")
    await button(page, "Comment on removed line 1").click()
    await expect(field(page, "Your comment on a.txt:1")).to_be_focused()
    await page.keyboard.type("Keep this")
    await button(page, "Comment on line 1").last.click()
    await field(page, "Your comment on b.txt:1").fill("Why?")
    (worktree / "b.txt").write_text("newer\n")
    await page.reload()
    await expect(page.get_by_text("b.txt:1 has changed since")).to_be_visible()
    await button(page, "Send 2 comments").click()
    await session.completed()
    assert machine.model_saw("a.txt:1 (removed)\n> one\nKeep this\n\nb.txt:1\n> new\nWhy?")
    await expect(page.locator(".asked")).to_have_count(1)


async def test_commit_a_conflict_and_a_merge(visit, session, worktree, repository):
    page = await visit(session, "/changes")
    await button(page, "Commit…").click()
    await field(page, "Commit message").fill("Count on")
    await field(page, "b.txt").uncheck()
    await button(page, "Commit").click()
    await expect(page.locator(".changes")).to_contain_text("Count on")
    assert git(worktree, "status", "--short") == "?? b.txt\n"

    (repository / "a.txt").write_text("three\n")
    git(repository, "commit", "-qam", "Clash")
    await button(page, "Merge…").click()
    await button(page, "Merge").click()
    await expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("a.txt")
    assert await accessibility_faults(page) == []
    assert (repository / "a.txt").read_text() == "three\n"
    git(repository, "revert", "--no-edit", "HEAD")
    await button(page, "Merge").click()
    await expect(page.get_by_text("The worktree was merged.")).to_be_visible()
    assert [(repository / name).read_text() for name in ("a.txt", "b.txt")] == ["two\n", "new\n"]


async def test_discarding_asks_before_it_loses_work(visit, session, worktree):
    page = await visit(session, "/changes")
    await button(page, "Discard…").click()
    await button(page, "Discard").click()
    await expect(page.get_by_role("alert")).to_contain_text("nowhere else")
    assert (worktree / "b.txt").exists()
    await field(page, "Delete its unmerged work for good").check()
    await button(page, "Discard").click()
    await expect(page.get_by_text("The worktree was discarded.")).to_be_visible()
    assert not worktree.exists()
