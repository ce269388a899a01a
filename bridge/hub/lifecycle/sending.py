"""The one way in which a person, a chat or an agent sends a message to a session. The origin says what it may do."""

from collections.abc import Sequence
from dataclasses import dataclass

from bridge.hub.journal import attachments
from bridge.hub.prompts import briefing
from bridge.hub.session.messages import new_message
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.hub.session.slash import run_slash_command
from bridge.hub.workers.crew import Crew
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.events import Attachment
from bridge.model.modes import Mode
from bridge.model.origins import Origin
from bridge.model.requests import Accepted, Upload
from bridge.model.validation import check_length


@dataclass(frozen=True, slots=True)
class Outgoing:
    origin: Origin
    text: str
    images: Sequence[Upload | bytes] = ()
    key: str | None = None
    """It becomes the message's id, and sending the same key again adds nothing."""
    steer: bool = False
    unattended: bool = False
    untrusted: bool = False
    may_raise_mode: bool = False
    plan_first: bool = False
    """A session that can write enters plan mode before it gets the message."""
    sender: LiveSession | None = None
    """The session whose agent wrote it. If that is stopped meanwhile, nothing is sent."""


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
        if message.key and self.was_sent(session, message.key):
            return Accepted(message=message.key, queued=any(each.id == message.key for each in live.state.queue))
        if message.key and (note := self._slash_notes.get((session, message.key))):
            return Accepted(message=None, note=note)
        await self._admit(live, message)
        images = [self._store_image(session, each) for each in message.images]
        # Plan mode can run tests, so from read-only it would be a step up.
        if message.plan_first and live.state.mode.can_write:
            live.set_mode(Mode.PLAN)
        # A chat or an agent must not change the mode or approve a plan, so its text is never a slash command.
        done = run_slash_command(message.text, live, message.may_raise_mode) if message.origin == "person" else None
        if done is None:
            return _enqueue(live, message, message.text, images)
        if message.key:
            self._slash_notes[session, message.key] = done.note
        accepted = _enqueue(live, message, done.rest, images) if done.rest or images else Accepted(message=None)
        await self._crew.modes_settled(live)
        return accepted.model_copy(update={"note": done.note})

    async def _admit(self, live: LiveSession, message: Outgoing) -> None:
        """Refuses what cannot be sent, and makes a finished worker ready for another run."""
        if not message.text.strip() and not message.images:
            raise InvalidInput("`text`: There is nothing to send. Type a message, or attach an image.")
        check_length("text", message.text)
        if message.origin == "agent":
            self._crew.count_unasked_runs(live.state, 1)
        if live.state.worker:
            await self._crew.reopen(live)
        if message.sender and message.sender.turn.stopped:
            raise Conflict(briefing.STOPPED)
        self._registry.check_can_go_on(live.state)
        if message.origin != "agent":
            self._crew.heard_from_person(live.state)

    def _store_image(self, session: str, image: Upload | bytes) -> Attachment:
        folder = self._registry.context.data.attachments(session)
        return (
            attachments.store_image(image, folder)
            if isinstance(image, bytes)
            else attachments.save_image(image, folder)
        )


def _enqueue(live: LiveSession, message: Outgoing, text: str, images: Sequence[Attachment]) -> Accepted:
    event = new_message(
        message.origin, text, key=message.key, images=images, unattended=message.unattended, untrusted=message.untrusted
    )
    return live.receive(event, message.steer)
