"""The working parts of one channel, put together around its transport."""

import logging
from collections.abc import Callable

from bridge.chat.cards import ChatCards
from bridge.chat.commands import ChatCommands
from bridge.chat.conversations import Conversations
from bridge.chat.inbox import KEY_PREFIX, TOO_LATE, Inbox, Letter
from bridge.chat.levels import Levels
from bridge.chat.outbox import Outbox
from bridge.chat.owners import Owners
from bridge.chat.pairing import Pairing
from bridge.chat.port import HubPort
from bridge.chat.projects import Projects
from bridge.chat.relay import Relay
from bridge.chat.store import Store
from bridge.chat.summaries import Summaries
from bridge.chat.timing import STALE_SECONDS, Timing
from bridge.chat.transport import Transport
from bridge.model.errors import BridgeError
from bridge.model.validation import in_plain_words

log = logging.getLogger(__name__)


class Desk:
    def __init__(
        self,
        hub: HubPort,
        store: Store,
        owners: Owners,
        levels: Levels,
        talks: Conversations,
        projects: Projects,
        pairing: Pairing,
        transport: Transport,
        timing: Timing,
        redact: Callable[[str], str],
    ) -> None:
        self._hub = hub
        self._owners = owners
        self._levels = levels
        self._talks = talks
        self._timing = timing
        self.transport = transport
        self.outbox = Outbox(store, owners, transport, timing, redact)
        self.inbox = Inbox(store, owners, self.outbox, levels, pairing, timing)
        self._cards = ChatCards(hub, store, self.outbox, levels, transport.dialect)
        self.summaries = Summaries(hub, store, owners, self.outbox, levels, timing)
        self._commands = ChatCommands(hub, talks, projects, levels, self.summaries, timing)
        self.relay = Relay(hub, store, owners, talks, self._cards, self.outbox, levels, timing)

    def take_up_queues(self) -> None:
        """At a computer a queue waits for the next message after a restart. On a phone nobody sees that it does."""
        for session in self._talks.with_queues():
            owner = self._talks.owner_of(session)
            with self._hub.held_queue(session.id) as queue:
                for queued in queue:
                    # The chat was told that a paused session's messages wait.
                    late = not session.pause and self._timing.is_stale(queued.time)
                    is_ours = queued.id.startswith(KEY_PREFIX) or (queued.resumes and queued.origin == "chat")
                    if is_ours and (late or not owner or self._levels.standing.paused):
                        if owner:
                            self._too_late(owner)
                        self._hub.drop_message(session.id, queued.id)

    async def act_on(self, letter: Letter, image: bytes | None) -> None:
        if self._owners.get(letter.owner) is None:
            return
        try:
            reply = await self._reply_to(letter, image)
        except BridgeError as error:
            reply = in_plain_words(str(error))
        except Exception:
            # Left in the inbox, it would block every message after it.
            log.exception("Could not act on a chat message")
            reply = "bridge failed on that message. Its own output has the details."
        if reply and self._owners.get(letter.owner):
            self.outbox.say(letter.owner, letter.key, reply)

    async def _reply_to(self, letter: Letter, image: bytes | None) -> str | None:
        if self._talks.has_reached_agent(letter):
            return None
        if self._levels.standing.paused:
            self._owners.note_dropped(letter.owner, "", "paused", self._timing.clock())
            return None
        if self._timing.is_stale(letter.time):
            self._too_late(letter.owner)
            return None
        if letter.trouble:
            return letter.trouble
        if reply := self._cards.answer(letter):
            return reply
        return await self._commands.obey(letter, image) if letter.text.strip() or image else None

    def _too_late(self, owner: str) -> None:
        now = self._timing.clock()
        self._owners.note_dropped(owner, "", "stale", now)
        # A whole backlog gets one reply.
        self.outbox.say(owner, f"late/{owner}/{now // STALE_SECONDS}", TOO_LATE)
