"""Trying a peer for the person: its agent card is fetched, and no message is sent."""

import asyncio

from bridge.hub.context import Context
from bridge.hub.peers.answers import PeerFailure
from bridge.hub.peers.directory import load_protocol, obstacle, peer_named, token_of
from bridge.hub.peers.wording import readable
from bridge.model.peers import PeerCheck

_MAX_SECONDS = 15
_MAX_CHARACTERS = 500


async def check_peer(context: Context, name: str) -> PeerCheck:
    settings = peer_named(context, name)
    if problem := obstacle(settings, context.env):
        return PeerCheck(peer=name, problem=problem)
    await load_protocol()
    from bridge.hub.peers.protocol import profile_of

    def shown(text: str) -> str:
        return " ".join(readable(text, token_of(settings, context.env))[:_MAX_CHARACTERS].split())

    try:
        async with asyncio.timeout(seconds := min(settings.seconds, _MAX_SECONDS)):
            return PeerCheck(peer=name, profile=await profile_of(settings, context.env, shown))
    except TimeoutError:
        return PeerCheck(peer=name, problem=f"It did not answer in {seconds:g} s.")
    except PeerFailure as error:
        detail = f" ({shown(error.quoted)})" if error.quoted else ""
        return PeerCheck(peer=name, problem=f"{error}{detail}")
