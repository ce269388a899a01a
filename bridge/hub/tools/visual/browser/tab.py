"""Carrying out the `browser` tool's actions on one page."""

import asyncio
import contextlib
import json
import re
from typing import Any

from playwright.async_api import Browser, CDPSession, Error, Locator, Page

from bridge.hub.tools.visual.browser.activity import PageActivity
from bridge.hub.tools.visual.browser.axe import audit
from bridge.hub.tools.visual.camera import PageReport, capture, load, new_context

_ELEMENT_MS = 5000
_ANSWER_SECONDS = 5
_MAX_LETTERS = 2_000_000
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_OBSTACLE = re.compile(r"- (.*(?:intercepts pointer events|element is (?:not|outside) .*|did not find some options))")
# An app often scrolls a pane and not its document, so this takes what the middle of the window lies in.
_SCROLL = """(way) => {
  const scrolls = (each) =>
    each.scrollHeight > each.clientHeight && /auto|scroll/.test(getComputedStyle(each).overflowY)
  const whole = document.scrollingElement ?? document.documentElement
  let pane = document.elementFromPoint(innerWidth / 2, innerHeight / 2)
  while (pane && pane !== document.body && !scrolls(pane)) pane = pane.parentElement
  if (!pane || (pane === document.body && whole.scrollHeight > whole.clientHeight)) pane = whole
  const step = pane.clientHeight * 0.9
  pane.scrollBy({top: {down: step, up: -step, top: -1e9, bottom: 1e9}[way], behavior: "instant"})
  return `Scrolled to ${Math.round(pane.scrollTop)} of ${pane.scrollHeight - pane.clientHeight} px.`
}"""
_FOCUS = """() => {
  let at = document.activeElement
  while (at?.shadowRoot?.activeElement) at = at.shadowRoot.activeElement
  if (!at || at === document.body) return "Nothing has the focus."
  const name = at.ariaLabel || at.labels?.[0]?.innerText || at.innerText || at.placeholder || ""
  return `The focus is on <${at.localName}${at.id ? ` id="${at.id}"` : ""}> ${name.trim().split("\\n")[0]}`
}"""


class Tab:
    def __init__(self, page: Page, cdp: CDPSession, axe: str) -> None:
        self._page = page
        self._cdp = cdp
        self._axe = axe
        self._activity = PageActivity(page)

    @classmethod
    async def open(cls, browser: Browser, order: dict[str, Any], axe: str) -> "Tab":
        context = await new_context(browser, order)
        page = await context.new_page()
        cdp = await context.new_cdp_session(page)
        # A stylesheet that was edited a moment ago must not come from the cache.
        await cdp.send("Network.enable")
        await cdp.send("Network.setCacheDisabled", {"cacheDisabled": True})
        return cls(page, cdp, axe)

    async def carry_out(self, order: dict[str, Any]) -> dict[str, Any]:
        report, page = PageReport(), self._page
        self._activity.accept = order["accept"]
        try:
            async with asyncio.timeout(order["seconds"]):
                await page.set_viewport_size({"width": order["width"], "height": order["height"]})
                await page.emulate_media(color_scheme="dark" if order["dark"] else "light")
                report["text"] = await self._act(order, report)
        except TimeoutError:
            report["error"] = f"It had not finished after {order['seconds']} s."
        except (Error, TypeError, ValueError, OverflowError) as error:  # A page can give anything as a result.
            report["error"] = _reason(str(error))
        self._activity.accept = False
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                report["title"] = (await page.title())[:10_000]
        except TimeoutError:
            return {"lost": "The page does not answer. One of its scripts may never end."}
        except Error:
            report["title"] = ""  # It is on its way to another address.
        if self._activity.crashed or page.is_closed():
            return {"lost": "The page crashed." if self._activity.crashed else "The page closed itself."}
        if len(text := report.get("text", "")) > _MAX_LETTERS:
            report["text"] = text[:_MAX_LETTERS]
            report.add("notes", f"Only the first {_MAX_LETTERS:,} characters can be read. Give a `selector`.")
        news = self._activity.take_news()
        entries = list(self._activity.entries) if order["action"] == "console" else news
        return report | {"url": page.url[:10_000], "entries": entries}

    async def _act(self, order: dict[str, Any], report: PageReport) -> str:
        page, action = self._page, order["action"]
        if action == "navigate":
            return await self._navigate(order, report)
        if action == "axe":
            return await audit(self._cdp, self._axe, order["selector"])
        if action == "tree":
            await self._load_lazy_frames()
        element = await self._element(order)
        if element and action in ("scroll", "screenshot"):
            await element.scroll_into_view_if_needed(timeout=_ELEMENT_MS)
        match action:
            case "console":
                return ""
            case "tree":
                part = await element.aria_snapshot(mode="ai") if element else None
                whole = await page.aria_snapshot(mode="ai")  # Only the refs of the last snapshot can be used.
                return whole if part is None else part
            case "text":
                return str(await (element or page.locator(":root").first).evaluate("e => e.innerText ?? e.textContent"))
            case "screenshot":
                await capture(page, order, report)
                return ""
            case "scroll":
                said = "It is in view." if element else str(await page.evaluate(_SCROLL, order["text"] or "down"))
            case "evaluate":
                said = _written(await (element or page).evaluate(order["text"]))
            case _:
                await self._give_input(action, element, order["text"] or "")
                said = ""
        await self._activity.settle()
        with contextlib.suppress(Error):  # The action was done, whatever became of the page.
            await page.wait_for_load_state("domcontentloaded", timeout=_ELEMENT_MS)
            said = str(await page.evaluate(_FOCUS)) if action == "press" else said
        return said

    async def _navigate(self, order: dict[str, Any], report: PageReport) -> str:
        page = self._page
        if "#" in order["url"] and page.url != "about:blank":
            await page.goto("about:blank")  # Otherwise Chromium may only scroll, and show the page's old code.
        self._activity.clear()
        await load(page, order | {"wait_ms": 0}, report)
        await self._load_lazy_frames()
        return await page.aria_snapshot(mode="ai")

    async def _load_lazy_frames(self) -> None:
        """The tree waits for every frame, and one that is out of sight would never begin to load."""
        for frame in self._page.frames:
            if not frame.url:
                with contextlib.suppress(Error):
                    await (await frame.frame_element()).evaluate("e => { e.loading = 'eager' }")

    async def _element(self, order: dict[str, Any]) -> Locator | None:
        if ref := order["ref"]:
            element = self._page.locator(f"aria-ref={ref}")
            with contextlib.suppress(Error):
                if await element.count():
                    return element
            raise ValueError(f"{ref} is not in the page's last tree, or is gone. Call `tree` for fresh refs.")
        if not (selector := order["selector"]):
            return None
        element = self._page.locator(selector)
        with contextlib.suppress(Error):
            await element.first.wait_for(state="attached", timeout=_ELEMENT_MS)
        if (count := await element.count()) != 1:
            raise ValueError(f"`selector` must match one element, and matches {count}. `tree` gives each a ref.")
        return element

    async def _give_input(self, action: str, element: Locator | None, text: str) -> None:
        keyboard = self._page.keyboard
        if element is None:
            await (keyboard.press(text) if action == "press" else keyboard.type(text))
        elif action == "click":
            # Waiting for a slow next page would report a click that was made as one that failed.
            await element.click(timeout=_ELEMENT_MS, no_wait_after=True)
        elif action == "hover":
            await element.hover(timeout=_ELEMENT_MS)
        elif action == "press":
            await element.press(text, timeout=_ELEMENT_MS, no_wait_after=True)
        elif await element.evaluate("e => e.localName") == "select":
            await element.select_option(text, timeout=_ELEMENT_MS)
        else:
            await element.fill(text, timeout=_ELEMENT_MS)


def _written(value: object) -> str:
    try:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    except ValueError:  # JSON has no way to write a cycle.
        return repr(value)


def _reason(message: str) -> str:
    """Playwright's first line, and the last thing that it found in the way."""
    message = _COLOUR.sub("", message[:100_000])
    first = re.sub(r"^(Page|Locator|Keyboard|Frame)\.\w+: ", "", message.partition("\n")[0])
    return " ".join([first, *_OBSTACLE.findall(message.partition("Call log:")[2])[-1:]])
