"""The process that holds Chromium open. It takes orders on stdin, a line of JSON each, and ends when that closes.

Like the camera it is confined, decides nothing, and reaches the world only through the hub's proxy.
"""

import asyncio
import json
import sys
from typing import Any

from playwright.async_api import Error, async_playwright

from bridge.hub.tools.visual.browser.tab import Tab
from bridge.hub.tools.visual.camera import PageReport, launch, relay_to


async def _order() -> Any:
    return json.loads(await asyncio.to_thread(sys.stdin.buffer.readline) or "null")


def _answer(report: dict[str, Any]) -> None:
    data = json.dumps(report).encode()
    sys.stdout.buffer.write(len(data).to_bytes(4) + data)
    sys.stdout.buffer.flush()


async def _drive() -> None:
    start, report = await _order(), PageReport()
    relay = await relay_to(start["proxy"])
    async with async_playwright() as playwright:
        try:
            browser = await launch(playwright, start["chromium"], relay.sockets[0].getsockname()[1], report)
        except Error as error:
            _answer({"lost": f"Chromium did not start: {error.message[-1500:]}"})
            return
        _answer(report)
        tab = None
        while order := await _order():
            if order["action"] == "forget":
                for context in browser.contexts:
                    await context.close()
                tab = None
                _answer({})
            else:
                tab = tab or await Tab.open(browser, order, start["axe"])
                _answer(await tab.carry_out(order))
        await browser.close()


def main() -> None:
    asyncio.run(_drive())
