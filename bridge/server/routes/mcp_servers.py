"""The routes of the hosts' MCP servers."""

import asyncio

from bridge.hub.hub import Hub
from bridge.hub.mcp_servers import listing, offer
from bridge.model.mcp_servers import LendServers, ServerList, ServerListing, ServerQuery, ServersLent, ShareServer
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/mcp-servers")
async def list_mcp_servers(hub: Hub, query: ServerQuery) -> ServerList:
    """The MCP servers that are set up for any host, with which hosts get each and why."""
    return await asyncio.to_thread(listing.list_servers, hub.context, query.project)


@routes.route("POST", "/api/mcp-servers/share")
async def share_mcp_server(hub: Hub, body: ShareServer) -> ServerListing:
    """Offers one host's server to the others from their next turn on, or takes that back."""
    return await asyncio.to_thread(listing.share_server, hub.context, body)


@routes.route("PUT", "/api/sessions/{session}/mcp-servers")
async def lend_mcp_servers(hub: Hub, session: str, body: LendServers) -> ServersLent:
    """Gives the session an editor's MCP servers from its next turn on, until the hub ends. They are not stored."""
    return await asyncio.to_thread(offer.lend_to, hub.context, hub.session(session), body)
