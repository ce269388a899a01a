"""axe on every page and dialog, with a working day's sessions in them."""

import re

import pytest
from playwright.async_api import expect

from tests.support import scene
from tests.support.browser import COLOURS, WCAG, accessibility_faults, button, from_menu

# The themes differ only in colour.
LIGHT, DARK = ("light", WCAG), ("dark", COLOURS)


@pytest.mark.release
async def test_every_page_and_dialog(visit, hub, machine, monkeypatch):
    monkeypatch.setattr(machine.model, "improvise", scene.improvise)
    day = await scene.working_day(machine, hub)
    fix, others = f"/sessions/{day['fix'].id}", ",".join(day[name].id for name in ("plan", "question", "edit"))
    faults = {}

    async def check(page, name, ready):
        await page.locator(ready).first.wait_for()
        for scheme, rules in (LIGHT, DARK):
            await page.emulate_media(color_scheme=scheme)
            faults[name, page.viewport_size["width"], scheme] = await accessibility_faults(page, rules)
        assert await page.evaluate("document.documentElement.scrollHeight <= innerHeight"), f"{name} scrolls as a whole"
        if ready.startswith("dialog"):
            await page.keyboard.press("Escape")

    for width in (1440, 375):
        page = await visit(hub, width=width, has_touch=width < 500, is_mobile=width < 500, reduced_motion="reduce")
        await check(page, "home", ".session-row")
        if width < 500:
            for near in (*range(320, 440, 10), width):
                await page.set_viewport_size({"width": near, "height": 900})
                heading = await page.get_by_role("heading", name="Sessions", exact=True).bounding_box()
                assert heading["height"] < 40, f"The heading is squeezed onto several lines at {near} px"
        await page.get_by_role("button", name="Folder:").click()
        await check(page, "folders", "dialog .folders button")
        await page.keyboard.press("Control+k")
        await check(page, "palette", "dialog li")
        await page.keyboard.press("Alt+/")
        await check(page, "shortcuts", "dialog kbd")
        if width < 500:
            await button(page, "Menu").click()
            await button(page.get_by_role("dialog"), "More").click()
            await check(page, "drawer", "dialog nav")
        for path, ready in {
            "/audit": ".decisions .fold",
            "/continue": ".empty, .entry",
            "/library": ".library li, .empty:not(:has-text('Reading'))",
            "/schedules": ".empty",
            "/settings": ".entry",
            "/storage": ".share",
            f"/sessions/{day['explain'].id}?with={others}": ".refusal",
            fix: ".hljs-keyword",
        }.items():
            await page.goto(path)
            await check(page, path, ready)
        await from_menu(page, "Move to another host")
        await check(page, "move", "dialog form")
        for command, ready in {"Rewind the last turn": "li", "Fork": "select", "Delete": ".notice"}.items():
            await from_menu(page, command)
            await check(page, command, f"dialog {ready}")
        await page.keyboard.press("Alt+c")
        await page.locator(".number button").first.click()
        await check(page, "changes", ".comment")
        await button(page, "Commit…").click()
        await check(page, "commit", "dialog form")
        await page.goto("/usage")
        await button(page, "As a table").click()
        await check(page, "usage", "table")
    assert {where: found for where, found in faults.items() if found} == {}

    await expect(page.locator(".tiles .box", has_text="Codex")).to_contain_text(re.compile("tokens.*No price given"))
    await expect(page.locator(".tiles .box", has_text="Claude Code")).to_contain_text("$")
