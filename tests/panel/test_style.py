"""The Style guide page."""

import pytest
from playwright.async_api import expect

from tests.support.browser import accessible_everywhere, button, field

pytestmark = pytest.mark.release


async def test_adding_tokens_accepting_a_proposal_and_restoring(visit, api, agent, workspace):
    (workspace / "DESIGN.md").write_text("# Warm and quiet\n")
    page, sheet = await visit(api, f"/style?project={workspace}"), workspace / ".bridge/style/tokens.css"
    await expect(page.get_by_role("heading", name="Warm and quiet")).to_be_visible()
    await button(page, "Add a token").click()
    await field(page, "Name, with dots between groups").fill("color.accent")
    await page.get_by_label("Value").fill("tealish")
    await button(page, "Save").click()
    await expect(page.get_by_role("alert")).to_contain_text("must be a CSS colour")
    await page.get_by_label("Value").fill("teal")
    await button(page, "Save").click()
    await expect(page.locator(".token .sample-fill > span")).to_have_css("background-color", "rgb(0, 128, 128)")

    changes = {
        "principles": ["<img src=x> One accent a view"],
        "color": {"accent": "oklch(0.55 0.2 30)", "veil": {"$value": "#0006", "$description": "Behind dialogs"}},
        "space": {"m": "1rem"},
        "radius": {"m": "12px"},
        "font": {"body": "Georgia, serif"},
    }
    await agent.tool("style_propose", changes=changes, reason="A warmer accent")
    agent.end()
    await expect(page.locator(".token-changes .sample-fill")).to_have_count(3)
    await accessible_everywhere(page, "style-proposal")
    await button(page, "Accept").click()
    await expect(page.locator(".principles")).to_have_text("<img src=x> One accent a view")
    assert "--color-accent: oklch(0.55 0.2 30)" in sheet.read_text()
    await accessible_everywhere(page, "style-guide")

    await button(page, "Edit as JSON").click()
    await page.get_by_label("W3C design tokens").fill('{"ink": "black"}')
    await expect(page.locator("dialog .token-changes")).to_contain_text("Removed")
    await accessible_everywhere(page, "style-json")
    await button(page, "Cancel").click()
    await button(page, "Revisions").click()
    await button(page, "Restore revision 1").click()
    await expect(page.locator("dialog .token-changes")).to_contain_text("#008080")
    await button(page, "Restore").click()
    await expect(page.locator(".principles")).to_have_count(0)
    assert "--color-accent: #008080" in sheet.read_text()
