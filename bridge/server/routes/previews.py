"""Previews of a session's servers."""

from aiohttp import web

from bridge.hub.hub import Hub
from bridge.model.errors import Conflict
from bridge.model.previews import NewPreview, OpenedPreview, PreviewPorts
from bridge.server.guard import LOOPBACK_NAMES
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
    if request.url.host not in LOOPBACK_NAMES:
        raise Conflict(
            "A preview needs the hub at `localhost`. Forward its port to this computer, as with `ssh -L`, and use that."
        )
    return await request.app[PREVIEWS].site.open(session, body, request.url.port or 80)
