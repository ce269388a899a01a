"""A script that takes one screenshot. It reads its order from stdin as a line of JSON, and prints the result.

It is a process of its own so that Playwright and Chromium get a clean environment and can be confined. It imports
nothing of bridge's and decides nothing: every connection goes to the hub's proxy.
"""

import asyncio
import base64
import contextlib
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserContext, Frame, JSHandle, Page, Playwright

_LOAD_MS = 20_000
_SETTLE_MS = 2000
_ORPHAN_SECONDS = 90
"""The hub ends this process sooner, unless it has crashed."""
# Model providers refuse an image above 8000 px, or above 5 MB as base64.
_MAX_HEIGHT = 7800
_MAX_BYTES = 3_600_000
_MAX_LINES = 30
_MAX_LETTERS = 10_000
"""The hub cuts much shorter, once it has masked keys. A cut here could leave half of one."""
_FLAGS = (
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--js-flags=--max-old-space-size=1024",
)
# The flags are what stops these. This makes the attempt show up in the report.
_NO_PEERS = """
for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"])
  globalThis[name] = function () {
    console.error(`${name} is blocked in this browser`)
    throw new DOMException(`${name} is blocked`, "NotAllowedError")
  }
"""
COVER = Path(__file__).with_name("cover.js")
_ATTEMPTS = 4
_SIZE = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"


class PageReport(dict[str, Any]):
    def __init__(self) -> None:
        super().__init__(console=[], failed=[], notes=[])

    def add(self, kind: str, *parts: str) -> None:
        entry = [part[:_MAX_LETTERS] for part in parts]
        if entry not in self[kind] and len(self[kind]) < _MAX_LINES:
            self[kind].append(entry)
        elif entry not in self[kind]:
            self["cut"] = True


def receive() -> Any:
    return json.loads(sys.stdin.buffer.readline() or "null")


def send(report: dict[str, Any]) -> None:
    data = json.dumps(report).encode()
    sys.stdout.buffer.write(len(data).to_bytes(4) + data)
    sys.stdout.buffer.flush()


async def relay_to(socket_path: str) -> asyncio.Server:
    """Chromium reaches a proxy only by TCP, and in the sandbox the hub is only at the end of a socket file."""

    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while chunk := await reader.read(1 << 16):
                writer.write(chunk)
                await writer.drain()

    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, asyncio.CancelledError):
            hub_reader, hub_writer = await asyncio.open_unix_connection(socket_path)
            await asyncio.gather(copy(reader, hub_writer), copy(hub_reader, writer))

    return await asyncio.start_server(join, "127.0.0.1", 0)


async def launch(playwright: "Playwright", program: str, proxy_port: int, report: PageReport) -> "Browser":
    from playwright.async_api import Error

    flags = [f"--proxy-server=socks5://127.0.0.1:{proxy_port}", *_FLAGS]
    if os.getuid() != 0:
        try:
            return await playwright.chromium.launch(executable_path=program, args=flags, chromium_sandbox=True)
        except Error as error:
            if "sandboxing failed" not in error.message and "No usable sandbox" not in error.message:
                raise
    report.add("notes", "Chromium's own sandbox cannot run here, so it was off.")
    return await playwright.chromium.launch(executable_path=program, args=flags, chromium_sandbox=False)


async def new_context(browser: "Browser", order: dict[str, Any]) -> "BrowserContext":
    context = await browser.new_context(
        viewport={"width": order["width"], "height": order["height"]},
        color_scheme="dark" if order["dark"] else "light",
        accept_downloads=False,
        service_workers="block",
        ignore_https_errors=True,  # Only dev servers can be reached, and they sign their own certificates.
    )
    await context.add_init_script(_NO_PEERS)
    return context


def _listen(context: "BrowserContext", page: "Page", report: PageReport) -> None:
    def on_console(message: Any) -> None:
        # A failed request is listed once, with its address.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            report.add("console", message.text)

    def on_response(response: Any) -> None:
        if response.status >= 400:
            report.add("failed", response.url, f"{response.status} {response.status_text}")

    context.on("console", on_console)
    context.on("weberror", lambda each: report.add("console", f"Uncaught {each.error.name}: {each.error.message}"))
    context.on("response", on_response)
    context.on("requestfailed", lambda request: report.add("failed", request.url, request.failure or "failed"))
    page.on("websocket", lambda socket: socket.on("socketerror", lambda why: report.add("failed", socket.url, why)))
    page.on("download", lambda download: report.add("failed", download.url, "blocked: downloads are off"))


async def load(page: "Page", order: dict[str, Any], report: PageReport) -> None:
    from playwright.async_api import TimeoutError as TooSlow

    await page.goto(order["url"], wait_until="commit", timeout=_LOAD_MS)
    try:
        await page.wait_for_load_state("load", timeout=_LOAD_MS)
    except TooSlow:
        report.add("notes", f"The page was still loading after {_LOAD_MS // 1000} s.")
    with contextlib.suppress(TooSlow):
        await page.wait_for_load_state("networkidle", timeout=_SETTLE_MS)
    await asyncio.sleep(order["wait_ms"] / 1000)


async def capture(page: "Page", order: dict[str, Any], report: PageReport) -> None:
    """A picture counts only if the page shows no uncovered key both before and after it."""
    from playwright.async_api import Error

    if not order["has_keys"]:
        return await _capture(page, order, report)
    covers: dict[Frame, JSHandle] = {}
    try:
        has_covered = await _cover_keys(page, covers)
        for _ in range(_ATTEMPTS):
            await _capture(page, order, report)
            if not await _cover_keys(page, covers):
                if has_covered:
                    report.add("notes", "A project key is covered in the picture, or its element is left blank.")
                return None
            has_covered = True
        raise ValueError("The page keeps redrawing the value of a project key, so no picture can leave it out.")
    except BaseException:
        report.pop("png", None)
        raise
    finally:
        for cover in covers.values():
            with contextlib.suppress(Error, TimeoutError):
                await asyncio.wait_for(cover.evaluate("cover => cover.lift()"), 1)


async def _cover_keys(page: "Page", covers: "dict[Frame, JSHandle]") -> bool:
    """Returns whether there was more to cover."""
    from playwright.async_api import Error

    is_new = False
    for frame in page.frames:
        if not frame.url:  # It has not begun to load, and a script would wait for that.
            continue
        try:
            covers[frame] = cover = covers.get(frame) or await frame.evaluate_handle(COVER.read_text())
            send({"readings": await cover.evaluate("cover => cover.read()")})
            is_new |= await cover.evaluate("(cover, spans) => cover.cover(spans)", receive()["spans"])
        except Error:
            if not frame.is_detached():
                raise
    return is_new


async def _capture(page: "Page", order: dict[str, Any], report: PageReport) -> None:
    width, height, full_page = order["width"], order["height"], order["full_page"]
    page_width, page_height = map(int, await page.evaluate(_SIZE))
    if page_width > width:
        report.add("notes", f"The page is {page_width} px wide, so it scrolls sideways at this width.")
    wanted = max(height, page_height) if full_page else height
    height = min(wanted, _MAX_HEIGHT)
    while True:
        png = await page.screenshot(
            full_page=full_page, clip={"x": 0, "y": 0, "width": width, "height": height}, animations="disabled"
        )
        if len(png) <= _MAX_BYTES:
            break
        height = int(height * 0.8 * _MAX_BYTES / len(png))
    if height < wanted:
        report.add("notes", f"Only the top {height} of {wanted} px fit in one image.")
    report.update(png=base64.b64encode(png).decode(), height=height)


async def _shoot(order: dict[str, Any]) -> PageReport:
    from playwright.async_api import Error, async_playwright

    report, relay = PageReport(), await relay_to(order["proxy"])
    async with async_playwright() as playwright:
        try:
            browser = await launch(playwright, order["chromium"], relay.sockets[0].getsockname()[1], report)
        except Error as error:
            report["error"] = f"Chromium did not start: {error.message[-1500:]}"
            return report
        try:
            context = await new_context(browser, order)
            page = await context.new_page()
            _listen(context, page, report)
            await load(page, order, report)
            await capture(page, order, report)
        except (Error, TypeError, ValueError, OverflowError) as error:  # A page can give anything as its size.
            report["error"] = str(error).partition("\n")[0][:_MAX_LETTERS]
        await browser.close()
    return report


if __name__ == "__main__":
    given = receive()
    sys.path.append(given["packages"])
    send(asyncio.run(asyncio.wait_for(_shoot(given), _ORPHAN_SECONDS)))
