"""All that chat may ask of the hub. Whatever goes through it has the origin `chat`, so it cannot pass for a person."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager
from typing import Protocol

from bridge.hub.context import Context
from bridge.model import events
from bridge.model.away import AwaySummary
from bridge.model.cards import Card
from bridge.model.causes import Cause
from bridge.model.modes import Ceiling
from bridge.model.requests import Answer
from bridge.model.sessions import Session


class SessionsPort(Protocol):
    @property
    def context(self) -> Context: ...

    def sessions(self) -> list[Session]: ...

    def session(self, session: str) -> Session: ...


class CardsPort(Protocol):
    def cards(self) -> list[Card]:
        """Lists the open cards that a chat may answer."""

    def answer(self, card: str, answer: Answer) -> None: ...


class EventsPort(SessionsPort, Protocol):
    def last_seq(self) -> int: ...

    def follow(self, types: tuple[str, ...], after: int) -> AsyncIterator[events.Event]:
        """Yields every session's stored events of these types, and then waits for more."""

    def said_in_turn(self, ended: events.TurnEnded) -> list[str]:
        """Gives what the main agent said in that turn."""


class HubPort(EventsPort, CardsPort, Protocol):
    def latest(self, session: str) -> Session | None:
        """Finds the session in which that conversation goes on, after any moves."""

    def driven(self, channel: str) -> list[Session]:
        """Lists the channel's sessions that this process drives. Parents come before their workers."""

    async def start(self, channel: str, level: Ceiling, *, id: str, host: str, cwd: str, title: str | None) -> None:
        """Does nothing if there is a session with that id."""

    async def away_summary(self, after: int, since: float) -> AwaySummary:
        """Tells what the person has missed, after that `seq` and that time. It marks nothing as read."""

    def was_sent(self, session: str, key: str) -> bool: ...

    async def send(
        self, session: str, text: str, *, key: str, image: bytes | None, untrusted: bool, plan_first: bool
    ) -> None: ...

    async def stop(self, session: str, cause: Cause) -> None:
        """Stops its workers and drops its queue too."""

    def held_queue(self, session: str) -> AbstractContextManager[list[events.Message]]:
        """Gives the queued messages, which go on when the block is left. Another process's session gives none."""

    def drop_message(self, session: str, message: str) -> None: ...

    def set_level(self, channel: str, level: Callable[[], Ceiling] | None) -> None:
        """Says where the channel's level can be read. Without one, its sessions are read-only."""

    def follow_level(self, channel: str) -> None:
        """Brings the modes of the channel's sessions in line with its level."""

    async def level_settled(self, channel: str) -> None:
        """Waits until none of the channel's commands runs with more power than its level gives."""
