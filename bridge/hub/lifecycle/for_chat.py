"""The hub's side of the protocol in `bridge/chat/port.py`, which says what each method does."""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TYPE_CHECKING, cast

from bridge.hub.lifecycle import answering
from bridge.hub.lifecycle.sending import Messenger
from bridge.hub.lifecycle.starting import start_chat_session
from bridge.hub.session.chat_ceilings import ChatCeilings
from bridge.hub.session.messages import Outgoing
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.workers.crew import Crew
from bridge.model import events
from bridge.model.away import AwaySummary
from bridge.model.cards import Card
from bridge.model.causes import Cause
from bridge.model.errors import Conflict
from bridge.model.modes import Ceiling
from bridge.model.requests import Answer
from bridge.model.sessions import Session

if TYPE_CHECKING:
    from bridge.hub.reports.away import AwayReports


class HubForChat:
    def __init__(
        self,
        registry: SessionRegistry,
        crew: Crew,
        messenger: Messenger,
        ceilings: ChatCeilings,
        away: Callable[[], "AwayReports"],
    ) -> None:
        self.context = registry.context
        self._registry = registry
        self._crew = crew
        self._messenger = messenger
        self._ceilings = ceilings
        self._away = away

    def sessions(self) -> list[Session]:
        return self._registry.sessions()

    def session(self, session: str) -> Session:
        return self._registry.session(session)

    def latest(self, session: str) -> Session | None:
        found = self._registry.find(session)
        return found and self._registry.latest(found)

    def driven(self, channel: str) -> list[Session]:
        own = (live.state for live in self._registry.driven() if live.state.channel == channel)
        return sorted(own, key=lambda state: state.worker.depth if state.worker else 0)

    def cards(self) -> list[Card]:
        return answering.open_cards(self._registry, "chat")

    def answer(self, card: str, answer: Answer) -> None:
        answering.answer_card(self._registry, card, answer, "chat")

    async def away_summary(self, after: int, since: float) -> AwaySummary:
        return await self._away().summary(after=after, since=since)

    def last_seq(self) -> int:
        return self._registry.log.last_seq()

    def follow(self, types: tuple[str, ...], after: int) -> AsyncIterator[events.Event]:
        return self._registry.feed.follow(types, after)

    def said_in_turn(self, ended: events.TurnEnded) -> list[str]:
        log, end = self._registry.log, ended.seq or 0
        starts = (each.seq or 0 for each in log.replay(ended.session, ("turn.started",)))
        began = max((seq for seq in starts if seq < end), default=0)
        return [
            each.text
            for each in log.replay(ended.session, ("message",), began)
            if isinstance(each, events.Message) and each.role == "assistant" and each.agent is None
            if (each.seq or 0) < end and each.text.strip()
        ]

    async def start(self, channel: str, level: Ceiling, *, id: str, host: str, cwd: str, title: str | None) -> None:
        await start_chat_session(self._registry, channel, level, id=id, host=host, cwd=cwd, title=title)

    def was_sent(self, session: str, key: str) -> bool:
        return self._messenger.was_sent(session, key)

    async def send(
        self, session: str, text: str, *, key: str, image: bytes | None, untrusted: bool, plan_first: bool
    ) -> None:
        images = (image,) if image else ()
        message = Outgoing("chat", text, images=images, key=key, untrusted=untrusted, plan_first=plan_first)
        await self._messenger.send(session, message)

    async def stop(self, session: str, cause: Cause) -> None:
        await self._crew.stop(self._registry.drive(session), drop_queue=True, cause=cause)

    @contextlib.contextmanager
    def held_queue(self, session: str) -> Iterator[list[events.Message]]:
        try:
            live = self._registry.drive(session)
        except Conflict:
            yield []
            return
        with live.paused():
            yield [cast(events.Message, self._registry.log.event(queued.seq)) for queued in live.state.queue]

    def drop_message(self, session: str, message: str) -> None:
        self._registry.drive(session).drop_message(message)

    def set_level(self, channel: str, level: Callable[[], Ceiling] | None) -> None:
        if level:
            self._ceilings.levels[channel] = level
        else:
            self._ceilings.levels.pop(channel, None)

    def follow_level(self, channel: str) -> None:
        for state in self.driven(channel):
            self._registry.drive(state.id).follow_ceiling()

    async def level_settled(self, channel: str) -> None:
        for state in self.driven(channel):
            await self._registry.drive(state.id).mode_settled()
