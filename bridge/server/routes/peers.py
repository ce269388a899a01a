"""The A2A agents that config.toml names."""

from bridge.hub.hub import Hub
from bridge.model.peers import PeerCheck, PeerList
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/peers")
async def list_peers(hub: Hub) -> PeerList:
    """Lists the peers. It connects to none."""
    from bridge.hub.peers.directory import list_peers

    return list_peers(hub.context)


@routes.route("POST", "/api/peers/{peer}/check")
async def check_peer(hub: Hub, peer: str) -> PeerCheck:
    """Fetches the peer's agent card, or says why it cannot be asked."""
    from bridge.hub.peers.checking import check_peer

    return await check_peer(hub.context, peer)
