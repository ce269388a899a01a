"""A hub that dies, and a session too long for a real host to fill."""

import pytest
from playwright.async_api import expect

from bridge.model.events import Message, TextDelta
from tests.support.browser import button, field, say
from tests.support.cli import served
from tests.support.scene import ANSWER


@pytest.mark.release
async def test_a_hub_that_is_killed_and_comes_back(visit, machine, workspace, tmp_path):
    env = machine.env | {"BRIDGE_HOME": str(tmp_path / "data")}
    async with served(env) as api:
        talker, asker = [await api.session("codex", workspace) for _ in range(2)]
        await talker.send([{"stream": 3000, "gap_ms": 30}])
        await asker.send([{"shell": "touch made"}])
        page = await visit(talker, f"?with={asker.id}", token=api.token)
        await expect(page.locator(".card, .said[aria-busy=true]")).to_have_count(2)
        api.process.kill()
    await expect(page.locator(".banner.urgent")).to_be_visible()
    await button(page, "Allow").click()
    await expect(page.locator(".card")).to_contain_text("cannot be reached")
    async with served(env, "--port", api.url.rpartition(":")[2]):
        await expect(page.locator(".refusal")).to_contain_text("expired when the hub restarted")
        await expect(page.locator(".said")).to_contain_text("cut short")
        await expect(page.locator(".card, .banner.urgent, .mark.running")).to_have_count(0)
        await say(page.locator(".pane").last, [{"say": "Back."}])
        await expect(page.locator(".said").last).to_have_text("Back.")
    assert not (workspace / "made").exists()


@pytest.mark.release
async def test_markdown_that_streams_ends_as_it_would_have_loaded(visit, session, agent):
    text = "[late][x]\r\n\n- a\n\n- b\n\n  c\n\nTitle\n===\n\n" + ANSWER * 2 + "\n[x]: https://example.invalid\n\nEnd"
    page = await visit(session)
    await expect(page.locator(".asked")).to_be_visible()
    for start in range(0, len(text), 9):
        agent.link.emit(TextDelta(message="m", text=text[start : start + 9]))
        await page.evaluate("new Promise(requestAnimationFrame)")
    await expect(page.locator(".said p").last).to_have_text("End")
    await expect(page.locator(".said table")).to_have_count(2)
    agent.link.emit(Message(id="m", role="assistant", text=text))
    await expect(page.get_by_role("link", name="late")).to_be_visible()
    streamed = await page.locator(".said").inner_text()
    await page.reload()
    assert await page.locator(".said").inner_text() == streamed


@pytest.mark.release
async def test_reading_back_while_a_long_session_streams(visit, session, agent):
    def emit(numbers):
        for n in numbers:
            agent.link.emit(Message(id=f"m{n}", role="assistant", text=f"Line {n}."))

    emit(range(1500))
    page = await visit(session)
    await expect(page.get_by_text("Line 1499.")).to_be_in_viewport()
    assert await page.locator(".said").count() < 100
    await page.mouse.move(800, 400)
    await page.mouse.wheel(0, -600)
    await expect(button(page, "Latest")).to_be_visible()
    await page.locator(".scroller").evaluate("(scroller) => scroller.scrollTop = 0")
    await expect(page.get_by_text("Line 1380.")).to_be_attached()
    await expect(page.get_by_text("Line 1440.")).to_be_in_viewport()
    place = await page.get_by_text("Line 1440.").bounding_box()
    emit(range(1500, 1600))
    agent.link.emit(TextDelta(message="last", text="Still going"))
    await expect(page.get_by_text("Still going")).to_be_attached()
    assert await page.get_by_text("Line 1440.").bounding_box() == place
    await button(page, "Latest").click()
    await expect(page.get_by_text("Still going")).to_be_in_viewport()

    await page.mouse.wheel(0, -900)
    await expect(button(page, "Latest")).to_be_visible()
    await say(page, "Sending leads back to the end")
    await expect(page.get_by_text("Still going")).to_be_in_viewport()
    await page.keyboard.press("Alt+s")
    await field(page, "Find in this session").fill("line 7.")
    await expect(page.locator(".said")).to_have_text(["Line 7."])
