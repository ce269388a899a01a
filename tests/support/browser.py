"""Chromium, with a page that is signed in to a hub and that notes whatever goes wrong in it."""

import contextlib
import shutil
from pathlib import Path

from playwright.async_api import async_playwright

from tests.support.api import TOKEN

AXE = Path(__file__).parents[2] / "web/node_modules/axe-core/axe.min.js"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextlib.asynccontextmanager
async def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "Chromium is missing. `scripts/install --dev` installs it."
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=QUIET)
        try:
            yield browser
        finally:
            await browser.close()


@contextlib.asynccontextmanager
async def panel(browser, url, path="/", token=TOKEN, width=1440, height=900, **options):
    """Fails if the page throws, breaks its CSP, or asks anything of another origin."""
    faults = []
    context = await browser.new_context(base_url=url, viewport={"width": width, "height": height}, **options)
    context.set_default_timeout(30_000)
    context.on("weberror", lambda error: faults.append(error.error.stack))
    context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    own = (url, f"blob:{url}", "data:")
    context.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    try:
        page = await context.new_page()
        await page.goto(f"{path}#token={token}" if token else path)
        yield page
        assert faults == []
    finally:
        await context.close()


async def accessibility_faults(page):
    await page.evaluate(AXE.read_text())
    tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
    found = await page.evaluate("(tags) => axe.run({runOnly: tags})", tags)
    faults = [(each["id"], node["html"][:200]) for each in found["violations"] for node in each["nodes"]]
    spills = "[document.documentElement, ...document.querySelectorAll('.scroller')].some(e => e.scrollWidth > e.clientWidth)"
    return faults + (["scrolls sideways"] if await page.evaluate(spills) else [])
