"""The process that holds Chromium open. It takes orders on stdin, a line of JSON each, and ends when that closes.

Like the camera it is confined, decides nothing, and reaches the world only through the hub's proxy.
"""

import asyncio

from playwright.async_api import Error, async_playwright

from bridge.hub.tools.visual.browser.tab import Tab
from bridge.hub.tools.visual.camera import PageReport, launch, receive, relay_to, send


async def _drive() -> None:
    start, report = await asyncio.to_thread(receive), PageReport()
    relay = await relay_to(start["proxy"])
    async with async_playwright() as playwright:
        try:
            browser = await launch(playwright, start["chromium"], relay.sockets[0].getsockname()[1], report)
        except Error as error:
            send({"lost": f"Chromium did not start: {error.message[-1500:]}"})
            return
        send(report)
        tab = None
        while order := await asyncio.to_thread(receive):
            if order["action"] == "forget":
                for context in browser.contexts:
                    await context.close()
                tab = None
                send({})
            else:
                tab = tab or await Tab.open(browser, order, start["axe"])
                send(await tab.carry_out(order))
        await browser.close()


def main() -> None:
    asyncio.run(_drive())
