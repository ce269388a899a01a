"""From the hub's log to the outbox: replies, cards and notices.

It reads the log from a stored position, and each key comes from an event. So what happened while the channel was
down is told later, and what a crash makes it read twice is told once.
"""

import contextlib

from bridge.chat.cards import ChatCards
from bridge.chat.commands import describe
from bridge.chat.conversations import Conversations
from bridge.chat.levels import Levels
from bridge.chat.outbox import Outbox
from bridge.chat.owners import Owners
from bridge.chat.port import EventsPort
from bridge.chat.store import Store
from bridge.chat.timing import STALE_SECONDS, Timing
from bridge.model import events
from bridge.model.errors import NotFound
from bridge.model.sessions import Session

_TYPES = ("turn.ended", "card.opened", "card.closed", "handover", "paused", "resumed")
_NEEDS = {"permission": "needs your approval", "question": "has a question", "plan": "has a plan for you"}


class Relay:
    def __init__(
        self,
        hub: EventsPort,
        store: Store,
        owners: Owners,
        talks: Conversations,
        cards: ChatCards,
        outbox: Outbox,
        levels: Levels,
        timing: Timing,
    ) -> None:
        self._hub = hub
        self._store = store
        self._owners = owners
        self._talks = talks
        self._cards = cards
        self._outbox = outbox
        self._levels = levels
        self._timing = timing
        # The position is never past the end, in case the log was replaced.
        self._seen: int = min(store.fact("relayed", hub.last_seq()), hub.last_seq())
        store.set_fact("relayed", self._seen)

    async def run(self) -> None:
        async for event in self._hub.follow(_TYPES, self._seen):
            with contextlib.suppress(NotFound):  # A session that it names has been deleted since.
                await self._tell(event, self._hub.session(event.session))
            self._seen = event.seq or self._seen
            self._store.set_fact("relayed", self._seen)

    async def _tell(self, event: events.Event, session: Session) -> None:
        key, owner = f"{session.id}@{event.seq}", self._talks.owner_of(session)
        match event:
            case events.Handover() if session.channel:
                if before := self._talks.owner_of(self._hub.session(event.from_session)):
                    self._talks.bind(session.id, before)
            case events.Paused():
                self._paused(key, event, session)
            case events.Resumed(by="move") if owner and session.moved_to:
                self._outbox.say(owner, key, f"It goes on in {describe(self._hub.session(session.moved_to))}.")
            case events.Resumed(by="stop") if owner and not session.parent:
                self._outbox.say(owner, key, "Stopped. The paused work will not go on.")
            case events.TurnEnded(paused=True):
                if owner and not session.parent and (said := self._hub.said_in_turn(event)):
                    await self._outbox.pass_on(owner, key, "\n\n".join(said))
            case events.TurnEnded() if not session.parent:
                if owner:
                    await self._reply(owner, key, event)
                if event.status != "stopped" and not session.awaited:
                    self._notify(owner, key, event, f"{describe(session)} {_outcome(event)}.")
            case events.CardOpened():
                if owner:
                    await self._cards.show(owner, event.details)
                if event.card in session.open_cards or (session.waiting_plan and event.details.durable):
                    self._notify(owner, key, event, f"{describe(session)} {_NEEDS[event.kind]}, in the panel.")
            case events.CardClosed() if owner:
                self._outbox.withdraw(event.card)
                if event.started:
                    started = describe(self._hub.session(event.started))
                    self._outbox.say(owner, key, f"The plan was approved. The work has started in {started}.")

    def _paused(self, key: str, event: events.Paused, session: Session) -> None:
        """Each try that is refused pauses the session anew, and one message says as much."""
        if event.again:
            return
        if owner := self._talks.owner_of(session):
            whose = "A worker is paused." if session.parent else "Paused."
            self._outbox.say(owner, key, f"{whose} {event.pause.text}")
        if not session.parent:
            self._notify(owner, key, event, f"{describe(session)} is paused. {event.pause.text}")

    async def _reply(self, owner: str, key: str, ended: events.TurnEnded) -> None:
        if said := self._hub.said_in_turn(ended):
            await self._outbox.pass_on(owner, key, "\n\n".join(said))
        # This is sent apart, since a text that was cut can end inside a code fence.
        if ended.status != "completed":
            closing = (ended.cause or "Stopped.") if ended.status == "stopped" else f"That failed. {ended.error}"
            await self._outbox.pass_on(owner, f"{key}/end", closing)
        elif not said:
            self._outbox.say(owner, key, "The agent finished without saying anything.")

    def _notify(self, besides: str | None, key: str, event: events.Event, text: str) -> None:
        standing = self._levels.standing
        if standing.notices and not standing.paused and not self._timing.is_stale(event.time):
            for owner in self._owners.ids():
                if owner != besides:
                    self._outbox.say(owner, f"{key}/{owner}", text, lasts=STALE_SECONDS)


def _outcome(ended: events.TurnEnded) -> str:
    return "has finished" if ended.status == "completed" else "has failed"
