"""Each kind of card, in two tabs, offline, and by keyboard."""

import re

import pytest
from playwright.async_api import expect

from bridge.scripted import script
from tests.support.api import TOKEN
from tests.support.browser import button, field, own_profile, shown_session
from tests.support.waiting import until

QUESTION = {"question": "Which database?", "choices": ["sqlite", "postgres"], "default": "sqlite"}
PLAN = {"mcp": ["bridge", "plan_exit", {"plan": "# Birds\n\n1. Feed the heron"}]}
WATCH_NOTIFICATIONS = """{
  const show = ServiceWorkerRegistration.prototype.showNotification;
  ServiceWorkerRegistration.prototype.showNotification = function (...all) {
    return show.apply(this, all).then(() => noteShown());
  };
}"""
NOTIFICATIONS = "navigator.serviceWorker.ready.then((w) => w.getNotifications()).then((all) => all.map((n) => n.body))"


@pytest.fixture
async def session(hub, workspace):
    return await hub.session("codex", workspace, title="Cards")


async def test_deny_with_a_message_and_always_allow_in_two_tabs(visit, session, machine, workspace):
    await session.send([{"shell": "touch no"}, {"shell": "mkdir one"}, {"shell": "mkdir one"}])
    page = await visit(session)
    home = await page.context.new_page()
    await home.goto("/")
    await expect(home.locator(".card .exact")).to_have_text("touch no")
    await button(home, "Say why not…").click()
    await field(home, "What should the agent do instead?").fill("Make a folder")
    await home.keyboard.press("Enter")
    await expect(page.locator(".refusal")).to_contain_text("denied by you. Make a folder")
    await expect(page.locator(".card")).to_contain_text(re.compile("Always allow saves: .*mkdir"))
    await button(page, "Always allow").click()
    await session.completed()
    await expect(home.locator(".card")).to_have_count(0)
    assert machine.model_saw("Make a folder")
    assert [each.name for each in workspace.iterdir()] == ["one"]
    assert len(session.of("card.opened")) == 2


@pytest.mark.release
async def test_questions_by_choice_by_text_and_by_countdown(visit, session):
    page = await visit(session)
    await session.send([{"mcp": ["bridge", "ask_user", QUESTION | {"timeout_seconds": n}]} for n in (600, 600, 3)])
    await field(page, "postgres").check()
    await button(page, "Send answer").click()
    await expect(page.locator(".settled")).to_have_count(1)
    await field(page, "Another answer").fill("duckdb")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("timer")).to_contain_text("“sqlite” stands in 0:0")
    answers = ("postgres", "duckdb", "sqlite (the default)")
    await expect(page.locator(".settled")).to_have_text([f"Which database? {answer}" for answer in answers])


async def test_an_edited_plan_into_a_chosen_mode(visit, session, machine):
    await session.set_mode("plan")
    await session.send([PLAN])
    page = await visit(session)
    await expect(page.locator(".card").get_by_role("heading", name="Birds")).to_be_visible()
    await button(page, "Edit").click()
    await field(page, "The plan").fill("1. Feed the egret")
    await page.reload()
    await expect(page.locator(".card li")).to_have_text("Feed the egret")
    await field(page, "Mode after approval").select_option("workspace")
    await button(page, "Approve").click()
    await session.completed()
    await expect(button(page, "Workspace")).to_have_attribute("aria-pressed", "true")
    assert machine.model_saw("Feed the egret")


@pytest.mark.release
async def test_a_plan_handed_to_another_host(visit, hub, session, machine):
    await session.set_mode("plan")
    await session.send([PLAN])
    page = await visit(hub)
    await button(page, "To another host…").click()
    dialog = page.get_by_role("dialog")
    await field(dialog, "Host").select_option("claude")
    await dialog.get_by_label("First message").fill(script.prompt([{"say": "Fed."}]))
    await button(dialog, "Hand over").click()
    new = await shown_session(page, hub)
    await expect(page.locator(".said").last).to_have_text("Fed.")
    assert "Feed the heron" in machine.last_request()
    assert (await new.state())["mode"] == "ask"


@pytest.mark.release
async def test_an_answer_given_offline_leaves_the_card_open(visit, session, workspace):
    await session.send([{"shell": "touch made"}])
    page = await visit(session)
    await expect(page.locator(".card")).to_be_visible()
    await page.context.set_offline(True)
    await button(page, "Allow").click()
    await expect(page.locator(".card")).to_contain_text("still open")
    await field(page, "Message").fill("Keep this")
    await page.keyboard.press("Enter")
    await expect(page.locator(".dock")).to_contain_text("Not sent")
    await page.context.set_offline(False)
    await expect(page.locator(".banner.urgent")).to_have_count(0)
    assert not session.of("card.closed")
    await button(page, "Allow").click()
    await expect(page.locator(".said")).to_have_text("done")
    await expect(field(page, "Message")).to_have_value("Keep this")
    assert (workspace / "made").exists()


async def test_keyboard_alone(visit, hub, session, workspace):
    page = await visit(hub, "/usage")
    await expect(page.locator("main")).to_be_focused()
    await page.keyboard.press("Control+k")
    await expect(field(page, "Command or session")).to_be_focused()
    await page.keyboard.type("cards codex")
    await page.keyboard.press("Enter")
    await expect(field(page, "Message")).to_be_focused()
    await page.keyboard.insert_text(script.prompt([{"shell": "touch made"}, {"stream": 3000, "gap_ms": 30}]))
    await page.keyboard.press("Enter")
    await expect(page.locator(".card")).to_be_visible()
    await page.keyboard.press("Alt+n")
    await expect(field(page, "What should the agent do?")).to_be_focused()
    await page.keyboard.press("Alt+a")
    await expect(page.locator(".pane .card")).to_be_focused()
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    await expect(field(page, "Message")).to_be_focused()
    await expect(page.locator(".said")).to_be_visible()
    await page.keyboard.press("Alt+/")
    await expect(page.get_by_role("dialog", name="Shortcuts")).to_be_visible()
    await page.keyboard.press("Escape")
    await expect(field(page, "Message")).to_be_focused()
    await page.keyboard.press("Alt+.")
    assert (await session.ended())["status"] == "stopped"
    assert (workspace / "made").exists()


@pytest.mark.release
async def test_a_notification_and_a_badge(browser, hub, session, tmp_path):
    shown = []

    async def notified(bodies):
        await until(lambda: shown)
        shown.clear()
        assert await page.evaluate(NOTIFICATIONS) == bodies

    async with own_profile(browser, tmp_path, permissions=["notifications"]) as page:
        await page.expose_function("noteShown", lambda: shown.append(True))
        await page.add_init_script(WATCH_NOTIFICATIONS)
        await page.goto(f"{hub.url}/#token={TOKEN}")
        await expect(button(page, "Start")).to_be_visible()
        await page.evaluate("dispatchEvent(new Event('blur'))")  # a driven page never loses the focus
        await session.send([{"shell": "touch made"}])
        card = await session.card()
        await expect(page).to_have_title("(1) bridge")
        await expect(page.locator("link[rel=icon]")).to_have_attribute("href", "/icon-waiting.svg")
        await notified(["Allow touch made?"])
        await session.answer(card)
        await notified(["Finished"])
        await page.evaluate("dispatchEvent(new Event('focus'))")
        await page.get_by_role("link", name="Cards Finished").click()
        await expect(page).to_have_title("Cards · bridge")


async def test_a_card_shows_what_it_gives_and_leaving_the_sandbox_looks_different(visit, session, tmp_path):
    await session.send([{"shell": f"make > {tmp_path}/log"}, {"shell": "docker ps"}])
    page = await visit(session)
    await expect(page.locator(".card:not(.grave)")).to_contain_text(f"It can also change {tmp_path}/log.")
    await button(page, "Deny").click()
    await expect(page.locator(".card.grave h2")).to_contain_text("Leave the sandbox")
    await expect(page.locator(".card")).to_contain_text(re.compile("The whole line.*docker ps ….*outside the sandbox"))


async def test_the_first_run_recommends_workspace(visit, session):
    page = await visit(session.api)
    await expect(field(page, "Mode")).to_have_value("ask")
    await button(page, "Use Workspace").click()
    await page.reload()
    await expect(field(page, "Mode")).to_have_value("workspace")
    await expect(button(page, "Use Workspace")).to_have_count(0)
