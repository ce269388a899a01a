"""Keeping another hub's sessions and cards at hand. As in the panel, an event only prompts asking for the state."""

import asyncio
from collections.abc import Callable

from websockets.asyncio.client import ClientConnection

from bridge.machines.http import HubRequest, exchange
from bridge.machines.near_end import NearEnd
from bridge.machines.replies import MAX_REPLY_BYTES, EventMark, read_reply
from bridge.model.cards import Card
from bridge.model.errors import NotFound
from bridge.model.records import Record
from bridge.model.sessions import Session

_PAUSE_SECONDS = 0.1
_MOST_ONE_BY_ONE = 16


class _Sessions(Record):
    sessions: list[Session]
    seq: int


class _Cards(Record):
    cards: tuple[Card, ...]


class Mirror:
    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self._sessions: dict[str, Session] = {}
        self._cards: tuple[Card, ...] = ()
        self._stale: set[str] = set()
        self._cards_are_stale = False
        self._news = asyncio.Event()
        self._bytes_added = 0

    @property
    def sessions(self) -> tuple[Session, ...]:
        return tuple(self._sessions.values())

    @property
    def cards(self) -> tuple[Card, ...]:
        """A card can arrive a moment before its session."""
        return tuple(card for card in self._cards if card.session in self._sessions)

    async def load(self, end: NearEnd) -> int:
        """Gives the `seq` after which to follow the stream."""
        listed = read_reply(_Sessions, await _get(end, "sessions"))
        self._cards = read_reply(_Cards, await _get(end, "cards")).cards
        self._sessions, self._bytes_added = {each.id: each for each in listed.sessions}, 0
        return listed.seq

    async def follow(self, stream: ClientConnection) -> None:
        while True:
            mark = read_reply(EventMark, await stream.recv(decode=False))
            if mark.seq is not None and mark.session:
                if len(self._stale) <= _MOST_ONE_BY_ONE:
                    self._stale.add(mark.session)
                self._cards_are_stale |= mark.type.startswith(("card.", "reviewer.", "session."))
                self._news.set()
            await asyncio.sleep(0)  # A flood must not starve this hub's own sessions.

    async def keep_fresh(self, end: NearEnd) -> None:
        while True:
            await self._news.wait()
            self._news.clear()
            stale, with_cards = self._stale, self._cards_are_stale
            self._stale, self._cards_are_stale = set(), False
            # Loading all now and then bounds what a machine can make this hub hold.
            try:
                if len(stale) > _MOST_ONE_BY_ONE or self._bytes_added > MAX_REPLY_BYTES:
                    await self.load(end)
                else:
                    loads = [self._load_session(end, session) for session in stale]
                    loads += [self._load_cards(end)] if with_cards else []
                    for outcome in await asyncio.gather(*loads, return_exceptions=True):
                        if outcome:
                            raise outcome
            except ConnectionError:
                # A hub that is stopping takes no more requests, and its stream will tell that it stopped in order.
                self._stale, self._cards_are_stale = self._stale | stale, True
                self._news.set()
            self._changed()
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _load_session(self, end: NearEnd, session: str) -> None:
        try:
            body = await _get(end, f"sessions/{session}")
        except NotFound:
            self._sessions.pop(session, None)
            return
        self._bytes_added += len(body)
        loaded = read_reply(Session, body)
        self._sessions[loaded.id] = loaded

    async def _load_cards(self, end: NearEnd) -> None:
        self._cards = read_reply(_Cards, await _get(end, "cards")).cards


async def _get(end: NearEnd, path: str) -> bytes:
    return await exchange(end.connect(), HubRequest("GET", f"/api/{path}"))
