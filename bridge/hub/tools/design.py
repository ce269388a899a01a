"""Tools for checking how an interface looks."""

import asyncio

from pydantic import Field

from bridge.hub.journal import attachments
from bridge.hub.tools.base import Caller, ToolSet
from bridge.model.cards import Reply
from bridge.model.events import Picture
from bridge.model.records import Request

tools = ToolSet()


class Screenshot(Request):
    """See a page in Chromium, with its console errors and failed requests. The user sees the image too. The page
    cannot reach the internet, so fonts and scripts from a CDN do not load."""

    target: str = Field(
        min_length=1,
        max_length=4000,
        description="A file in the workspace, or a page of a server that you started, as http://localhost:PORT/path.",
    )
    width: int = Field(default=1440, ge=200, le=3840, description="Of the window, in CSS pixels.")
    height: int = Field(default=900, ge=200, le=2400)
    dark: bool = Field(default=False, description="Whether the browser prefers the dark colour scheme.")
    full_page: bool = Field(default=False, description="Whether to go on below the window.")
    wait_ms: int = Field(default=0, ge=0, le=10_000, description="More time for the page after it has loaded.")


@tools.add
async def screenshot(caller: Caller, request: Screenshot) -> Reply:
    from bridge.hub.tools.visual.shots import shoot  # It loads a web server, which `bridge run` does not need.

    png, height, findings = await shoot(caller, request.target, request.model_dump())
    folder = caller.context.data.attachments(caller.live.state.id)
    image = await asyncio.to_thread(attachments.store_image, png, folder)
    caption = f"{request.target}, {request.width}x{height}{', dark' if request.dark else ''}"
    caller.live.journal.record(Picture(call=caller.call, image=image, caption=caption, agent=caller.agent))
    return Reply(True, "\n".join([f"Screenshot of {caption}.", *findings]), images=(png,))
