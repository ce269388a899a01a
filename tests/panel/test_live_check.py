import pytest
from playwright.async_api import expect

from tests.support.browser import accessibility_faults, button


@pytest.mark.release
async def test_a_turn_is_tried_only_after_asking_and_its_report_outlives_the_first_run_page(visit, api, fake):
    page = await visit(api)
    await button(page, "Try a turn on Fake").click()
    await expect(page.get_by_role("dialog")).to_contain_text("billed to your key")
    assert fake.sessions == []
    await button(page, "Run the turn").click()
    agent = await fake.prompted()
    await expect(page.get_by_role("heading", name="New session", include_hidden=True)).to_be_attached()
    agent.end()
    await expect(page.get_by_role("dialog")).to_contain_text("The model did not try to run a command.")
    assert await accessibility_faults(page) == []
