"""Exporting and deleting sessions, and the Storage page."""

import json
import tarfile
from pathlib import Path

import pytest
from playwright.async_api import expect

from bridge.model.events import Message
from tests.support.browser import accessibility_faults, button, field, from_menu, lose_next_reply

KEPT_ABOUT = "(id) => Object.keys(localStorage).filter((name) => name.includes(id))"


async def exported(page, command):
    async with page.expect_download() as download:
        await from_menu(page, command)
    return Path(await (await download.value).path()).read_text()


@pytest.mark.release
async def test_a_session_is_exported_and_then_deleted_elsewhere(visit, api, session, agent):
    agent.link.emit(Message(id="m", role="assistant", text="Grüße."))
    page = await visit(session)
    assert "Grüße." in await exported(page, "Export as Markdown")
    assert "Grüße." in [each.get("text") for each in json.loads(await exported(page, "Export as JSON"))["events"]]
    await field(page, "Message").fill("Half a thought")
    await api.ok("DELETE", f"sessions/{session.id}", {"force": True})
    await expect(page.get_by_text("There is no session")).to_be_visible()
    await expect(page.locator(".sidebar [role=group]")).to_have_count(0)
    await expect(field(page, "Your unsent text")).to_have_value("Half a thought")


@pytest.mark.release
async def test_deleting_pruning_and_backing_up(visit, api, context, repository, tmp_path):
    session = await api.session("fake", repository, worktree=True, title="Spike")
    other = await api.session("fake", repository, title="Other")
    worktree = Path((await session.state())["cwd"])
    (worktree / "b.txt").write_text("new\n")
    page = await visit(session, f"?with={other.id}")
    dialog = page.get_by_role("dialog")
    await field(page, "Message").first.fill("A secret thought")
    await from_menu(page.locator(".pane").first, "Delete")
    await expect(dialog).to_contain_text("b.txt")
    await expect(button(dialog, "Delete")).to_be_disabled()
    assert await accessibility_faults(page) == []
    await dialog.get_by_role("checkbox").check()
    await lose_next_reply(page, f"sessions/{session.id}", "DELETE")
    await button(dialog, "Delete").click()
    await expect(dialog).to_contain_text("cannot be reached")
    await button(dialog, "Delete").click()
    await page.wait_for_url(f"**/sessions/{other.id}")
    assert not worktree.exists()
    assert await page.evaluate(KEPT_ABOUT, session.id) == []

    await button(page, "More").click()
    await page.get_by_role("link", name="Storage").click()
    await expect(field(page, "Disk use by session").get_by_role("link")).to_have_text(["Other"])
    left = context.data.runs / "0123456789abcdef"
    (left / "sandboxes").mkdir(parents=True)
    await button(page, "Prune now…").click()
    await expect(field(page, "What is freed")).to_contain_text(left.name)
    assert left.exists()
    await button(dialog, "Prune").click()
    await expect(page.locator(".toast")).to_contain_text("Freed")
    assert not left.exists()
    await button(page, "Prune now…").click()
    await expect(dialog).to_contain_text("Nothing is due to be freed.")
    await page.keyboard.press("Escape")
    archive = tmp_path / "my backup.tar.gz"
    for outcome in (page.get_by_text("Saved 1 session to"), page.get_by_role("alert")):
        await field(page, "Backup file, on the hub's machine").fill(str(archive))
        await button(page, "Back up").click()
        await expect(outcome).to_contain_text(archive.name)
    with tarfile.open(archive) as backup:
        assert "bridge.db" in [Path(name).name for name in backup.getnames()]
    await button(page, "Delete Other").click()
    await button(dialog, "Delete").click()
    await expect(field(page, "Disk use by session")).to_have_count(0)
    assert (await api.ok("GET", "sessions"))["sessions"] == []
