"""What a page does by itself: its console, failed requests, dialogs and pop-ups."""

import asyncio
import contextlib
from collections import deque

from playwright.async_api import ConsoleMessage, Dialog, Error, Page, Request, Response

_KEPT = 200
# The hub cuts much shorter, once it has masked keys. A cut here could leave half of one.
_MAX_LETTERS = 10_000
_QUIET_SECONDS = 0.1
_SETTLE_SECONDS = 2


class PageActivity:
    def __init__(self, page: Page) -> None:
        self.entries: deque[list[str]] = deque(maxlen=_KEPT)
        """Each is a kind and a text, and for a failed request also its address."""
        self._news: deque[list[str]] = deque(maxlen=_KEPT)
        self._loading: set[Request] = set()
        self.accept = False
        self.crashed = False
        context = page.context
        context.on("console", self._on_console)
        context.on("weberror", lambda each: self._add("error", f"Uncaught {each.error.name}: {each.error.message}"))
        context.on("response", self._on_response)
        context.on("requestfailed", self._on_failure)
        context.on("dialog", self._on_dialog)
        context.on("page", self._on_popup)
        page.on("request", self._on_request)
        page.on("requestfinished", self._on_finish)
        page.on("websocket", lambda ws: ws.on("socketerror", lambda why: self._add("request", why, ws.url)))
        page.on("download", lambda each: self._add("download", f"{each.suggested_filename} (downloads are off)"))
        page.on("filechooser", lambda _: self._add("dialog", "a file chooser opened (uploads are off)"))
        page.on("crash", lambda _: setattr(self, "crashed", True))

    def clear(self) -> None:
        for each in (self.entries, self._news, self._loading):
            each.clear()

    def take_news(self) -> list[list[str]]:
        """All but plain logging, since the last time."""
        news = list(self._news)
        self._news.clear()
        return news

    async def settle(self) -> None:
        """Waits briefly for the requests that an action set off."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_SETTLE_SECONDS):
                await asyncio.sleep(_QUIET_SECONDS)
                while self._loading:
                    await asyncio.sleep(_QUIET_SECONDS)
                await asyncio.sleep(_QUIET_SECONDS)
        self._loading.clear()  # A request that stays open must not slow each later action.

    def _add(self, kind: str, *parts: str, is_news: bool = True) -> None:
        self.entries.append(entry := [kind, *(part[:_MAX_LETTERS] for part in parts)])
        if is_news and entry not in self._news:
            self._news.append(entry)

    def _on_console(self, message: ConsoleMessage) -> None:
        if not message.text.startswith("Failed to load resource"):  # That is listed once, with its address.
            self._add(message.type, message.text, is_news=message.type == "error")

    def _on_request(self, request: Request) -> None:
        if request.resource_type not in ("eventsource", "media"):
            self._loading.add(request)

    def _on_finish(self, request: Request) -> None:
        self._loading.discard(request)

    def _on_response(self, response: Response) -> None:
        if response.status >= 400:
            self._add("request", f"{response.status} {response.status_text}", response.url)

    def _on_failure(self, request: Request) -> None:
        self._loading.discard(request)
        if request.failure != "net::ERR_ABORTED":  # The page gave it up, or was left.
            self._add("request", request.failure or "failed", request.url)

    async def _on_dialog(self, dialog: Dialog) -> None:
        is_choice = dialog.type in ("confirm", "prompt")
        accepted = self.accept or not is_choice
        how = "accepted" if accepted else "dismissed; act again with `accept` to agree"
        self._add("dialog", f"{dialog.type} ({how}): {dialog.message}")
        with contextlib.suppress(Error):
            await (dialog.accept(dialog.default_value) if accepted else dialog.dismiss())

    async def _on_popup(self, popup: Page) -> None:
        self._add("pop-up", f"{popup.url} (closed; `navigate` opens it here)")
        with contextlib.suppress(Error):
            await popup.close()
