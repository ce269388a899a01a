"""The hub's turn, which is one of Codex's turns, or several when a proposed plan is answered in between."""

import asyncio
import base64
import logging
import secrets

from anyio.lowlevel import checkpoint_if_cancelled

from bridge.model.adapter import Link, Prompt
from bridge.model.errors import HostError
from bridge.model.events import Compacted, Notice, TurnEnded, TurnStarted
from bridge.model.tasks import Job
from bridge_adapters.codex import output, schemas
from bridge_adapters.codex.app_server import AppServer, RpcError
from bridge_adapters.codex.loading import TURN_SETTINGS
from bridge_adapters.codex.threads import Thread
from bridge_adapters.common.schema import Json, SchemaError, as_text

log = logging.getLogger(__name__)

_FOCUS = "The conversation is about to be summarised. The user asks this of the summary:"


class CodexTurns:
    def __init__(self, server: AppServer, link: Link, main: Thread) -> None:
        self.running = False
        self.stopped = False
        """From an interrupt until the next prompt. Whatever starts meanwhile is interrupted too."""
        self.model: str | None = None
        self.effort: str | None = None
        self.role = ""
        """What takes the place of the role with which the thread was loaded, if that has changed."""
        self._server = server
        self._link = link
        self._main = main
        self._plan: tuple[str, str] | None = None
        self._last_refusal: str | None = None
        self._proposing: Job | None = None
        self._steers: dict[str, Prompt] = {}
        """Those that Codex has not put into the conversation yet."""
        self._steering = asyncio.Lock()

    async def begin(self, prompt: Prompt) -> None:
        self.running, self.stopped, self._last_refusal = True, False, None
        try:
            await self._start(prompt)
        except HostError:
            self.running = False
            raise

    async def compact(self, focus: str) -> None:
        """Codex takes no focus, so that goes into the conversation, just before the request for a summary."""
        self.running, self.stopped = True, False
        try:
            if focus:
                await self._server.request("thread/inject_items", self._said(f"{_FOCUS} {focus}"))
            await self._server.request("thread/compact/start", {"threadId": self._main.id})
        except HostError:
            self.running = False
            raise

    def saw_compaction(self, completed: bool) -> None:
        """A compaction takes the thread back to the instructions with which it was loaded."""
        if completed:
            self._link.emit(Compacted())
        elif self.role:
            self._server.tell("thread/inject_items", self._said(self.role))

    def _said(self, text: str) -> Json:
        item = {"type": "message", "role": "developer", "content": [{"type": "input_text", "text": text}]}
        return {"threadId": self._main.id, "items": [item]}

    async def steer(self, prompt: Prompt) -> bool:
        if self._main.turn is None or self.stopped:
            return False
        key = secrets.token_hex(8)
        params = {"threadId": self._main.id, "expectedTurnId": self._main.turn, "input": _input(prompt)}
        async with self._steering:
            self._steers[key] = prompt
            try:
                await self._server.request("turn/steer", {**params, "clientUserMessageId": key})
            except RpcError:
                self._steers.pop(key, None)
                return False
        return True

    async def keep_steers(self) -> None:
        """Puts what an interrupt dropped into the conversation, where the next prompt finds it."""
        async with self._steering:
            steers, self._steers = self._steers, {}
            for prompt in steers.values():
                try:
                    item = await asyncio.to_thread(_as_history, prompt)
                    await self._server.request("thread/inject_items", {"threadId": self._main.id, "items": [item]})
                except (OSError, HostError) as error:
                    log.warning("Could not keep a steering message: %s", error)
                    self._link.emit(Notice(level="warning", text=f"The model did not get this: {prompt.text}"))

    def stop(self) -> None:
        self.stopped = True
        if self._proposing:
            self._proposing.cancel()
            self._end(TurnEnded(status="stopped"))

    def saw_item(self, item: Json) -> None:
        self._steers.pop(as_text(item.get("clientId")), None)
        if (plan := output.proposed_plan(item)) and (item.get("type") == "plan" or not self._link.mode.can_write):
            self._plan = plan, as_text(item.get("id"))

    def host_started(self) -> None:
        if not self.running:
            self.running = True
            self._link.emit(TurnStarted())

    def host_ended(self, ended: TurnEnded) -> None:
        plan, self._plan = self._plan, None
        if self._proposing:
            return
        if plan and ended.status == "completed" and not self.stopped:
            self._proposing = self._main.tasks.spawn(self._propose(*plan))
        else:
            self._end(ended)

    def abandon(self) -> None:
        """The hub ends the turn itself."""
        self.running = False
        self.stop()

    async def _start(self, prompt: Prompt) -> None:
        params = {"threadId": self._main.id, "input": _input(prompt), "model": self.model, "effort": self.effort}
        reply = await self._server.request("turn/start", params | TURN_SETTINGS)
        try:
            turn = schemas.TurnPacket.parse(reply, "the start of Codex's turn").turn.id
        except SchemaError:
            self.stopped = True  # The turn has begun all the same, and the gate must refuse its calls.
            raise
        if turn not in self._main.ended_turns:
            self._main.turn = turn

    async def _propose(self, plan: str, call: str) -> None:
        """Codex ends its turn on a plan and asks nothing, so the answer goes in as the start of another."""
        # A cancelled job runs on until it has to wait, and a stopped turn must neither ask nor go on.
        await checkpoint_if_cancelled()
        reply = await self._link.propose_plan(plan, call)
        await checkpoint_if_cancelled()
        self._proposing = None
        # The same refusal comes again when nobody is there, and the turn would never end.
        if not reply.accepted and reply.text == self._last_refusal:
            self._end(TurnEnded(status="completed"))
            return
        self._last_refusal = reply.text
        try:
            await self._start(Prompt(reply.text))
        except HostError as error:
            self._end(TurnEnded(status="failed", error=str(error), problem=error.problem))

    def _end(self, ended: TurnEnded) -> None:
        self._proposing = None
        if self.running:
            self.running = False
            self._link.emit(ended)


def _input(prompt: Prompt) -> list[Json]:
    return [
        *([{"type": "text", "text": prompt.note}] if prompt.note else []),
        *({"type": "localImage", "path": str(image.path)} for image in prompt.images),
        {"type": "text", "text": prompt.text},
    ]


def _as_history(prompt: Prompt) -> Json:
    urls = (
        f"data:{each.media_type};base64,{base64.b64encode(each.path.read_bytes()).decode()}" for each in prompt.images
    )
    content = [
        *([{"type": "input_text", "text": prompt.note}] if prompt.note else []),
        *({"type": "input_image", "image_url": url} for url in urls),
        {"type": "input_text", "text": prompt.text},
    ]
    return {"type": "message", "role": "user", "content": content}
