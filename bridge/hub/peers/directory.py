"""The peers that are configured, and what can be said of them without connecting."""

import asyncio
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec

from bridge.hub.context import Context
from bridge.model.errors import NotFound
from bridge.model.peers import PeerInfo, PeerList, PeerSettings


def peer_named(context: Context, name: str) -> PeerSettings:
    if settings := context.config.peers.get(name):
        return settings
    names = ", ".join(context.config.peers)
    raise NotFound(
        f"There is no peer {name[:80]}. " + (f"The peers are {names}." if names else "config.toml names none.")
    )


def introductions(context: Context) -> list[str]:
    """For a model's instructions. They hold only the user's words, and nothing that a peer says of itself."""
    peers = context.config.peers
    lines = [f"- {name}{' (read-only)' if p.read_only else ''}: {p.description or p.url}" for name, p in peers.items()]
    opening = "You can ask these peers, which are outside agents, with the peer_ask tool of the bridge MCP server:"
    return ["\n".join([opening, *lines])] if lines else []


def token_of(settings: PeerSettings, env: Mapping[str, str]) -> str:
    return env.get(settings.token_env or "", "").strip()


def obstacle(settings: PeerSettings, env: Mapping[str, str]) -> str | None:
    if find_spec("a2a") is None:
        return "Peers need the `peers` extra. In bridge's checkout, run: pipx install --force '.[peers]'"
    token = token_of(settings, env)
    if settings.token_env and not token:
        return f"The variable {settings.token_env}, which `token_env` names, is not set where the hub runs."
    if not (token.isascii() and token.isprintable()):
        return f"The variable {settings.token_env} holds characters that no token has."
    return None


def list_peers(context: Context) -> PeerList:
    peers = (
        PeerInfo(name=name, problem=obstacle(settings, context.env), **settings.model_dump())
        for name, settings in context.config.peers.items()
    )
    return PeerList(peers=tuple(peers))


async def load_protocol() -> None:
    """Importing the SDK takes most of a second, for which no other session should wait."""
    await asyncio.to_thread(import_module, "bridge.hub.peers.protocol")
