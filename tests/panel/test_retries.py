"""A retry happens once, and an action that is meant anew is not taken for one."""

import json

import pytest
from playwright.async_api import expect

from tests.support.browser import button, field, from_menu, lose_next_reply, say
from tests.support.repository import git, make_repository
from tests.support.waiting import until


@pytest.mark.release
async def test_comments_go_once_whatever_is_sent_between_the_tries(visit, session, agent):
    page = await visit(session)
    comments = json.dumps([{"path": "a", "line": 1, "removed": False, "code": "x", "text": "Why?"}])
    await page.evaluate("(pair) => localStorage.setItem(...pair)", [f"bridge.comments.{session.id}", comments])
    await page.goto(f"/sessions/{session.id}/changes")
    await lose_next_reply(page, "sessions/*/messages")
    await button(page, "Send 1 comment").click()
    await expect(page.locator(".problem")).to_contain_text("cannot be reached")
    await page.get_by_role("link", name="Back to the session").click()
    await say(page, "Did you get them?")
    await page.goto(f"/sessions/{session.id}/changes")
    await button(page, "Send 1 comment").click()
    await expect(field(page, "Message")).to_be_visible()
    assert len((await session.state())["queue"]) == 2

    await field(page, "Take back").first.dblclick(delay=150)
    await expect(field(page, "Message")).to_have_value("My comments on your changes:\n\na:1\n> x\nWhy?")
    assert len((await session.state())["queue"]) == 1


@pytest.mark.release
async def test_a_dispatch_is_a_retry_until_its_task_is_typed_anew(visit, api, session, agent):
    page = await visit(session)
    for retyped, count in ((False, 2), (True, 4)):
        await from_menu(page, "Dispatch a worker")
        await field(page, "Task").fill("Count the birds")
        await field(page, "Fake").check()
        await lose_next_reply(page, "sessions/*/workers")
        await button(page, "Dispatch").click()
        await expect(page.get_by_role("dialog")).to_contain_text("cannot be reached")
        await page.reload()
        await from_menu(page, "Dispatch a worker")
        if retyped:
            await field(page, "Task").clear()
            await field(page, "Task").fill("Count the birds")
        await button(page, "Dispatch").click()
        await expect(page.get_by_role("dialog")).to_be_hidden()
        assert len(api.hub.sessions()) == count
        await expect(page.locator(".toast")).to_contain_text("Dispatched in" if retyped else "dispatched already")


async def test_a_rule_is_removed_again_after_a_lost_reply_and_an_undo(visit, api):
    await api.ok("POST", "rules", {"decision": "allow", "kind": "prefix", "pattern": "make"})
    page = await visit(api, "/rules")
    await lose_next_reply(page, "rules/*", "DELETE")
    await button(page, "Remove: allow make").click()
    await button(page, "Undo removing: allow make").click()
    async with page.expect_response(lambda response: response.request.method == "DELETE"):
        await button(page, "Remove: allow make").click()
    assert (await api.ok("GET", "rules"))["rules"] == []


@pytest.mark.release
async def test_a_later_commit_with_the_same_message_is_made(visit, api, workspace):
    make_repository(workspace)
    session = await api.session("fake", workspace)
    (workspace / "notes.txt").write_text("one")
    page = await visit(session, "/changes")
    await button(page, "Commit…").click()
    await field(page, "Commit message").fill("Save")
    await lose_next_reply(page, "sessions/*/commit")
    await button(page, "Commit").click()
    await expect(page.get_by_role("dialog")).to_contain_text("cannot be reached")
    (workspace / "notes.txt").write_text("two")
    await page.reload()
    await button(page, "Commit…").click()
    await lose_next_reply(page, "sessions/*/commit")
    await button(page, "Commit").click()
    await expect(page.get_by_role("dialog")).to_contain_text("cannot be reached")
    await button(page, "Commit").click()
    await expect(page.get_by_role("dialog")).to_be_hidden()
    assert git(workspace, "log", "--format=%s").split().count("Save") == 2


async def test_no_reply_is_stored_for_what_only_asks_or_sets(visit, api, session, agent, context):
    agent.tool("plan_exit", plan="1. Old")
    page = await visit(session)
    await field(page, "Mode after approval").select_option("workspace")
    await until(lambda: session.of("card.changed"))
    await page.goto("/playbooks?name=code")
    await button(page, "Diff").click()
    await expect(page.get_by_text("It is the same as the shipped copy.")).to_be_visible()
    assert list(context.data.replies.glob("*")) == []


async def test_the_pause_also_follows_a_dialog_and_locks_no_quick_person_out(visit, api, session, agent):
    verdicts = [agent.call(f"touch {name}", id=name) for name in "ab"]
    page = await visit(api)
    await expect(page.locator(".card")).to_have_count(2)
    await page.clock.install()
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000 + 60"))
    await page.keyboard.press("Control+k")
    await button(page, "Close").click()
    await expect(button(page, "Allow").first).to_be_disabled(timeout=5000)
    await page.clock.run_for(1000)
    await button(page, "Allow").first.click()
    await expect(page.locator(".card")).to_have_count(1)
    for _ in range(2):
        await page.clock.run_for(700)
        assert not all(each.done() for each in verdicts)  # Either card can be the first.
        await button(page, "Allow").press("Enter")
    await expect(page.locator(".card")).to_have_count(0, timeout=5000)
    await field(page, "What should the agent do?").fill("Hello")
    await page.keyboard.press("Enter")
    await page.wait_for_url("**/sessions/*", timeout=5000)
