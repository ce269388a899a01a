"""Keeping an editor's permission requests in step with the hub's open cards."""

import contextlib
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from acp import RequestError, schema
from acp.interfaces import Client as Editor
from pydantic import ValidationError

from bridge.cli.acp.calls import EditorCalls
from bridge.cli.acp.cards import EditorDialog, call_of
from bridge.cli.acp.keeper import HubKeeper
from bridge.cli.client import Client, HubGone, Json
from bridge.model.errors import BridgeError, Conflict, NotFound
from bridge.model.tasks import Job, TaskScope, cancel_once

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Asked:
    revision: int
    job: Job
    call: str
    stands_alone: bool
    """The editor has no tool call for it, as with a worker's card or a connection, so it got one of its own."""


class EditorAsker:
    def __init__(
        self,
        editor: Editor,
        thread: str,
        keeper: HubKeeper,
        has_forms: bool,
        is_awaited: Callable[[], bool],
        notify: Callable[[str, str], Awaitable[None]],
    ) -> None:
        self._editor = editor
        self._thread = thread
        self._keeper = keeper
        self._has_forms = has_forms
        self._is_awaited = is_awaited
        """Whether a prompt of the editor's waits, and is not being cancelled."""
        self._notify = notify
        self._dismissed: dict[str, EditorDialog] = {}
        self._asked: dict[str, _Asked] = {}
        self._tasks = TaskScope()

    async def ask(self, client: Client, card: Json, session: str, calls: EditorCalls) -> None:
        if earlier := self._asked.get(card["id"]):
            if earlier.revision >= card["revision"]:
                return
            earlier.job.cancel()
        self._dismissed.pop(card["id"], None)
        if card["session"] == session:
            known, cwd, asker = calls.id_of(card["call"]), calls.cwd, ""
        else:
            worker = await client.call("GET", f"sessions/{card['session']}")
            known, cwd, asker = None, worker["cwd"], f"Worker {worker['id']}: "
        call = call_of(card, earlier.call if earlier else known or f"card-{card['id']}", cwd, asker)
        if not (known or earlier):
            start = schema.ToolCallStart(
                tool_call_id=call.tool_call_id, title=str(call.title), kind=call.kind, status="pending"
            )
            await self._editor.session_update(self._thread, start)
        job = self._tasks.spawn(
            cancel_once(self._put(EditorDialog(self._editor, self._thread, card, call, self._has_forms)))
        )
        stands_alone = earlier.stands_alone if earlier else not known
        self._asked[card["id"]] = _Asked(card["revision"], job, call.tool_call_id, stands_alone)

    def ask_again(self) -> None:
        """A new prompt would otherwise wait behind a card that the editor no longer shows."""
        while self._dismissed:
            card, dialog = self._dismissed.popitem()
            if asked := self._asked.get(card):
                self._asked[card] = replace(asked, job=self._tasks.spawn(cancel_once(self._put(dialog))))

    async def closed(self, card: str, allowed: bool) -> None:
        self._dismissed.pop(card, None)
        if asked := self._asked.pop(card, None):
            asked.job.cancel()
            if asked.stands_alone:
                ended = schema.ToolCallProgress(tool_call_id=asked.call, status="completed" if allowed else "failed")
                await self._editor.session_update(self._thread, ended)

    def withdraw_all(self) -> None:
        while self._asked:
            self._asked.popitem()[1].job.cancel()

    async def close(self) -> None:
        await self._tasks.close()

    async def _put(self, dialog: EditorDialog) -> None:
        try:
            answer = await dialog.answer()
        except ConnectionError:
            return
        except (RequestError, ValidationError) as error:
            log.warning("The editor did not answer card %s: %s", dialog.card["id"], error)
            answer = None
        # Editors dismiss requests outside their own turns, and those cards are still the panel's to answer.
        if answer is None and not self._is_awaited():
            self._dismissed[dialog.card["id"]] = dialog
            return
        try:
            await self._post(dialog, answer or {"answer": "deny"})
        except BridgeError as error:
            await self._post(dialog, {"answer": "deny", "message": f"The answer could not be taken. {error}"})

    async def _post(self, dialog: EditorDialog, answer: Json) -> None:
        card = dialog.card["id"]

        async def post(client: Client) -> None:
            try:
                await client.call("POST", f"cards/{card}", answer)
            except Conflict as error:
                # Unless it was settled elsewhere meanwhile, the person must not take it for answered.
                # The log is asked, since a hub lists only the cards of the sessions that it drives.
                past = await client.history(dialog.card["session"])
                if not any(each["type"] == "card.closed" and each["card"] == card for each in past):
                    self._dismissed[card] = dialog
                    await self._notify(f"The answer was not taken. {error}", "warning")

        with contextlib.suppress(NotFound, HubGone):
            await self._keeper.run_if_connected(post)
