"""Chromium, with a page that is signed in to a hub and that notes whatever goes wrong in it."""

import contextlib
import os
import shutil
from pathlib import Path

from playwright.async_api import async_playwright, expect

from bridge.scripted import script
from tests.support.api import TOKEN, SessionApi

AXE = Path(__file__).parents[2] / "web/node_modules/axe-core/axe.min.js"
WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
COLOURS = ["color-contrast", "link-in-text-block"]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Chromium draws parts of each window as web pages, which costs a second of CPU for each test.
WINDOW_PAGES = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,InitialWebUI"
# Only the last such list counts, so this one repeats those of Playwright's that bear on these tests.
UNSTEADY = "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,MediaRouter,PaintHolding"
LEAN = f"--disable-features={WINDOW_PAGES},{UNSTEADY},OptimizationHints,SpareRendererForSitePerProcess,Translate"
BROWSERS = ("chromium", "chromium-browser", "google-chrome")


def launch_options(light=False):
    """`light` trades what only a long visit needs for CPU: the browser's windows, and the compilers of hot code."""
    names = ("chromium-headless-shell", *BROWSERS) if light else BROWSERS
    program = next(filter(None, map(shutil.which, names)), None)
    assert program, "Chromium is missing. `scripts/install --dev` installs it."
    lighter = ["--js-flags=--max-optimized-bytecode-size=0 --no-maglev --single-threaded-gc"] if light else []
    return {"executable_path": program, "args": [*QUIET, LEAN, *lighter]}


@contextlib.asynccontextmanager
async def own_profile(browser, folder, **options):
    """A page outside a private window, in which Chromium would neither install an app nor show a notification."""
    context = await browser.browser_type.launch_persistent_context(folder / "profile", **launch_options(), **options)
    try:
        yield context.pages[0]
    finally:
        await context.close()


@contextlib.asynccontextmanager
async def chromium(light=False):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(**launch_options(light))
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


async def accessibility_faults(page, only=WCAG):
    if not await page.evaluate("'axe' in window"):
        await page.evaluate(AXE.read_text())
    run = "async (runOnly) => (await axe.run({runOnly, resultTypes: ['violations']})).violations"
    found = await page.evaluate(run, only)
    faults = [(each["id"], node["html"][:200]) for each in found for node in each["nodes"]]
    spills = (
        "[document.documentElement, ...document.querySelectorAll('.scroller')].some(e => e.scrollWidth > e.clientWidth)"
    )
    return faults + (["scrolls sideways"] if await page.evaluate(spills) else [])


async def accessible_everywhere(page, name):
    """On a dark phone and a light desktop. With `TEST_SCREENSHOTS=FOLDER`, it also saves a picture of each."""
    for width, scheme in ((375, "dark"), (1440, "light")):
        await page.set_viewport_size({"width": width, "height": 900})
        await page.emulate_media(color_scheme=scheme)
        if folder := os.environ.get("TEST_SCREENSHOTS"):
            await page.screenshot(path=f"{folder}/{name}-{width}.png")
        faults = await accessibility_faults(page)
        assert faults == [], (name, width, faults)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def field(within, label):
    return within.get_by_label(label, exact=True)


async def say(page, steps, key="Enter"):
    """Sends a message from the prompt box, and waits until the hub has it."""
    await field(page, "Message").fill(steps if isinstance(steps, str) else script.prompt(steps))
    await field(page, "Message").press(key)
    await expect(field(page, "Message")).to_have_value("")


async def from_menu(page, command):
    await button(page, "Session menu").click()
    await button(page, command).click()


async def shown_session(page, api, besides=None):
    await page.wait_for_url(lambda url: "/sessions/" in url and not (besides and besides.id in url))
    return SessionApi(api, page.url.rpartition("/")[2])


async def lose_next_reply(page, path, method="POST"):
    """The hub carries the request out, and the page never hears of it."""
    lost = []

    async def lose(route):
        if lost or route.request.method != method:
            await route.fallback()
        else:
            lost.append(route)
            await route.fetch()
            await route.abort()

    await page.route(f"**/api/{path}", lose)
