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


async def lose_a_reply(page, route, action):
    """The hub does it, the page does not hear so, and the person tries again."""

    async def lose(request):
        await request.fetch()
        await request.abort()

    await page.route(f"**/{route}", lose, times=1)
    await action.click()
    await expect(page.get_by_text("The hub cannot be reached.")).to_be_visible()
    await action.click()


@pytest.mark.release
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
    await lose_a_reply(page, "messages", button(page, "Send 2 comments"))
    await session.completed()
    assert machine.model_saw("a.txt:1 (removed)\n> one\nKeep this\n\nb.txt:1\n> new\nWhy?")
    await expect(page.locator(".asked")).to_have_count(1)


@pytest.mark.release
async def test_commit_a_conflict_and_a_merge(visit, session, worktree, repository):
    (worktree / ".env").write_text("A=1\n")
    hook = repository / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\nseq 60; echo 'a.txt: <b>too long</b>'; exit 1\n")
    hook.chmod(0o755)
    page = await visit(session, "/changes")
    dialog = page.get_by_role("dialog")
    await button(page, "Commit…").click()
    await field(page, "Commit message").fill("Count on")
    await field(page, "b.txt").uncheck()
    await page.mouse.click(2, 2)
    await page.reload()
    await button(page, "Commit…").click()
    await expect(field(page, "Commit message")).to_have_value("Count on")
    await button(page, "Commit").click()
    await expect(dialog).to_contain_text("a.txt: <b>too long</b>")
    await expect(dialog.get_by_role("alert")).to_be_in_viewport()
    assert await accessibility_faults(page) == []
    hook.write_text("#!/bin/sh\necho All tidy\n")
    await lose_a_reply(page, "commit", button(page, "Commit"))
    await expect(page.locator(".changes")).to_contain_text("All tidy")
    await expect(page.locator(".changes")).to_contain_text("Count on")
    assert git(worktree, "status", "--short") == "?? .env\n?? b.txt\n"

    git(repository, "switch", "-qc", "release")
    (worktree / "b.txt").write_text("newer\n")
    await button(page, "Merge…").click()
    await expect(dialog).to_contain_text("Merge into release")
    await expect(dialog).to_contain_text(session.id[:8])
    await button(page, "Show the new diff").click()
    await expect(page.locator(".changes")).to_contain_text("newer")

    (repository / "a.txt").write_text("three\n")
    git(repository, "commit", "-qam", "Clash")
    await button(page, "Merge…").click()
    await expect(dialog).to_contain_text("Count on")
    await expect(dialog.get_by_role("alert")).to_contain_text("a.txt")
    assert await accessibility_faults(page) == []
    assert (repository / "a.txt").read_text() == "three\n"
    git(repository, "revert", "--no-edit", "HEAD")
    await lose_a_reply(page, "merge", button(page, "Merge"))
    await expect(dialog).to_have_count(0)
    await expect(page.get_by_text("The worktree was merged.")).to_be_visible()
    assert [(repository / name).read_text() for name in ("a.txt", "b.txt")] == ["two\n", "newer\n"]


@pytest.mark.release
async def test_the_index_leads_to_a_folded_file(visit, api, repository):
    session = await api.session("fake", repository, "workspace", worktree=True)
    folder = Path((await session.state())["cwd"])
    for number in range(22):
        (folder / f"{number:02} & #.txt").write_text(f"text of {number}\n")
    page = await visit(session, "/changes", width=375)
    await button(page, "Go to a file").click()
    await expect(page.get_by_text("text of 21")).to_have_count(0)
    assert await accessibility_faults(page) == []
    await page.locator(".file-index").get_by_role("button", name="21 & #.txt").click()
    await expect(page.get_by_text("text of 21")).to_be_in_viewport()


async def test_discarding_asks_before_it_loses_work(visit, session, worktree):
    page = await visit(session, "/changes")
    await button(page, "Discard…").click()
    await button(page, "Discard").click()
    await expect(page.get_by_role("alert")).to_contain_text("b.txt")
    assert (worktree / "b.txt").exists()
    await field(page, "Force: set its unmerged work aside, and discard it").check()
    await button(page, "Discard").click()
    await expect(page.get_by_text("The worktree was discarded.")).to_be_visible()
    assert not worktree.exists()


@pytest.mark.release
async def test_a_turn_is_read_side_by_side_and_a_hunk_reverted(visit, hub, repository):
    cart, middle = repository / "cart.py", "".join(f"x{number} = {number}\n" for number in range(12))
    cart.write_text(before := f"def total():\n    return 1\n{middle}name = '<b>old</b>'\n")
    session = await hub.session("codex", repository, "workspace")
    await session.turn([{"shell": "cat cart.py a.txt"}, {"shell": "sed -i 's/return 1/return 2/; s/old/new/' cart.py"}])
    await session.turn([{"shell": "echo two > a.txt"}])
    page = await visit(session, "/changes")
    files = page.locator(".revertible .subject")
    await expect(files).to_have_text(["a.txt", "cart.py"])
    await expect(page.locator(".line.added .hljs-keyword")).to_have_text("return")
    await expect(page.locator(".line.added")).to_have_count(3)

    await field(page, "Show").select_option("?turn=1")
    await expect(files).to_have_text(["cart.py"])
    await button(page, "Side by side").click()
    await expect(page.locator(".pair:has(.removed)").last.locator(".text")).to_have_text(
        ["name = '<b>old</b>'", "name = '<b>new</b>'"]
    )
    await button(page, "Comment on line 2").click()
    await expect(field(page, "Your comment on cart.py:2")).to_be_focused()
    await button(page, "Revert hunk 2 of cart.py").click()
    await expect(page.get_by_text("Reverted the change at line 15 of cart.py.")).to_be_visible()
    assert cart.read_text() == before.replace("return 1", "return 2")
    assert await accessibility_faults(page) == []
    await page.reload()
    await button(page, "Undo").click()
    await expect(page.get_by_text("Brought back")).to_be_visible()
    assert "<b>new</b>" in cart.read_text()

    (repository / "a.txt").write_text("mine\n")
    await field(page, "Show").select_option("")
    await button(page, "Revert a.txt").click()
    await button(page.get_by_role("dialog"), "Revert").click()
    await expect(files).to_have_text(["cart.py"])
    assert (repository / "a.txt").read_text() == "one\n"
