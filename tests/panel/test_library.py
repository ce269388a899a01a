"""The Library page, and pages that load when they are opened."""

import json
import re

import pytest
from playwright.async_api import expect

from tests.support.browser import accessibility_faults, button, field


@pytest.mark.release
async def test_what_each_host_gets_and_sharing_a_server(visit, hub, workspace):
    commands = workspace / ".claude/commands"
    commands.mkdir(parents=True)
    (commands / "ship.md").write_text("---\ndescription: <img src=x> Ship it\n---\nShip.\n")
    (commands / "broken.md").write_text("---\ndescription: [\n")
    (workspace / "CLAUDE.md").write_text("Be brief.\n")
    (workspace / ".mcp.json").write_text(json.dumps({"mcpServers": {"birds": {"command": "true", "args": ["k3y"]}}}))
    await hub.trust(workspace)
    page = await visit(hub, f"/library?project={workspace}", width=375)
    ship, birds = (page.locator(".library li", has_text=name) for name in ("/ship", "birds"))
    await expect(ship).to_contain_text("<img src=x> Ship it")
    await expect(ship.locator(".tag.good")).to_have_count(3)
    await expect(page.locator(".notice")).to_contain_text("broken.md")
    await page.get_by_role("button", name=re.compile("^CLAUDE.md")).click()
    await expect(page.locator(".library dl div", has_text="Codex")).to_contain_text("bridge gives it the text")

    await expect(birds).to_contain_text("Codex does not get it")
    await button(page, "Share birds of Claude Code").click()
    await expect(birds).to_contain_text("Codex gets it")
    assert await accessibility_faults(page) == []
    assert "k3y" not in await page.content()
    await field(page, "Filter").fill("bird")
    await expect(page.locator(".library li")).to_have_count(1)
    await button(page, "Stop sharing birds of Claude Code").click()
    await expect(birds).to_contain_text("Codex does not get it")

    # After an upgrade, the hub no longer has the files that an open tab asks for.
    await page.route("**/assets/UsagePage-*", lambda route: route.fulfill(status=404), times=1)
    await button(page, "Menu").click()
    await button(page, "More").click()
    await page.get_by_role("link", name="Usage").click()
    await button(page, "Reload").click()
    await expect(page.get_by_role("heading", name="Usage")).to_be_visible()
