"""Where requests for a preview part from those for the hub. The rest is loaded when the first one is opened."""

import functools
from typing import TYPE_CHECKING

from aiohttp import web
from aiohttp.typedefs import Handler

from bridge.hub.hub import Hub
from bridge.server.preview import headers
from bridge.server.preview.origins import Origins

if TYPE_CHECKING:
    from bridge.server.preview.site import PreviewSite


class PreviewDoor:
    def __init__(self, hub: Hub, token: str) -> None:
        self._hub = hub
        self._token = token

    @functools.cached_property
    def site(self) -> "PreviewSite":
        from bridge.server.preview.site import PreviewSite

        return PreviewSite(self._hub, self._token)

    async def close(self, _: web.Application) -> None:
        if "site" in vars(self):
            await self.site.close()


PREVIEWS = web.AppKey("previews", PreviewDoor)


@web.middleware
async def divert_previews(request: web.Request, handler: Handler) -> web.StreamResponse:
    """No request to a preview's name gets to a route of the hub's, whatever its path or token."""
    if named := Origins.parse(request.headers.get("Host", "")):
        return await request.app[PREVIEWS].site.answer(request, *named)
    return await handler(request)


def contain(request: web.Request, response: web.StreamResponse) -> bool:
    """Gives an answer at a preview's name its headers, and tells whether it was one."""
    named = Origins.parse(request.headers.get("Host", ""))
    # Only the frame has a policy by now, since a server's own is never passed on.
    if named and "Content-Security-Policy" not in response.headers:
        response.headers.update(headers.for_pages(named[0]))
    return named is not None
