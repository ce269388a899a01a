"""The peers that are configured, and what can be said of them without connecting."""

from collections.abc import Mapping
from importlib.util import find_spec

from bridge.hub.context import Context
from bridge.model.errors import NotFound
from bridge.model.peers import Peer, PeerCheck, PeerList, PeerSettings


def peer_named(context: Context, name: str) -> PeerSettings:
    if settings := context.config.peers.get(name):
        return settings
    names = ", ".join(context.config.peers)
    raise NotFound(
        f"There is no peer {name[:80]}. " + (f"The peers are {names}." if names else "config.toml names none.")
    )


def token_of(settings: PeerSettings, env: Mapping[str, str]) -> str:
    return env.get(settings.token_env or "", "").strip()


def obstacle(settings: PeerSettings, env: Mapping[str, str]) -> str | None:
    if find_spec("a2a") is None:
        return "Peers need the `peers` extra: install bridge as `bridge[peers]`."
    token = token_of(settings, env)
    if settings.token_env and not token:
        return f"The variable {settings.token_env}, which `token_env` names, is not set where the hub runs."
    if not (token.isascii() and token.isprintable()):
        return f"The variable {settings.token_env} holds characters that no token has."
    return None


def list_peers(context: Context) -> PeerList:
    peers = (
        Peer(name=name, problem=obstacle(settings, context.env), **settings.model_dump())
        for name, settings in context.config.peers.items()
    )
    return PeerList(peers=tuple(peers))


async def check_peer(context: Context, name: str) -> PeerCheck:
    return PeerCheck(peer=name, problem=obstacle(peer_named(context, name), context.env))
