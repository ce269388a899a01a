"""One channel at work. Each of its loops is restarted when it fails, and no failure leaves this file."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable

from bridge.chat.conversations import Conversations
from bridge.chat.desk import Desk
from bridge.chat.kinds import KINDS, MakeTransport, secrets_of
from bridge.chat.levels import Levels
from bridge.chat.owners import SELF, Owners, identity_of
from bridge.chat.pairing import Pairing
from bridge.chat.port import HubPort
from bridge.chat.projects import Projects
from bridge.chat.store import KEPT_SECONDS, Store
from bridge.chat.timing import Timing
from bridge.chat.transport import Incoming, TransportHealth, Undeliverable
from bridge.model.causes import Cause
from bridge.model.channels import ChannelChange, ChannelName
from bridge.model.chat import ChannelSettings
from bridge.model.errors import BridgeError, Conflict, InvalidInput
from bridge.model.tasks import TaskScope, cancel_once

log = logging.getLogger(__name__)

LoadTransport = Callable[[ChannelName], MakeTransport]
_LEVEL_SECONDS = 0.2
_LONGEST_WAIT = 60
_CLOSING_SECONDS = 5


class Channel:
    def __init__(
        self, hub: HubPort, name: ChannelName, settings: ChannelSettings, projects: Projects, timing: Timing
    ) -> None:
        self.name = name
        self.settings = settings
        self._hub = hub
        self._projects = projects
        self._timing = timing
        self._folder = hub.context.data.chat / name
        configured = [identity_of(owner, name) for owner in settings.owners]
        with contextlib.ExitStack() as undo:
            self._store = undo.enter_context(contextlib.closing(Store(self._folder)))
            self.owners = Owners(self._store, configured)
            self.levels = Levels(self._store, hub.context.config.chat.level, timing.clock)
            undo.pop_all()
        self.talks = Conversations(hub, name, self._store, self.levels, projects)
        self.pairing = Pairing()
        self.desk: Desk | None = None
        self.health = TransportHealth("connecting")
        self.faults: dict[str, str] = {}
        """Each loop's last failure is kept here while that loop waits to be restarted."""
        self._tasks = TaskScope()
        self._consent = asyncio.Event()

    @property
    def needs_consent(self) -> bool:
        return KINDS[self.name].risk is not None and not self.levels.standing.risk_accepted

    def start(self, load: LoadTransport) -> None:
        self._hub.set_level(self.name, self.levels.ceiling)
        self._keep_running("levels", self._watch_level)
        self._keep_running("tidying", self._tidy)
        self._keep_running("starting", lambda: self._open_desk(load))

    async def _open_desk(self, load: LoadTransport) -> None:
        if self.needs_consent:
            await self._consent.wait()
        transport = (await asyncio.to_thread(load, self.name))(self.settings, self._folder, self._hub.context.env)
        desk = Desk(
            *(self._hub, self._store, self.owners, self.levels, self.talks, self._projects),
            *(self.pairing, transport, self._timing, self.redact),
        )
        desk.take_up_queues()
        desk.outbox.try_again_now()  # The settings may have been put right.
        self.desk = desk
        self._keep_running("receiving", self._receive)
        # Acting runs the hub's code, which waits while it undoes a half-made session.
        self._keep_running("acting", lambda: cancel_once(desk.inbox.run(desk.act_on)))
        self._keep_running("relaying", desk.relay.run)
        self._keep_running("summaries", desk.summaries.run)
        self._keep_running("sending", lambda: desk.outbox.run(self._may_send))

    def ready_desk(self) -> Desk:
        if self.desk is None:
            why = "Accept its risk first." if self.needs_consent else self.faults.get("starting", "Try again shortly.")
            raise Conflict(f"{KINDS[self.name].title} has not started. {why}")
        return self.desk

    async def _receive(self) -> None:
        self.health = TransportHealth("connecting")
        await self.ready_desk().transport.run(self)
        raise Conflict(self.health.detail or "The connection ended.")

    def _may_send(self) -> bool:
        # While linking, the addresses on record may be those of another account.
        return not self.levels.standing.paused and self.health.state in ("ready", "failing")

    async def receive(self, message: Incoming) -> None:
        desk = self.ready_desk()
        if await desk.inbox.receive(message) and message.button is None:
            self._tasks.spawn(desk.transport.show_typing(message))

    def report(self, health: TransportHealth) -> None:
        before, self.health = self.health, health
        if health.state == "linking" and self.owners.get(SELF):
            self.owners.forget(SELF)
        if self.desk and health.state != before.state:
            self.desk.outbox.wake()

    def bounced(self, sent: str, error: Undeliverable) -> None:
        self.ready_desk().outbox.bounced(sent, error)

    def redact(self, text: str) -> str:
        for secret in filter(None, secrets_of(self.settings).values()):
            text = text.replace(secret, "[secret]")
        return text

    async def change(self, change: ChannelChange) -> None:
        """Returns once nothing runs with more power than the channel now has."""
        if change.hours is not None and change.level is None:
            raise InvalidInput("`hours` goes with `level`.")
        switches: dict[str, object] = {
            "paused": change.paused,
            "notices": change.notices,
            "risk_accepted": change.accept_risk,
        }
        if change.summary_at is not None:
            switches |= {
                "summary_at": change.summary_at and change.summary_at.zfill(5),
                "summary_set": self._timing.clock(),
            }
        level = self.levels.changes_for(change.level, change.hours) if change.level else {}
        try:
            self.levels.change(**level, **{name: value for name, value in switches.items() if value is not None})
        finally:
            self._hub.follow_level(self.name)
            if change.paused:
                await self.talks.stop_sessions(self.talks.tops(), Cause("The chat channel was paused."))
            await self._hub.level_settled(self.name)
        if change.accept_risk:
            self._consent.set()
        if self.desk:
            self.desk.outbox.wake()

    async def dismiss(self, owner: str) -> None:
        theirs = self.talks.tops(owner)
        self.owners.forget(owner)
        await self.talks.stop_sessions(theirs, Cause("Its owner was removed from the chat channel."))

    async def _watch_level(self) -> None:
        """This goes by the clock, since a timer stands still while a laptop sleeps."""
        followed = None
        while True:
            if (ceiling := self.levels.ceiling()) != followed:
                self._hub.follow_level(self.name)
                followed = ceiling
            self.levels.forget_lapsed()
            await self._timing.sleep(_LEVEL_SECONDS)

    async def _tidy(self) -> None:
        while True:
            self._store.forget_before(self._timing.clock() - KEPT_SECONDS)
            await self._timing.sleep(3600)

    def _keep_running(self, job: str, work: Callable[[], Awaitable[None]]) -> None:
        async def supervise() -> None:
            wait, told = 1.0, None
            while True:
                began = self._timing.clock()
                try:
                    return await work()
                except Exception as error:
                    # The traceback is left out, since it could hold a URL with the token.
                    plain = isinstance(error, BridgeError | Undeliverable)
                    self.faults[job] = self.redact(str(error) if plain else f"{type(error).__name__}: {error}")
                if self.faults[job] != told:
                    log.warning("%s: %s", KINDS[self.name].title, told := self.faults[job])
                # A level must run out on time whatever else fails.
                wait = 1 if job == "levels" or self._timing.clock() - began > _LONGEST_WAIT else wait
                await self._timing.sleep(wait)
                wait = min(wait * 2, _LONGEST_WAIT)
                del self.faults[job]

        self._tasks.spawn(supervise())

    async def close(self) -> None:
        """Leaves the channel's ceiling in place, for the caller to replace or take away."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                await self._tasks.close()
        self._store.close()

    async def take_level_away(self) -> None:
        self._hub.set_level(self.name, None)
        self._hub.follow_level(self.name)
        await self._hub.level_settled(self.name)
