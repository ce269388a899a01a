"""The one way in which a session changes: an event is stored, folded into the state, and only then published.

While the log cannot be written, nothing new may begin: `record` raises. What has happened all the same, such as an
answer or a turn's end, waits in memory and is stored in order as soon as it can be.
"""

import asyncio
import contextlib
import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from pydantic import BaseModel

from bridge.hub.journal.feed import Feed
from bridge.model import events
from bridge.model.errors import StorageError
from bridge.model.events import Event
from bridge.model.sessions import Session, advance
from bridge.store.log import EventLog

log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.25
_MEANWHILE = "Until then every call is refused, and what the agent says is kept in memory."


Model = TypeVar("Model", bound=BaseModel)


class Masking(Protocol):
    """Takes the values of the project's keys out of what is stored and shown."""

    def record(self, record: Model) -> Model: ...

    def piece(self, text: str) -> tuple[str, str]:
        """For streamed text. Returns what can be shown now, and the end that must wait for the next piece."""


def _can_wait(event: Event) -> bool:
    """Whether it tells of what has happened, or takes power away. Anything else must be stored before it holds."""
    match event:
        case events.Message():
            return event.role == "assistant" or event.from_worker is not None or event.resumes
        case events.TurnStarted():
            return event.message is None
        case events.CardClosed():
            return event.outcome != "allow"
        case events.ModeChanged():
            return event.by == "ceiling"
        case events.SessionUpdated():
            return event.conversation is not None
        case events.Decided() | events.CardOpened() | events.Handover() | events.Briefed():
            return False
    return True


class Journal:
    def __init__(self, state: Session, log: EventLog, feed: Feed) -> None:
        self.state = state
        self.log = log
        self.feed = feed
        self.try_again: Callable[[], None] | None = None
        """Called soon after a failed write, once nothing waits. Only a journal that has it lets events wait."""
        self.mask: Masking | None = None
        """The gate sets it. A session that no process drives gets only the hub's own words."""
        self._stored_state = state
        self._waiting: deque[Event] = deque()
        self._retry: asyncio.TimerHandle | None = None
        self._warned = False

    @property
    def behind(self) -> bool:
        return bool(self._waiting)

    def masked(self, record: Model) -> Model:
        return self.mask.record(record) if self.mask else record

    def record(self, event: Event) -> None:
        stamped = self.masked(event).model_copy(update={"session": self.state.id, "time": time.time()})
        try:
            self._catch_up()
            self._store(stamped)
        except StorageError as error:
            if self.try_again is None:
                raise
            self._warn(error)
            self._retry_soon()
            if not _can_wait(event):
                raise
            self._waiting.append(stamped)
            self.state = advance(self.state, stamped)

    def record_together(self, together: Sequence[Event], others: Sequence["Journal"] = ()) -> None:
        """All or none, even across a crash. Each event names its session: this one, another's, or one it creates."""
        journals, now = (self, *others), time.time()
        for journal in journals:
            journal._catch_up()
        stamped = [self.masked(event).model_copy(update={"time": now}) for event in together]
        stored, states = self.log.append_all((journal.state for journal in journals), stamped)
        for journal in journals:
            journal.state = journal._stored_state = states[journal.state.id]
        for event, each in zip(stamped, stored, strict=True):
            self.feed.publish(event.session, each)

    def close(self) -> None:
        """The last try. What still waits is lost, and the next start ends the turn as it does after a crash."""
        self.try_again = None
        if self._retry:
            self._retry.cancel()
        with contextlib.suppress(StorageError):
            self._catch_up()
        if self._waiting:
            log.error("The last %d events of session %s could not be stored", len(self._waiting), self.state.id)

    def _catch_up(self) -> None:
        while self._waiting:
            stored, self._stored_state = self.log.append(self._stored_state, self._waiting[0])
            self._waiting.popleft()
            if not self._waiting:
                self.state = self._stored_state
            self.feed.publish(self.state.id, stored)

    def _store(self, event: Event) -> None:
        stored, self.state = self.log.append(self.state, event)
        self._stored_state, self._warned = self.state, False
        self.feed.publish(self.state.id, stored)

    def _warn(self, error: StorageError) -> None:
        if not self._warned:
            self._warned = True
            log.warning("Session %s: %s", self.state.id, error)
            text = f"{error} {_MEANWHILE}"
            self.feed.publish_live(events.Notice(session=self.state.id, time=time.time(), level="warning", text=text))

    def _retry_soon(self) -> None:
        self._retry = self._retry or asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._retry_now)

    def _retry_now(self) -> None:
        self._retry = None
        try:
            self._catch_up()
        except StorageError:
            self._retry_soon()
        else:
            if self.try_again:
                self.try_again()
