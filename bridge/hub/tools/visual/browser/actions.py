"""One call of the `browser` tool, from its arguments to its reply."""

import asyncio
import base64
from typing import Any, get_args

from bridge.hub.journal import attachments
from bridge.hub.tools.base import Caller
from bridge.hub.tools.visual.browser.reach import destination_of
from bridge.hub.tools.visual.browser.request import Acting, BrowserRequest
from bridge.hub.tools.visual.browser.saving import file_for, save
from bridge.hub.tools.visual.browser.window import Window
from bridge.hub.tools.visual.browser.windows import Seat, seat_of
from bridge.hub.tools.visual.browser.wording import worded
from bridge.model.cards import Reply
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.events import Picture

ACTION_SECONDS = 20
_LONG_SECONDS = 50


async def carry_out(caller: Caller, request: BrowserRequest) -> Reply:
    gate = caller.live.gate
    judged, mode = gate.pages.get(caller.agent), caller.live.state.mode
    request.check()
    arguments = request.model_dump(exclude_defaults=True)
    file = None if request.path is None else file_for(request.path, gate.places.workspace)
    async with seat_of(caller) as seat:
        if request.action == "close":
            if window := seat.open_window:
                await window.close("You closed the browser.")
            return Reply(True, "The browser is closed.")
        order = request.model_dump()
        if request.action == "navigate":
            window, order["url"] = await _point_at(caller, seat, (request.url or "").strip())
        elif (window := seat.open_window) is None:
            raise Conflict(f"No page is open. {seat.window.closed + ' ' if seat.window else ''}Call navigate first.")
        # While the call waited for its turn, another may have opened a page, or the user may have lowered the mode.
        while request.action in get_args(Acting) and (window.facts != judged or caller.live.state.mode is not mode):
            gate.pages[caller.agent] = window.facts
            await caller.permit("browser", arguments)
            judged, mode = gate.pages.get(caller.agent), caller.live.state.mode
        window.view |= request.model_dump(include=set(window.view), exclude_none=True)
        order["seconds"] = _LONG_SECONDS if request.action in ("navigate", "axe", "screenshot") else ACTION_SECONDS
        report = await window.carry_out(order)
        png = base64.b64decode(report.pop("png", ""))
        if "error" in report:
            done = [f"{request.action} failed."]
        elif png:
            done = [await _show(caller, png, window, report)]
            if file:
                if caller.live.state.mode is not mode:
                    await caller.permit("browser", arguments)
                await asyncio.to_thread(save, png, file)
                done.append(f"It is saved as {file}.")
        else:
            done = ["Done."] if request.action in get_args(Acting) else []
        if any(kind == "request" for kind, *_ in report["entries"]):
            await window.reach.look()
        text = worded(request, await gate.keys.result(report), done, window.reach)
        return Reply("error" not in report, text, images=(png,) if png else ())


async def _point_at(caller: Caller, seat: Seat, target: str) -> tuple[Window, str]:
    """With no target, it is the open page again."""
    window = seat.open_window
    before = window.reach.destination if window else None
    if not target:
        if window is None or before is None:
            raise InvalidInput("navigate needs a `url`: a file's path, or an address such as http://localhost:3000/.")
        target = window.url if window.url.startswith("http") else before.url
    destination = await destination_of(caller, target, before)
    window = seat.open_window or await seat.open(caller)
    await window.go_to(destination)
    return window, destination.url


async def _show(caller: Caller, png: bytes, window: Window, report: dict[str, Any]) -> str:
    folder = caller.context.data.attachments(caller.live.state.id)
    image = await asyncio.to_thread(attachments.store_image, png, folder)
    size = f"{window.view['width']}x{report['height']}{', dark' if window.view['dark'] else ''}"
    caption = f"{window.facts.url}, {size}"
    caller.live.journal.record(Picture(call=caller.call, image=image, caption=caption, agent=caller.agent))
    return f"Screenshot, {size}."
