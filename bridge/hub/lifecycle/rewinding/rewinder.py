"""Carrying a rewind out: first the files, all or none, and then the log, in one transaction.

A write-ahead record bridges the two, so that the next start finishes a rewind whose files went back before a crash.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bridge.hub.checkouts.locks import checkout_of
from bridge.hub.git import pending
from bridge.hub.prompts.syntax import command_in
from bridge.hub.session.messages import Outgoing
from bridge.hub.session.pruned import restore_worktree
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.workers.crew import Crew
from bridge.model import events
from bridge.model.cards import is_blank
from bridge.model.causes import Cause
from bridge.model.errors import BridgeError, Conflict, InvalidInput, NotFound, StorageError
from bridge.model.slash import REWIND_COMMANDS
from bridge.model.validation import check_length

if TYPE_CHECKING:
    from bridge.hub.checkpoints.records import Reversed
    from bridge.hub.checkpoints.store import CheckpointStore
    from bridge.hub.lifecycle.rewinding.preview import RewindPlan
    from bridge.hub.session.session import LiveSession
    from bridge.model.rewinds import Rewind, RewindPreview, UndoRewind

log = logging.getLogger(__name__)

_REWOUND = Cause("The session was rewound.")


class Rewinder:
    def __init__(
        self, registry: SessionRegistry, crew: Crew, send: Callable[[str, Outgoing], Awaitable[object]]
    ) -> None:
        self._registry = registry
        self._crew = crew
        self._send = send

    @property
    def _store(self) -> CheckpointStore:
        return self._registry.context.checkpoints

    @property
    def _records(self) -> Path:
        return self._registry.context.data.pending / "rewinds"

    async def preview(self, session: str, request: Rewind | UndoRewind) -> RewindPreview:
        from bridge.hub.lifecycle.rewinding.preview import plan_rewind

        async with self._held(session, request) as live:
            return (await plan_rewind(self._registry, live, request)).preview

    async def rewind(self, session: str, request: Rewind | UndoRewind) -> events.Rewound:
        """This goes on to its end, even if the caller is cancelled."""
        return await self._registry.run_to_end(self._rewind(session, request))

    async def _rewind(self, session: str, request: Rewind | UndoRewind) -> events.Rewound:
        from bridge.hub.lifecycle.slash.tasks import check_edited

        await self.finish_cut_rewinds()
        async with self._held(session, request) as live:
            with live.paused():
                # A rewind that is refused must not have stopped the turn or a dev server either.
                plan = await self._checked_plan(live, request)
                if again := self._edited(live, plan, request):
                    await check_edited(self._registry.context, live.state, again)
                if not _is_repeat(plan):
                    await self._carry_out(live, plan := await self._come_to_rest(live, plan, request))
        await self._crew.modes_settled(live)
        if again:
            try:
                await self._send(session, again)
            except BridgeError as error:
                raise Conflict(f"The session was rewound, but the message was not sent. {error}") from error
        return plan.event

    @contextlib.asynccontextmanager
    async def _held(self, session: str, request: Rewind | UndoRewind) -> AsyncIterator[LiveSession]:
        from bridge.hub.lifecycle.rewinding.moment import moment_of

        live = self._registry.drive(session)
        _check(request)
        await restore_worktree(self._registry, session)
        await live.gate.keys.ready()
        merged = live.state.worktree if live.state.worktree and live.state.worktree.state == "merged" else None
        folders = (checkout_of(live.state), *live.state.folders, *([merged.origin] if merged else []))
        async with self._registry.checkouts.held(*folders):
            if (worktree := live.state.worktree) and worktree.state == "discarded" and not live.state.worker:
                raise Conflict(f"Its worktree was discarded. To bring it back: bridge fork {session} --worktree")
            if not merged or live.state.moved_to:
                self._registry.check_can_go_on(live.state)
            elif not moment_of(self._registry.log, live.state, request).merge:
                name = f"--merge {session}" if not live.state.worker else str(live.state.parent)
                raise Conflict(f"Its worktree was merged, so only the merge can go back: bridge undo {name}")
            yield live

    async def _checked_plan(self, live: LiveSession, request: Rewind | UndoRewind) -> RewindPlan:
        from bridge.hub.lifecycle.rewinding.preview import plan_rewind

        plan = await plan_rewind(self._registry, live, request)
        if plan.preview.blocker:
            raise Conflict(plan.preview.blocker)
        if request.token not in (None, *plan.tokens):
            raise Conflict(
                "The session or its files have changed since the preview, so nothing is rewound. Look again."
            )
        return plan

    async def _come_to_rest(self, live: LiveSession, plan: RewindPlan, request: Rewind | UndoRewind) -> RewindPlan:
        from bridge.model.rewinds import Rewind

        await self._crew.stop(live, cause=_REWOUND)
        if plan.event.conversation:
            await live.release()
        await live.gate.memory.end_calls()
        if plan.at_rest:
            return plan
        pinned = {"message": plan.event.message} if isinstance(request, Rewind) else {"rewind": plan.event.undoes}
        try:
            return await self._checked_plan(live, request.model_copy(update=pinned))
        except Conflict as error:
            raise Conflict(f"The session was stopped. {error}") from error

    def _edited(self, live: LiveSession, plan: RewindPlan, request: Rewind | UndoRewind) -> Outgoing | None:
        from bridge.model.rewinds import Rewind

        if not (isinstance(request, Rewind) and request.text is not None and (old := plan.message)):
            return None
        folder = self._registry.context.data.attachments(live.state.id)
        try:
            images = [(folder / each.id).read_bytes() for each in old.images]
        except OSError as error:
            raise Conflict(f"An image of that message cannot be read: {error.strerror}. Send a new one.") from error
        if is_blank(request.text) and not (images or old.files):
            raise InvalidInput("`text` cannot be blank. Type something, or leave it out.")
        # Forwarded text is no more to be trusted for having been edited.
        own = not old.untrusted
        # The edit can still hold what a chat, a script or a model wrote. Older releases stored no origin.
        expand = old.expand or old.origin is None
        composed = old.composed or old.from_parent or old.from_worker is not None
        return Outgoing(
            "person", request.text, images, old.files, expand, untrusted=not own, composed=composed, may_raise_mode=own
        )

    async def _carry_out(self, live: LiveSession, plan: RewindPlan) -> None:
        from bridge.hub.lifecycle.rewinding.recording import follow_rewind, record_rewind

        if plan.files.reversal.is_empty:
            record_rewind(live, plan.event, (), plan.note)
        else:
            await self._change_files(live, plan)
        follow_rewind(live, plan.event)

    async def _change_files(self, live: LiveSession, plan: RewindPlan) -> None:
        session, key = live.state.id, secrets.token_hex(16)
        notes = {"session": session, "key": key, "after": self._registry.log.last_seq(), "note": plan.note}
        with contextlib.ExitStack() as stack:
            try:
                record = pending.Pending.begin(self._records)
                stack.callback(record.release)
                with record.active():
                    pending.note(rewind=plan.event.model_dump(mode="json"), **notes)
            except OSError as error:
                raise StorageError(f"Cannot write to {self._records}: {error.strerror}. Nothing is rewound.") from error
            done = await asyncio.to_thread(self._store.apply, plan.files.reversal, session, key)
            try:
                self._record(live, plan.event, done, plan.note)
            except StorageError as error:
                raise StorageError(f"{error} The files went back, and the rest follows as soon as it can.") from error
            (record.folder / "notes.json").unlink()

    def _record(self, live: LiveSession, rewind: events.Rewound, done: Reversed, note: str | None) -> None:
        from bridge.hub.lifecycle.rewinding.recording import record_rewind
        from bridge.hub.timeline.spans import for_log

        spans = [for_log(self._store.root_of(each.before), each) for each in done.spans]
        said = tuple(dict.fromkeys((*rewind.irreversible, *done.notes)))
        record_rewind(live, rewind.model_copy(update={"irreversible": said}), spans, note)

    async def finish_cut_rewinds(self) -> None:
        """Comes after the checkpoint store's own recovery."""
        for record in pending.abandoned(self._records):
            try:
                await self._finish(record.notes)
            except NotFound:
                record.end()  # The session or its checkpoints are gone.
            except (BridgeError, OSError) as error:
                log.warning("A rewind of session %s cannot be finished yet: %s", record.notes["session"], error)
                record.release()
            else:
                record.end()

    async def _finish(self, notes: Mapping[str, Any]) -> None:
        from bridge.hub.lifecycle.rewinding.recording import follow_rewind

        done = await asyncio.to_thread(self._store.applied, notes["key"])
        if done is None or next(self._registry.log.replay(notes["session"], ("rewound",), notes["after"]), None):
            return
        live, rewind = self._registry.drive(notes["session"]), events.Rewound.model_validate(notes["rewind"])
        with live.paused():
            if next(self._registry.log.replay(live.state.id, ("turn.started",), notes["after"]), None):
                # The conversation has gone on meanwhile, and a turn since must not pass for one that was reversed.
                alone = {"conversation": False, "since": None, "files_since": None, "modes": None}
                rewind = rewind.model_copy(update=alone)
            elif rewind.conversation:
                await live.release()
            self._record(live, rewind, done, notes["note"])
            follow_rewind(live, rewind)
        live.journal.record(events.Notice(level="warning", text="This rewind was cut short, and has been finished."))


def _is_repeat(plan: RewindPlan) -> bool:
    """With nothing to take back, no event is stored, so that an undo still leads to before the first request."""
    return plan.at_rest and plan.event.since is None and plan.files.reversal.is_empty


def _check(request: Rewind | UndoRewind) -> None:
    from bridge.model.rewinds import UndoRewind

    if isinstance(request, UndoRewind):
        return
    if not (request.files or request.conversation):
        raise InvalidInput("`files` and `conversation` cannot both be false, since nothing would be rewound.")
    if request.merge and (request.message is not None or request.text is not None or not request.files):
        raise InvalidInput("`merge` takes back files and no turn, so it needs `files`, and no `message` or `text`.")
    if request.keep and not request.files:
        raise InvalidInput("`keep` needs `files`. Without it, every file stays as it is.")
    if request.text is not None and not request.conversation:
        raise InvalidInput("`text` takes the message's place, so it needs `conversation`.")
    check_length("text", request.text or "")
    if (command := command_in(request.text or "")) and command[0].lower() in REWIND_COMMANDS:
        raise InvalidInput("`text` must be a message, and not another rewind.")
