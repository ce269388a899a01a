"""Previews of a session's servers."""

import functools
import re

from aiohttp import web

from bridge.hub.hub import Hub
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.previews import NewPreview, OpenedPreview, PreviewPorts
from bridge.server.guard import LOOPBACK_NAMES
from bridge.server.machines_door import MACHINES
from bridge.server.preview.door import PREVIEWS
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/sessions/{session}/preview")
async def preview_ports(hub: Hub, session: str) -> PreviewPorts:
    """The ports that can be previewed now."""
    servers = await hub.servers(session)
    return PreviewPorts(own=sorted(servers.own), granted=sorted(servers.reachable.keys() - servers.own))


@routes.route("POST", "/api/sessions/{session}/preview")
async def open_preview(request: web.Request, session: str, body: NewPreview) -> OpenedPreview:
    """Answers with an address at which a browser shows the session's server, and lets it reach nothing else."""
    return await request.app[PREVIEWS].site.open(session, body, _hub_port(request))


@routes.route("POST", "/api/machines/{machine}/api/sessions/{session}/preview")
async def open_remote_preview(request: web.Request, machine: str, session: str, body: NewPreview) -> OpenedPreview:
    """The same for a session of another machine. The address is this hub's, which contains the page."""
    link = functools.partial(request.app[MACHINES].links.get, machine)
    return await request.app[PREVIEWS].site.open_remote(link, session, body, _hub_port(request))


@routes.route("GET", "/api/previews/{key}/{port}", status=101)
async def preview_tunnel(request: web.Request, key: str, port: str) -> web.StreamResponse:
    """A WebSocket with the bytes of one connection to a port of an open preview, for a hub that shows it elsewhere."""
    if not re.fullmatch(r"[0-9]{1,5}", port):
        raise InvalidInput("The port must be a number.")
    return await request.app[PREVIEWS].site.tunnel(request, key, int(port))


def _hub_port(request: web.Request) -> int:
    if request.url.host not in LOOPBACK_NAMES:
        raise Conflict(
            "A preview needs the hub at `localhost`. Forward its port to this computer, as with `ssh -L`, and use that."
        )
    return request.url.port or 80
