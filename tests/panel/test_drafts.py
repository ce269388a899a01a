"""Typed text is never lost, a plan is approved as it is shown, and one tap is one action."""

import contextlib
import json
from dataclasses import replace

import pytest
from playwright.async_api import expect

from bridge.hub.hub import open_hub
from bridge.model.events import Todo, Todos
from bridge.server.app import bind, serving
from tests.support.api import TOKEN, api_at
from tests.support.browser import accessibility_faults, button, field, from_menu, lose_next_reply, say, shown_session
from tests.support.fake_host import fake_context
from tests.support.waiting import until

WHY_NOT = "What should the agent do instead?"
UNSENT = "Your unsent text"


@pytest.fixture
def context(tmp_path, fake):
    context = fake_context(tmp_path, fake)
    (tmp_path / "bin" / "other").symlink_to("fake")
    return replace(context, hosts=(*context.hosts, replace(context.hosts[0], name="other", title="Other")))


@contextlib.asynccontextmanager
async def hub_on(port, context):
    with bind("127.0.0.1", port) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with open_hub(context) as hub, serving(hub, listener, TOKEN), api_at(url, TOKEN) as api:
            yield api


async def edit_plan(page, text, then=None):
    await button(page, "Edit").click()
    await field(page, "The plan").fill(text)
    if then:
        await field(page, "Mode after approval").select_option(then)


async def propose(session, agent):
    await session.set_mode("full")
    await session.set_mode("plan")
    return agent.tool("plan_exit", plan="1. Old")


@pytest.mark.release
async def test_text_on_a_card_outlives_a_reload_and_the_card(visit, api, session, agent):
    verdict = agent.call("touch a")
    page = await visit(api)
    await button(page, "Say why not…").click()
    await page.keyboard.type("Use mkdir")
    await page.reload()
    await expect(field(page, WHY_NOT)).to_have_value("Use mkdir")
    await button(page, "Deny").click()
    assert (await verdict).reason.endswith("They said: Use mkdir")

    asking = agent.tool("ask_user", question="Which database?", choices=["sqlite"])
    await field(page, "Another answer").fill("Take ")
    await page.reload()
    await field(page, "Another answer").press("End")
    await page.keyboard.type("duck")
    asking.cancel()
    await expect(field(page, UNSENT)).to_be_focused()
    await page.keyboard.type("db, please\n")
    await page.reload()
    await expect(field(page, UNSENT)).to_have_value("Take duckdb, please\n")
    assert await accessibility_faults(page) == []
    await lose_next_reply(page, "sessions/*/messages")
    await button(page, "Send as a message").click()
    await expect(page.locator(".leftover")).to_contain_text("cannot be reached")
    await page.reload()
    await button(page, "Send as a message").click()
    await expect(page.locator(".leftover")).to_have_count(0)
    sent = [event["text"] for event in await session.stored() if event["type"] == "message"]
    assert (sent, len(api.hub.sessions())) == (["begin", "Take duckdb, please\n"], 1)


@pytest.mark.parametrize("door", ["button", "build"])
async def test_a_plan_is_approved_as_its_card_shows_it(visit, session, agent, door):
    reply = await propose(session, agent)
    page = await visit(session)
    await edit_plan(page, " ")
    await button(page, "Approve").click()
    await expect(page.locator(".card")).to_contain_text("The plan is blank")
    await field(page, "Mode after approval").select_option("ask")
    await field(page, "The plan").fill("1. New")
    if door == "button":
        await button(page, "Workspace").click()
        await expect(button(page, "Workspace")).to_have_attribute("aria-pressed", "true")
        await page.reload()
        await button(page, "Approve").click()
    else:
        await say(page, "/build")
    assert (await reply).text.endswith("1. New")
    assert (await session.state())["mode"] == "ask"
    await expect(page.locator(".card, .leftover")).to_have_count(0)


async def test_an_edited_plan_is_offered_after_a_restart(visit, context, fake, workspace):
    async with hub_on(0, context) as api:
        session = await api.session("fake", workspace)
        await session.send("begin")
        await propose(session, await fake.prompted())
        page = await visit(session)
        await edit_plan(page, "1. New")
    async with hub_on(int(api.url.rpartition(":")[2]), context):
        await expect(field(page, UNSENT)).to_have_value("1. New")


@pytest.mark.release
async def test_a_handed_over_plan_keeps_its_edit_its_mode_and_the_unsent_text(visit, api, session, agent, fake):
    await propose(session, agent)
    page = await visit(session)
    await field(page, "Message").fill("Not yet sent")
    await edit_plan(page, "1. New", then="ask")
    await button(page, "To another host…").click()
    await page.get_by_label("First message").fill("Be quick")
    await page.mouse.click(5, 5)
    await expect(page.get_by_role("dialog")).to_be_hidden()
    await page.reload()
    await button(page, "To another host…").click()
    await button(page, "Hand over").click()
    new = await shown_session(page, api, besides=session)
    assert (await fake.prompted(2)).prompts[0].text.endswith("Be quick\n\nCarry out this plan:\n\n1. New")
    assert (await new.state())["mode"] == "ask"
    await expect(field(page, "Message")).to_have_value("Not yet sent")
    await expect(page.locator(".leftover")).to_have_count(0)


async def test_a_second_tap_does_not_approve_the_next_card(visit, api, session, agent):
    verdicts = [agent.call(f"touch {name}", id=name) for name in "abcd"]
    page = await visit(api, width=375, height=800, has_touch=True)
    await expect(page.locator(".card")).to_have_count(4)
    await page.clock.install()
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000 + 60"))
    box = await button(page, "Allow").first.bounding_box()
    spot = box["x"] + 9, box["y"] + 9
    presses = (
        lambda: page.mouse.click(*spot),
        lambda: page.touchscreen.tap(*spot),
        lambda: button(page, "Allow").first.press("Enter"),
    )
    for left, press in zip((3, 2, 1), presses, strict=True):
        await press()
        await expect(page.locator(".card")).to_have_count(left)
        for _ in range(3):
            await page.clock.run_for(400)
            await press()
        await page.clock.run_for(1000)
        assert len((await api.ok("GET", "cards"))["cards"]) == left
    assert [verdict.done() for verdict in verdicts] == [True, True, True, False]


@pytest.mark.release
async def test_a_card_is_in_view_above_todos_and_a_long_queue(visit, api, session, agent, workspace):
    agent.link.emit(Todos(todos=tuple(Todo(text=f"Step {n}") for n in range(12))))
    for n in range(15):
        await session.send(f"Later {n}")
    others = [(await api.session("fake", workspace)).id for _ in range(3)]
    page = await visit(session, f"?with={','.join(others)}")
    await page.get_by_role("button", name="Todos").click()
    agent.call("touch a")
    for width, height in ((1440, 900), (375, 667)):
        await page.set_viewport_size({"width": width, "height": height})
        await expect(page.locator(".card .exact")).to_be_in_viewport(ratio=1)
        await expect(button(page, "Allow")).to_be_in_viewport(ratio=1)
    agent.call("touch " + " \\\n".join(f"file{n}" for n in range(60)), id="c2")
    await session.answer(await session.card())
    await expect(page.locator(".card .exact")).to_contain_text(["file59"])
    await expect(page.locator(".card h2")).to_be_in_viewport()
    await expect(button(page, "Allow")).not_to_be_in_viewport()

    await from_menu(page.locator(".pane").first, "Archive")
    await expect(page.locator(".toast")).to_contain_text("15 queued messages")
    await expect(field(page, "Message").first).to_have_value("\n\n".join(f"Later {n}" for n in range(15)))


@pytest.mark.release
async def test_old_drafts_appear_and_signing_out_leaves_none(visit, api, session, agent):
    agent.tool("plan_exit", plan="1. Old")
    card = await session.card()
    page = await visit(api)
    await field(page, "What should the agent do?").press("Enter")
    old = {f"draft.{session.id}": "Half a thought", "plans": [[card["id"], "1. New"]], "playbook.code": "Mine"}
    for name, value in old.items():
        await page.evaluate("([name, text]) => localStorage.setItem(name, text)", [f"bridge.{name}", json.dumps(value)])
    await page.goto(f"/sessions/{session.id}")
    await expect(field(page, "Message")).to_have_value("Half a thought")
    await expect(page.locator(".card li")).to_have_text("New")
    await until(lambda: session.of("card.changed"))
    for command in ("theme dark", "sign out"):
        await page.keyboard.press("Control+k")
        await expect(field(page, "Command or session")).to_be_focused()
        await page.keyboard.type(f"{command}\n")
        await expect(page.get_by_role("dialog")).to_have_count(0)
    await expect(button(page, "Sign in")).to_be_visible()
    await expect(page).to_have_title("bridge")
    assert await page.evaluate("({...localStorage})") == {"bridge.theme": '"dark"'}
    assert len(api.hub.sessions()) == 1


async def test_a_playbook_is_not_saved_over_a_newer_file_unasked(visit, api, context):
    page = await visit(api, "/playbooks?name=code")
    await field(page, "The code playbook").fill("Mine")
    await api.ok("PUT", "playbooks/code", {"text": "Theirs"})
    await button(page, "Save").click()
    await expect(button(page, "Save anyway")).to_be_visible()
    file = context.data.playbooks / "code.md"
    assert file.read_text() == "Theirs"
    await button(page, "Save anyway").click()
    await expect(page.locator(".toast")).to_contain_text("The earlier file is kept")
    assert [each.read_text() for each in sorted(file.parent.iterdir())] == ["Mine", "Theirs"]


@pytest.mark.release
async def test_starting_again_after_a_lost_reply_makes_one_session_but_never_joins_a_used_one(visit, api, session):
    page = await visit(api)
    for used, count in ((False, 2), (True, 4)):
        await page.goto("/")
        await field(page, "What should the agent do?").fill("Hello")
        await lose_next_reply(page, "sessions")
        await button(page, "Start").click()
        await expect(page.locator(".problem")).to_contain_text("cannot be reached")
        if used:
            await api.ok("POST", f"sessions/{api.hub.sessions()[-1].id}/messages", {"text": "Other work"})
            await expect(page.get_by_role("link", name="Other work").first).to_be_visible()
        await button(page, "Start").click()
        await expect(page.locator(".asked")).to_have_text("You: Hello")
        assert len(api.hub.sessions()) == count
