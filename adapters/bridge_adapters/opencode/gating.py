"""What the gates of both versions share: the calls that are open, and taking their permission back."""

import asyncio
import base64
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any

import anyio

from bridge.model.adapter import Link, Verdict
from bridge.model.calls import Action, Call, Edit, Fetch, HubTool
from bridge.model.library import Provided
from bridge.model.tasks import TaskScope, cancel_once
from bridge_adapters.common.schema import as_list
from bridge_adapters.opencode.arrivals import Arrivals
from bridge_adapters.opencode.denials import REFUSAL
from bridge_adapters.opencode.encoding import would_garble
from bridge_adapters.opencode.skills import without_provided

Answer = dict[str, Any]

STREAM_LAG_SECONDS = 30
STOPPED = "Refused: the turn was stopped."
NOT_OURS = "Refused: bridge does not know this session."
NO_LAUNCH = "Refused: bridge did not say how to start this command."
_WEB_ADDRESS = re.compile(r"\s*https?://\S", re.IGNORECASE)


def refusal(reason: str) -> Answer:
    return {"ok": False, "reason": reason}


@dataclass
class OpenCall:
    """A call that has not finished. Its id is not the provider's, as some providers repeat theirs."""

    id: str
    agent: str | None
    gated: bool = False
    recorded: asyncio.Event = field(default_factory=asyncio.Event)
    """OpenCode has stored the arguments, so the conversation keeps them even if the plugin gives the tool others."""
    allowed: Call | None = None
    answers: list[list[str]] | None = None
    withdrawn: bool = False
    waits: set[anyio.CancelScope] = field(default_factory=set)

    def withdraw(self) -> None:
        self.withdrawn = True
        self.allowed = self.answers = None
        for wait in self.waits:
            wait.cancel()


class PluginGate:
    """A call is known by its session and by the id that the plugin has for it."""

    refused_by_opencode: str
    """How the error of a call begins that OpenCode's own rules refused."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._calls: dict[tuple[str, str], OpenCall] = {}
        self._ungated: Arrivals[tuple[str, str], OpenCall] = Arrivals()
        self._tasks = TaskScope()
        self.stopped = False

    def call_seen(self, session: str, call_id: str, part: str, agent: str | None) -> OpenCall:
        key = (session, call_id)
        if key not in self._calls or self._calls[key].id != part:
            self.call_ended(session, call_id)
            self._calls[key] = OpenCall(part, agent)
            self._ungated.put(key, self._calls[key])
        return self._calls[key]

    def call_ended(self, session: str, call_id: str) -> None:
        self._ungated.known.pop((session, call_id), None)
        if call := self._calls.pop((session, call_id), None):
            call.withdraw()

    def report_late_refusal(self, open_call: OpenCall, error: str) -> bool:
        """If OpenCode refused an allowed call after all, the gate hears of it, and then ends the call in the log."""
        if not (open_call.allowed and error.startswith(self.refused_by_opencode)):
            return False

        async def report(call: Call) -> None:
            await self._link.gate(replace(call, refusal=f"{REFUSAL}."))

        self._tasks.spawn(report(open_call.allowed))
        return True

    def stop(self) -> None:
        """OpenCode does not cancel a waiting hook when a turn is aborted, and could obey a late allow."""
        self.stopped = True
        for call in self._calls.values():
            call.withdraw()

    async def close(self) -> None:
        await self._tasks.close()

    async def _once_seen(self, session: str, call_id: str, decide: Callable[[OpenCall], Awaitable[Answer]]) -> Answer:
        """The plugin's request can overtake the event that reports its call. Each call is decided only once."""
        key = (session, call_id)
        call = None if self.stopped else await self._ungated.wait(key, STREAM_LAG_SECONDS)
        if call is None or self.stopped:
            return refusal(STOPPED if self.stopped else "Refused: OpenCode never reported this call.")
        del self._ungated.known[key]
        return await self._unless_withdrawn(call, lambda: decide(call))

    async def _verdict(self, open_call: OpenCall, call: Call, directory: str) -> Verdict:
        call = replace(call, refusal=call.refusal or await self._obstacle(call.action, directory))
        open_call.gated = True
        verdict = await self._link.gate(call)
        if verdict.allowed and (obstacle := await self._obstacle(call.action, directory)):
            # It arose while the card was open. The gate hears of it, so that the log ends with the refusal.
            await self._link.gate(replace(call, refusal=obstacle))
            return Verdict(False, obstacle)
        return verdict

    async def _obstacle(self, action: Action, directory: str) -> str | None:
        """Why OpenCode could not carry the call out, even if it were allowed."""
        if isinstance(action, Fetch) and action.url is not None and not _WEB_ADDRESS.match(action.url):
            return "The address must be a whole http:// or https:// URL."
        return await asyncio.to_thread(would_garble, action, directory) if isinstance(action, Edit) else None

    async def mask(self, result: object) -> Answer:
        masked = await self._link.mask(result)
        return {"ok": True} if masked is result else {"ok": True, "masked": masked}

    async def revise(self, parts: object, library: Provided) -> Answer:
        """As `mask`, for the parts of a request that OpenCode wrote. These also lose what the hub provides itself."""
        kept = [without_provided(part, library) if isinstance(part, str) else part for part in as_list(parts)]
        masked = await self._link.mask(kept)
        return {"ok": True} if masked == parts else {"ok": True, "masked": masked}

    async def run_hub_tool(self, session: str, call_id: str) -> Answer:
        open_call = self._calls.get((session, call_id))
        if not (open_call and (call := open_call.allowed) and isinstance(call.action, HubTool)):
            return refusal(STOPPED)
        name, open_call.allowed = call.action.name, None

        async def run() -> Answer:
            reply = await self._link.call_tool(name, call.input, call.id, call.agent)
            images = [base64.b64encode(image).decode() for image in reply.images]
            return {"ok": True, "text": reply.text, "images": images} if reply.accepted else refusal(reply.text)

        return await self._unless_withdrawn(open_call, run)

    async def _unless_withdrawn(self, call: OpenCall, work: Callable[[], Awaitable[Answer]]) -> Answer:
        answer = refusal(STOPPED)

        async def run() -> None:
            nonlocal answer
            if not call.withdrawn:
                answer = await work()

        with anyio.CancelScope() as wait:
            call.waits.add(wait)
            # A hub tool may have to wait for its own cleanup.
            await cancel_once(run())
            if not (call.withdrawn or self.stopped):
                return answer
        # A verdict that came at the same moment as the stop may have marked the call as allowed.
        call.withdraw()
        return refusal(STOPPED)
