"""The routes of the hosts' MCP servers."""

import asyncio

from bridge.hub.hub import Hub
from bridge.hub.mcp_servers import listing
from bridge.model.mcp_servers import ServerList, ServerListing, ServerQuery, ShareServer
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
