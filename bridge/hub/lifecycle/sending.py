"""The one way in which a message reaches a session. Its origin says what it may do.

What a person, a chat or an agent wrote enters by `send`, which checks it and posts it. What the hub composes for
work that it has already checked enters by `post`, or by `stage` if it must be stored along with a new session.
"""

from __future__ import annotations

import re
import secrets
from dataclasses import replace
from typing import TYPE_CHECKING

from bridge.hub.journal import attachments
from bridge.hub.session.messages import Outgoing
from bridge.hub.session.pruned import restore_worktree
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.slash import run_slash_command
from bridge.hub.workers.crew import Crew
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.events import Message
from bridge.model.modes import Mode
from bridge.model.requests import Accepted
from bridge.model.validation import check_length

if TYPE_CHECKING:
    from bridge.hub.session.session import LiveSession

_MODE_COMMAND = re.compile(r"/mode\s+\S+|/\w+")
"""It says nothing of the task, so it names no branch."""


class Messenger:
    def __init__(self, registry: SessionRegistry, crew: Crew) -> None:
        self._registry = registry
        self._crew = crew
        self._slash_notes: dict[tuple[str, str], str] = {}
        """These are kept by session and key. A command stores no message, and `/build` must not run twice."""

    def was_sent(self, session: str, key: str) -> bool:
        return self._registry.log.has_message(session, key)

    async def send(self, session: str, message: Outgoing) -> Accepted:
        live = self._registry.drive(session)
        await live.gate.keys.ready()
        if repeated := self._repeated(live, message):
            return repeated
        if message.key and (note := self._slash_notes.get((session, message.key))):
            return Accepted(message=None, note=note)
        await self._admit(live, message)
        attached = self._store(session, message)
        # Plan mode can run tests, so from read-only it would be a step up.
        if message.plan_first and live.state.mode.can_write:
            live.set_mode(Mode.PLAN)
        # A chat or an agent must not change the mode or approve a plan, so its text is never a slash command.
        done = run_slash_command(message.text, live, message.may_raise_mode) if message.origin == "person" else None
        if done is None:
            return self._enqueue(live, message, attached)
        if message.key:
            self._slash_notes[session, message.key] = done.note
        rest = replace(message, text=done.rest)
        accepted = self._enqueue(live, rest, attached) if done.rest or rest.has_attachments else Accepted(message=None)
        await self._crew.modes_settled(live)
        return accepted.model_copy(update={"note": done.note})

    def post(self, session: str, message: Outgoing) -> Accepted:
        """Queues the message without waiting. Its text is never a slash command."""
        return self._enqueue(self._registry.drive(session), message, self._store(session, message))

    def carry_on(self, live: LiveSession, message: Message) -> Accepted:
        """Queues the message with which a cut turn goes on. What it repeats was checked when it was first sent."""
        self._crew.heard_from_person(live.state)
        return live.receive(message)

    def stage(self, session: str, message: Outgoing) -> Message:
        """Gives the event for the transaction that creates the session, so that no crash can part the two."""
        return _event(message, self._store(session, message)).model_copy(update={"session": session})

    def _enqueue(self, live: LiveSession, message: Outgoing, attached: attachments.Attached) -> Accepted:
        return self._repeated(live, message) or live.receive(_event(message, attached), message.steer)

    def _repeated(self, live: LiveSession, message: Outgoing) -> Accepted | None:
        if message.key and self.was_sent(live.state.id, message.key):
            return Accepted(message=message.key, queued=any(each.id == message.key for each in live.state.queue))
        return None

    async def _admit(self, live: LiveSession, message: Outgoing) -> None:
        """Refuses what cannot be sent, and makes a finished worker ready for another run."""
        from bridge.hub.checkouts.naming import name_branch
        from bridge.hub.prompts import briefing

        if not message.text.strip() and not message.has_attachments:
            raise InvalidInput("`text`: There is nothing to send. Type a message, or attach a file.")
        check_length("text", message.text)
        if message.origin == "agent":
            self._crew.count_unasked_runs(live.state, 1)
        await restore_worktree(self._registry, live.state.id)
        if not _MODE_COMMAND.fullmatch(message.text.strip()):
            await name_branch(self._registry.context, self._registry.checkouts, live.journal, message.text)
        if live.state.worker:
            await self._crew.reopen(live)
        if message.sender and message.sender.turn.stopped:
            raise Conflict(briefing.STOPPED)
        self._registry.check_can_go_on(live.state)
        if message.origin != "agent":
            self._crew.heard_from_person(live.state)

    def _store(self, session: str, message: Outgoing) -> attachments.Attached:
        return attachments.store_all(message.images, message.files, self._registry.context.data.attachments(session))


def _event(message: Outgoing, attached: attachments.Attached) -> Message:
    return Message(
        id=message.key or secrets.token_hex(8),
        role="user",
        origin=message.origin,
        text=message.text,
        images=attached.images,
        files=attached.files,
        expand=message.expands,
        prompt=message.prompt,
        compact=message.compact,
        review=message.review,
        unattended=message.unattended,
        fail_at_limit=message.fail_at_limit,
        untrusted=message.untrusted,
        composed=message.composed,
        from_worker=message.from_worker,
        from_parent=message.origin == "agent" and message.from_worker is None,
        quiet=message.quiet,
    )
