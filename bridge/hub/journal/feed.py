"""The live stream. A slow subscriber costs no memory: it falls behind, and catches up from the log."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Iterator

import anyio

from bridge.model.events import Delta, Event, Notice, ToolOutput
from bridge.store.log import EventLog, Stored

_MAX_BUFFERED = 2 << 20
_LOOK_SECONDS = 0.2
"""Another process's events wake nobody here, so a follower also looks at the log this often."""

Drafts = Callable[[], Iterable[Delta | ToolOutput]]
"""Gives the text so far of each message that is still being written, and the tail of each running command."""


def _encode(event: Delta | ToolOutput | Notice) -> bytes:
    return event.model_dump_json(exclude={"seq"}).encode()


class Subscription:
    def __init__(self, log: EventLog, drafts: Drafts, after: int, session: str | None) -> None:
        self._log = log
        self._drafts = drafts
        self._session = session
        self._seen = after
        self._buffer: deque[tuple[int | None, bytes]] = deque()
        self._buffered = 0
        self._behind = True
        self._news = asyncio.Event()

    @property
    def has_more(self) -> bool:
        return self._behind or bool(self._buffer)

    def __aiter__(self) -> "Subscription":
        return self

    async def __anext__(self) -> bytes:
        while not self._buffer:
            if self._behind:
                await asyncio.sleep(0)  # a long replay must not starve the sessions
                self._catch_up()
            else:
                self._news.clear()
                await self._news.wait()
        return self._take()

    def more_at_hand(self, most_bytes: int) -> Iterator[bytes]:
        """What could follow without waiting."""
        while self._buffer and most_bytes > 0:
            most_bytes -= len(frame := self._take())
            yield frame

    def _take(self) -> bytes:
        seq, frame = self._buffer.popleft()
        self._buffered -= len(frame)
        self._seen = seq or self._seen
        return frame

    def offer(self, session: str, seq: int | None, frame: bytes) -> None:
        if self._behind or self._session not in (None, session):
            return
        if self._buffered > _MAX_BUFFERED:
            self.fall_behind()
        else:
            self._add(seq, frame)

    def fall_behind(self) -> None:
        self._behind = True
        self._news.set()

    def _add(self, seq: int | None, frame: bytes) -> None:
        self._buffer.append((seq, frame))
        self._buffered += len(frame)
        self._news.set()

    def _catch_up(self) -> None:
        page = self._log.page(self._seen, self._session)
        for stored in page:
            self._add(stored.seq, stored.json)
        if not page:
            # Nothing can be published between the empty page and this line, so there is no gap.
            self._behind = False
            for draft in self._drafts():
                if self._session in (None, draft.session):
                    self._add(None, _encode(draft))


class Feed:
    def __init__(self, log: EventLog, drafts: Drafts) -> None:
        self._log = log
        self._drafts = drafts
        self._last_seq = log.last_seq()
        self._subscriptions: set[Subscription] = set()
        self._stored = asyncio.Event()

    @contextlib.contextmanager
    def subscribe(self, after: int | None = None, session: str | None = None) -> Iterator[Subscription]:
        """Stored events after `after`, then live ones. A message in progress comes first as one delta from offset 0."""
        last = self._log.last_seq()
        subscription = Subscription(self._log, self._drafts, last if after is None else min(after, last), session)
        self._subscriptions.add(subscription)
        try:
            yield subscription
        finally:
            self._subscriptions.discard(subscription)

    async def follow(self, types: tuple[str, ...], after: int) -> AsyncIterator[Event]:
        """Yields the stored events of these types for ever. Unlike a subscription, it costs the deltas nothing."""
        while True:
            last = self._log.last_seq()
            for event in self._log.replay(None, types, after) if last > after else ():
                after = event.seq or after
                yield event
                await asyncio.sleep(0)
            after = max(after, last)
            if self._log.last_seq() <= after:
                self._stored.clear()
                with anyio.move_on_after(_LOOK_SECONDS):
                    await self._stored.wait()

    def publish(self, session: str, stored: Stored) -> None:
        self._stored.set()
        others_wrote = stored.seq != self._last_seq + 1
        self._last_seq = stored.seq
        for subscription in self._subscriptions:
            if others_wrote:
                subscription.fall_behind()
            subscription.offer(session, stored.seq, stored.json)

    def publish_live(self, event: Delta | ToolOutput | Notice) -> None:
        """For what is not stored."""
        if self._subscriptions:
            frame = _encode(event)
            for subscription in self._subscriptions:
                subscription.offer(event.session, None, frame)
