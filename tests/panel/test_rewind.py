"""A turn's changes, rewinding, editing a message, and forking."""

import base64
import re
from pathlib import Path

import pytest
from playwright.async_api import expect

from bridge.scripted import script
from tests.support.browser import accessibility_faults, button, field, lose_next_reply, say, shown_session
from tests.support.images import PNG
from tests.support.repository import git

FIRST = "First " + script.prompt([{"shell": "echo two >> a.txt"}, {"say": "Counted on."}])
WRECK = "git commit -qam Second && echo three > a.txt && echo new > '<b>.txt' && rm mine.txt"
SECOND = "Second " + script.prompt([{"shell": WRECK}, {"say": "Tidied up."}])


@pytest.fixture
async def session(hub, repository):
    (repository / "mine.txt").write_text("Never committed\n")
    session = await hub.session("codex", repository, "full", title="Count")
    await session.turn(FIRST)
    await session.turn(SECOND, images=[{"data": base64.b64encode(PNG).decode()}])
    return session


def files_in(folder):
    return {path.name: path.read_text() for path in folder.glob("*.txt")}


@pytest.mark.release
async def test_rewinding_shows_what_goes_back_and_can_be_undone(visit, session, repository, machine):
    before = {"a.txt": "one\ntwo\n", "mine.txt": "Never committed\n"}
    after = {"a.txt": "three\n", "<b>.txt": "new\n"}
    page = await visit(session, width=375)
    dialog, box = page.get_by_role("dialog"), field(page, "Message")
    changed = field(page, "What the turn changed").last.get_by_role("link")
    rows = [r"3 files changed, and git's branches, index or stash+2 −3", "<b>.txtadded+1 −0", "a.txt+1 −2"]  # noqa: RUF001
    await expect(changed).to_have_text([*rows, "mine.txtdeleted+0 −1"])  # noqa: RUF001

    await say(page, "/undo")
    await expect(dialog).to_contain_text(re.compile(r"It loses: \w+ Second"))
    await expect(dialog).to_contain_text("3 files to take back")
    (repository / "<b>.txt").write_text("my own\n")
    await button(dialog, "Rewind").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("<b>.txt")
    await expect(button(dialog, "Rewind")).to_be_disabled()
    assert files_in(repository) == after | {"<b>.txt": "my own\n"}
    assert await accessibility_faults(page) == []

    await dialog.get_by_role("checkbox", name="<b>.txt").uncheck()
    await lose_next_reply(page, "sessions/*/rewind")
    await button(dialog, "Rewind").click()
    await expect(dialog).to_contain_text("The hub cannot be reached.")
    await button(dialog, "Rewind").click()
    await expect(page.locator(".said")).to_have_text(["Counted on."])
    await expect(box).to_have_value(SECOND)
    await expect(box).to_be_focused()
    await expect(page.get_by_alt_text("Image 1 to send")).to_be_visible()
    assert files_in(repository) == before | {"<b>.txt": "my own\n"}
    assert git(repository, "log", "--format=%s") == "First\n"
    await button(page, "1 message that the agent has forgotten").click()
    await expect(page.locator(".rewound .said")).to_have_text("Tidied up.")
    await expect(button(page, "Rewind to here")).to_have_count(1)
    assert await accessibility_faults(page) == []

    await button(page, "Undo…").click()
    await expect(dialog).to_contain_text("2 files to take back")
    await page.keyboard.press("Enter")
    await expect(box).to_have_value("")
    await page.reload()
    await expect(page.locator(".said")).to_have_text(["Counted on.", "Tidied up."])
    assert files_in(repository) == after | {"<b>.txt": "my own\n"}
    await box.fill("/redo")
    await box.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("No rewind has come")

    (repository / "<b>.txt").write_text("new\n")
    await button(page, "Edit and resend").last.click()
    await dialog.get_by_role("textbox").fill("@a.t")
    await page.keyboard.press("Tab")
    await expect(dialog.get_by_role("textbox")).to_have_value("@a.txt ")
    await page.keyboard.type("@a")
    await field(dialog, "Suggestions").wait_for()
    await page.keyboard.press("Escape")
    await dialog.get_by_role("textbox").fill(script.prompt([{"say": "Left alone."}]))
    await page.reload()
    await button(page, "Edit and resend").last.click()
    await button(dialog, "Rewind and send").click()
    await session.completed()
    await expect(page.locator(".said")).to_have_text(["Counted on.", "Left alone."])
    assert files_in(repository) == before
    heard = machine.last_request()
    assert ("Counted on." in heard, "Tidied up." in heard, heard.count("data:image/png")) == (True, False, 1)


@pytest.mark.release
async def test_a_fork_in_a_worktree_outlives_its_source(visit, hub, session, repository):
    page = await visit(session)
    await button(page, "Fork from here").last.click()
    await field(page, "In a new worktree").check()
    await field(page, "Effort").select_option("medium")
    assert await accessibility_faults(page) == []
    await lose_next_reply(page, "sessions/*/fork")
    await button(page, "Fork").click()
    await expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    await button(page, "Fork").click()
    fork = await shown_session(page, hub, besides=session)
    await expect(page.locator(".said")).to_have_text(["Counted on."])
    await expect(field(page, "Message")).to_have_value(SECOND)
    await expect(field(page, "Message")).to_be_focused()
    await expect(page.locator(".remark")).to_have_text("Forked from Count")
    await expect(page.locator(".facts")).to_contain_text("medium effort")
    assert files_in(Path((await fork.state())["cwd"])) == {"a.txt": "one\ntwo\n", "mine.txt": "Never committed\n"}
    listed = (await hub.ok("GET", "sessions"))["sessions"]
    assert [each["id"] for each in listed if each["forked_from"] == session.id] == [fork.id]
    await hub.ok("DELETE", f"sessions/{session.id}")
    await expect(page.locator(".remark")).to_have_text("Forked from a deleted session")


@pytest.mark.release
async def test_a_merge_is_taken_back_and_brought_back(visit, api, repository):
    session = await api.session("fake", repository, worktree=True)
    (Path((await session.state())["cwd"]) / "a.txt").write_text("two\n")
    page = await visit(session)
    await field(page, "Message").fill("/undo")
    await field(page, "Message").press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("There is no turn to undo.")
    await api.ok("POST", f"sessions/{session.id}/merge", {"message": "Count on"})
    for opener, text, log in (("Undo the merge…", "one\n", "First\n"), ("Undo…", "two\n", "Count on\nFirst\n")):
        await button(page, opener).click()
        await expect(page.get_by_role("dialog")).to_contain_text("a.txt")
        await button(page, "Undo").click()
        await expect(button(page, opener)).to_have_count(0)
        assert (files_in(repository), git(repository, "log", "--format=%s")) == ({"a.txt": text}, log)


async def test_rewinding_a_running_turn_from_the_keyboard_keeps_its_queue(visit, hub, workspace):
    session = await hub.session("codex", workspace)
    asked = script.prompt([{"shell": "touch made"}])
    await session.send(asked)
    await session.send("And then this")
    page = await visit(session)
    await expect(page.locator(".card")).to_be_visible()
    await page.keyboard.press("Control+k")
    await page.keyboard.type("undo\n")
    await expect(page.get_by_role("dialog")).to_contain_text("The session is stopped first.")
    await page.keyboard.press("Enter")
    await expect(field(page, "Message")).to_have_value(f"{asked}\n\nAnd then this")
    await expect(page.locator(".card, .asked, .queue, .working")).to_have_count(0)
    assert not (workspace / "made").exists()
