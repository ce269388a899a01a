"""Leaving work running: the reviewer, limits, pauses, restarts and schedules."""

import re
from dataclasses import replace
from datetime import datetime

import pytest
from playwright.async_api import expect

from bridge.model.calls import Edit, FileChange
from bridge.model.events import ToolStarted, Usage, UsageWindows
from bridge.model.usage_limits import LimitHit, UsageWindow
from tests.support.api import SessionApi, hub_api
from tests.support.browser import accessible_everywhere, button, field, from_menu, lose_next_reply, say, shown_session
from tests.support.clock import ManualClock
from tests.support.fake_host import fake_context
from tests.support.reviewer import played_reviewer

NOW = datetime.fromisoformat("2037-03-27T12:00Z").timestamp()  # Paris changes its clocks two days later.


@pytest.fixture
async def reviewer():
    async with played_reviewer() as played:
        yield played


@pytest.fixture
def context(tmp_path, fake, reviewer):
    context = fake_context(tmp_path, fake, reviewer=reviewer.settings, max_mode="auto")
    return replace(context, clock=ManualClock(NOW))


@pytest.fixture(params=[False, pytest.param(True, marks=pytest.mark.release)], ids=["plain", "with axe"])
def look(request):
    async def look(page, name):
        if request.param:
            await accessible_everywhere(page, name)

    return look


def write(agent, path, id):
    arguments = {"path": str(path), "text": "new"}
    agent.link.emit(ToolStarted(call=id, tool="Write", title=path.name, input=arguments))
    return agent.call(Edit((FileChange(str(path), "new"),)), id, input=arguments)


@pytest.mark.release
async def test_the_reviewer_and_then_each_limit(visit, api, session, agent, side_of, reviewer, tmp_path, look):
    notes = tmp_path / "home" / "notes"
    notes.mkdir(parents=True)
    page = await visit(session)
    dialog, held = page.get_by_role("dialog"), page.locator(".held")
    await button(page, "Full").click()
    await expect(button(page, "Auto")).to_have_attribute("aria-pressed", "true")
    await expect(page.locator(".mode-line")).to_contain_text("max_mode")

    reviewer.may_answer.clear()
    reviewer.answer = lambda case: '{"decision": "deny", "reason": "<b>Nobody</b> asked for it"}'
    denied = write(agent, notes / "a.md", "c1")
    await expect(page.locator(".review")).to_have_text("The reviewer is looking at it…")
    await expect(page.locator(".card")).to_have_count(0)
    reviewer.may_answer.set()
    assert not (await denied).allowed
    await expect(page.locator(".refusal")).to_contain_text("denied it. <b>Nobody</b> asked for it. small · $0.25")
    await button(page, "Overrule…").click()
    await expect(dialog).to_contain_text(str(notes / "a.md"))
    await look(page, "overrule")
    await button(dialog, "Allow it once").click()
    await expect(page.locator(".refusal")).to_contain_text("overruled")
    assert (await write(agent, notes / "a.md", "c2")).allowed
    await expect(page.locator(".review")).to_have_text("Allowed once, since you overruled the reviewer.")
    await look(page, "reviewed")
    await page.set_viewport_size({"width": 320, "height": 700})
    await expect(button(page, "Full")).to_be_in_viewport(ratio=1)

    await page.set_viewport_size({"width": 375, "height": 700})
    await button(page, "Files").click()
    await expect(field(page, "Message")).to_be_hidden()
    reviewer.answer = lambda case: "ask"
    unsure = write(agent, notes / "b.md", "c3")
    await expect(page.locator(".card h2")).to_be_in_viewport()
    await expect(field(page, "Search files")).to_be_in_viewport()
    await look(page, "card-over-files")
    await button(page, "Allow").click()
    assert (await unsure).allowed
    await button(page, "Close files").click()

    await from_menu(page, "Spending limits")
    limit = field(dialog.get_by_role("group", name="This session"), "Limit in US dollars")
    await limit.fill("1")
    await button(dialog, "Save").click()
    await expect(page.locator(".facts")).to_contain_text("limit $1.00")
    agent.link.emit(Usage(input_tokens=10, cost=0.5))
    assert not (await agent.call("ls", "c4")).allowed
    await expect(held).to_contain_text("limit of $1.00")
    await button(held, "Raise the limit…").click()
    await expect(dialog).to_contain_text("Spent: $1.00")
    await look(page, "spending")
    await limit.fill("5")
    await button(dialog, "Save").click()
    await expect(held).to_have_count(0)

    agent = await side_of(session, 2)
    agent.link.emit(UsageWindows(windows=(UsageWindow(name="5 hours", used_percent=100, resets_at=NOW + 3600),)))
    agent.end("failed", error="No more.", problem="rate_limited", limit=LimitHit(resets_at=NOW + 3600))
    await expect(held).to_contain_text("Paused until Mar 27")
    await say(page, "And then this")
    await expect(page.locator(".queue li .cut")).to_have_text(["And then this"])
    await expect(page.locator(".notice.failure")).to_have_count(0)
    await look(page, "paused")
    await page.keyboard.press("Control+k")
    await dialog.get_by_role("combobox").fill("Usage")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("group", name="Limits of Fake")).to_contain_text("5 hours 100% used, resets Mar 27")
    await look(page, "usage")
    await page.go_back()
    await button(held, "Resume now").click()
    await side_of(session, 3)
    await expect(held).to_have_count(0)


@pytest.mark.release
async def test_a_schedule_is_made_run_edited_and_deleted(visit, api, fake, repository, look):
    page = await visit(api, "/schedules", timezone_id="Europe/Paris", locale="en-GB")
    dialog, entry = page.get_by_role("dialog"), page.get_by_role("region", name="Tidy up")
    await button(page, "New schedule…").click()
    await field(dialog, "Task").fill("Tidy up")
    await field(dialog, "Project").fill(str(repository))
    await field(dialog, "Time").fill("09:30")
    await expect(field(dialog, "Next times").locator("li").nth(1)).to_contain_text(re.compile("29 Mar 2037.*9:30 CEST"))
    await field(dialog, "Mode").select_option(label="Full (runs as Auto)")
    await field(dialog, "Limit in US dollars").fill("2.5")
    await field(dialog, "Hours that a run may work").fill("1.5")
    await look(page, "new-schedule")
    await lose_next_reply(page, "schedules")
    await button(dialog, "Schedule").click()
    await expect(dialog).to_contain_text("cannot be reached")
    await button(dialog, "Schedule").click()
    await expect(entry).to_contain_text("up to $2.50 a run")
    [made] = (await api.ok("GET", "schedules"))["schedules"]
    assert (made["cron"], made["timezone"], made["timeout"]) == ("30 9 * * *", "Europe/Paris", 5400)

    await button(entry, "Run now").click()
    agent = await fake.prompted()
    await expect(entry).to_contain_text("Working")
    await button(entry, "Pause").click()
    await expect(button(entry, "Resume")).to_be_visible()
    await button(entry, "Edit…").click()
    await field(dialog, "Repeat").select_option("cron")
    await field(dialog, "Cron expression").fill("61 * * * *")
    await expect(dialog.get_by_role("alert")).to_be_visible()
    await field(dialog, "Repeat").select_option("once")
    await field(dialog, "Date and time").fill("2037-04-01T03:00")
    await field(dialog, "Hours that a run may work").fill("")
    await button(dialog, "Save").click()
    await expect(entry).to_contain_text("stops after 4 h of work")
    await expect(dialog).to_have_count(0)
    now = await api.ok("GET", f"schedules/{made['id']}")
    assert (now["at"], now["cron"], now["budget"]) == ("2037-04-01T03:00:00+02:00", None, made["budget"])
    await button(entry, "Task and runs").click()
    await expect(field(entry, "Runs")).to_contain_text("by hand")
    await look(page, "schedules")
    await button(entry, "Delete…").click()
    await button(dialog, "Delete").click()
    await expect(page.get_by_text("Nothing is scheduled.")).to_be_visible()
    agent.end()


@pytest.mark.release
async def test_limits_from_the_start_a_proposed_schedule_and_the_audit(
    visit, api, fake, repository, reviewer, tmp_path
):
    first = await api.session("fake", repository, "auto")
    await first.send("begin")
    agent = await fake.prompted()
    reviewer.answer = lambda case: "deny"
    assert not (await write(agent, tmp_path / "home" / "a.md", "c1")).allowed
    proposed = agent.tool("schedule_task", text="Tidy\u202e up", cron="0 2 * * *")
    page = await visit(api)
    dialog, card = page.get_by_role("dialog"), page.locator(".card")
    await expect(card.locator(".exact")).to_have_text("TidyU+202E up")
    await expect(card.locator(".proposal")).to_contain_text("2037-03-28 02:00")
    await accessible_everywhere(page, "proposal")
    await button(card, "Allow").click()
    await proposed
    assert len((await api.ok("GET", "schedules"))["schedules"]) == 1

    await button(page, "Limits").click()
    await field(dialog, "Limit in tokens").fill("5000")
    await dialog.get_by_role("checkbox").check()
    await button(dialog, "Use these").click()
    await accessible_everywhere(page, "start-limits")
    await button(page, "Start").click()
    state = await (await shown_session(page, api)).state()
    assert (state["budget"], state["refuse_cards"]) == ({"dollars": None, "tokens": 5000}, True)

    await page.goto(f"/audit?session={first.id}&outcome=deny")
    await page.locator(".decisions .fold-summary").click()
    await expect(page.locator(".decisions")).to_contain_text("The reviewer denied it. I say deny. small · $0.25")
    await accessible_everywhere(page, "audit-review")
    await button(page, "Overrule…").click()
    await button(dialog, "Allow it once").click()
    await expect(page.locator(".decisions")).to_contain_text("overruled")

    await page.goto(f"/sessions/{first.id}")
    await from_menu(page, "Refuse all cards")
    await button(dialog, "Refuse them for good").click()
    await expect(page.locator(".facts")).to_contain_text("refuses cards")

    await page.goto("/usage")
    await button(page, "Set a limit…").click()
    await field(dialog, "Limit in US dollars").fill("20")
    await button(dialog, "Save").click()
    await expect(page.get_by_role("heading", name="Today")).to_contain_text("Limit: $20.00")


async def test_continue_after_a_restart(visit, context, fake, workspace, side_of, look):
    async with hub_api(context) as api:
        session = await api.session("fake", workspace, "workspace")
        await session.send("begin")
        assert (await write(await fake.prompted(), workspace / "a.md", "c1")).allowed
    async with hub_api(context) as api:
        session = SessionApi(api, session.id)
        page = await visit(session)
        await expect(page.locator(".transcript .notice li")).to_contain_text("outcome unknown")
        await expect(page.get_by_role("img", name="Outcome unknown")).to_be_visible()
        await expect(page.locator(".facts")).to_contain_text("Cut off")
        await look(page, "continue")
        await button(page, "Continue").click()
        assert "Carry on" in (await side_of(session, 2)).prompts[-1].text
        await expect(page.locator(".held")).to_have_count(0)
