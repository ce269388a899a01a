"""The tool with which an agent asks a peer."""

import contextlib

from pydantic import Field

from bridge.hub.prompts import briefing
from bridge.hub.tools.base import Caller, ToolSet
from bridge.model.cards import Reply
from bridge.model.events import TurnEnded
from bridge.model.peers import MAX_QUESTION
from bridge.model.records import Request

tools = ToolSet()


class PeerAsk(Request):
    """Ask one of the outside agents that your instructions list as peers. It sees only the texts that you send it."""

    peer: str = Field(min_length=1, max_length=64)
    text: str = Field(pattern=r"\S", max_length=MAX_QUESTION)
    task: str | None = Field(default=None, max_length=64, description='Leave out to go on. "new" starts afresh.')


@tools.add
async def peer_ask(caller: Caller, request: PeerAsk) -> Reply:
    from bridge.hub.peers.asking import Asking
    from bridge.hub.peers.directory import peer_named

    live, log = caller.live, caller.registry.log
    only_reads, mode, began = peer_named(caller.context, request.peer).read_only, live.state.mode, log.last_seq()

    def why_give_up() -> str | None:
        if live.turn.stopped or live.turn.stopping:
            return briefing.STOPPED
        if live.state.mode.rank < mode.ruled_as.rank and not only_reads:
            return "The session's mode was lowered meanwhile."
        # A host can end a turn without cancelling its calls. A subagent outlasts only a turn that completed.
        ends = (each for each in log.replay(live.state.id, ("turn.ended",), began) if isinstance(each, TurnEnded))
        return briefing.STOPPED if any(not caller.agent or each.status != "completed" for each in ends) else None

    with contextlib.closing(live.transcript.outputs.open(caller.call, caller.agent)) as output:
        asking = Asking(caller.context, live.journal, live.gate.keys, output, caller.call, caller.agent, why_give_up)
        return await asking.ask(request.peer, request.text, request.task)
