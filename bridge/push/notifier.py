"""Keeping one device informed.

There is no queue. Each message is worked out from the log, after the device's stored position, just before it is sent.
So a restart loses nothing, a burst is one message, and a retry does not tell of a card that was answered meanwhile.
"""

import contextlib
import logging
from collections.abc import Callable

import anyio

from bridge.hub.hub import Hub
from bridge.model.cards import Card
from bridge.model.errors import NotFound, StorageError
from bridge.model.tasks import TaskScope
from bridge.push.devices import Devices, Subscriber
from bridge.push.news import KEPT_SECONDS, NEWS_TYPES, PushMessage, news_after, tag_of
from bridge.push.sending import NotPushed, PushSender

log = logging.getLogger(__name__)

GATHER_SECONDS = 5
"""Lets a burst end, and a person at a terminal answer first."""
PAUSE_SECONDS = 30
"""Between two messages, and before the first retry."""
_LOOK_SECONDS = 60
"""A schedule that cannot start writes nothing to the log, so it wakes nobody."""
_LONGEST_WAIT = 15 * 60
_LONGEST_RETRY_AFTER = 3600
_LOOK_ELSEWHERE_SECONDS = 0.5
_CLOSED_CARDS_KEPT = 200
"""A card that is not listed may only be behind a link that is down."""

CardsElsewhere = Callable[[], list[tuple[str, Card]]]
"""Gives the open cards of other machines, each with its machine's name."""


class DeviceNotifier:
    def __init__(self, hub: Hub, devices: Devices, sender: PushSender, device: str, elsewhere: CardsElsewhere) -> None:
        self._hub = hub
        self._elsewhere = elsewhere
        self._told_cards: dict[str, None] = {}
        self._clock = hub.context.clock
        self._devices = devices
        self._sender = sender
        self._device = device
        self._told, self._told_at = 0, 0.0
        """They are held here too, so that a full disk does not make a message repeat."""

    async def run(self) -> None:
        """Returns when the device is removed or has expired."""
        failures = 0
        with contextlib.suppress(NotFound):
            stored = self._devices.get(self._device)
            self._told, self._told_at = min(stored.told, self._hub.last_seq()), stored.told_at
            self._told_cards = dict.fromkeys(stored.told_cards)
            while self._devices.get(self._device).device.state != "expired":
                try:
                    wait, failures = await self._round(), 0
                except (NotPushed, StorageError) as error:
                    asked = min(error.retry_after, _LONGEST_RETRY_AFTER) if isinstance(error, NotPushed) else 0
                    wait, failures = max(asked, min(PAUSE_SECONDS << failures, _LONGEST_WAIT)), failures + 1
                await self._clock.sleep_until(self._clock.now() + wait)

    async def _round(self) -> float:
        """Returns how long to wait before the next."""
        await self._until_news()
        await self._clock.sleep_until(self._clock.now() + GATHER_SECONDS)
        while until := self._hub.away.attendance.looking_until():
            # They can leave sooner, by locking the phone or closing the page.
            await self._clock.sleep_until(min(until, self._clock.now() + GATHER_SECONDS))
        subscriber = self._devices.get(self._device)
        through, now = self._hub.last_seq(), self._clock.now()
        since = max(self._told_at, now - KEPT_SECONDS)
        untold, open_tags = self._untold_cards(), [tag_of(*each) for each in self._elsewhere()]
        if message := await news_after(self._hub, self._told, through, since, subscriber.device.finished, untold):
            try:
                await self.deliver(subscriber, message)
            except NotPushed as error:
                if error.kind == "passing":
                    raise
        self._told, self._told_at = through, now
        self._told_cards = dict.fromkeys([*list(self._told_cards)[-_CLOSED_CARDS_KEPT:], *open_tags])
        told = {"told": through, "told_at": now, "told_cards": tuple(self._told_cards)}
        self._store(self._devices.get(self._device).model_copy(update=told))
        return PAUSE_SECONDS if message else 0

    def _untold_cards(self) -> list[tuple[str, Card]]:
        return [each for each in self._elsewhere() if tag_of(*each) not in self._told_cards]

    async def _until_news(self) -> None:
        async def watch_elsewhere() -> None:
            while not self._untold_cards():
                await anyio.sleep(_LOOK_ELSEWHERE_SECONDS)
            waiting.cancel()

        tasks = TaskScope()
        try:
            with anyio.CancelScope() as waiting:
                tasks.spawn(watch_elsewhere())
                await self._until_news_here()
        finally:
            await tasks.close()

    async def _until_news_here(self) -> None:
        while not self._hub.away.failed_starts(self._told_at):
            with anyio.move_on_after(_LOOK_SECONDS):
                async for _ in self._hub.feed.follow(NEWS_TYPES, self._told):
                    return

    async def deliver(self, subscriber: Subscriber, message: PushMessage) -> None:
        """Notes the outcome with the device, as that is now: it can be changed or removed meanwhile."""
        try:
            await self._sender.send(subscriber, message)
        except NotPushed as error:
            if str(error) != subscriber.device.problem:
                log.warning("No notification reached %s. %s", subscriber.device.name, error)
            state = "expired" if error.kind == "expired" else "failing"
            self._store(self._devices.get(self._device).with_device(state=state, problem=str(error)))
            raise
        sent = {"state": "ready", "problem": None, "last_sent_at": self._clock.now()}
        self._store(self._devices.get(self._device).with_device(**sent))

    def _store(self, subscriber: Subscriber) -> None:
        with contextlib.suppress(StorageError):
            self._devices.save(subscriber)
