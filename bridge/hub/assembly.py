"""The hub's parts, put together, kept in order and closed. None of them knows the whole."""

from __future__ import annotations

import asyncio
import functools
import logging
from typing import TYPE_CHECKING

from bridge.hub.caps.budgets import Budgets
from bridge.hub.context import Context
from bridge.hub.journal.journal import Journal
from bridge.hub.lifecycle import answering
from bridge.hub.lifecycle.at_limits import UsageLimits
from bridge.hub.lifecycle.restarts import Restarts
from bridge.hub.lifecycle.rewinding.rewinder import Rewinder
from bridge.hub.lifecycle.sending import Messenger
from bridge.hub.prompts.completion import PathCompleter
from bridge.hub.schedules.schedules import Schedules
from bridge.hub.session.chat_ceilings import ChatCeilings
from bridge.hub.session.git_outcomes import finish_cut_work
from bridge.hub.session.messages import Outgoing
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.settings.runs import Run
from bridge.hub.upkeep.upkeep import Upkeep
from bridge.hub.workers.crew import Crew
from bridge.model.errors import StorageError
from bridge.model.requests import Accepted
from bridge.store.log import EventLog

if TYPE_CHECKING:
    from bridge.hub.lifecycle.slash.running import SlashRunner
    from bridge.hub.session.session import LiveSession
    from bridge.hub.tools.toolbox import Toolbox

log = logging.getLogger(__name__)

_HOUSEKEEPING_SECONDS = 5


class Assembly:
    def __init__(self, context: Context, event_log: EventLog, run: Run) -> None:
        self.context = context
        self._log = event_log
        self._run = run
        self._registry = SessionRegistry(context, event_log, run, self._make_live)
        self.feed = self._registry.feed
        self._chat_ceilings = ChatCeilings()
        self._crew = Crew(self._registry, self._chat_ceilings, self._toolbox_for, self._post)
        self._rewinder = Rewinder(self._registry, self._crew, self._send)
        self._messenger = Messenger(self._registry, self._crew)
        self.limits = UsageLimits(self._registry, self._crew, self._messenger)
        self.budgets = Budgets(self._registry)
        self.restarts = Restarts(self._registry, self._crew, self._messenger)
        self.upkeep = Upkeep(self._registry, self._crew)
        self.schedules = Schedules(self._registry, self._crew, self._send)
        self.paths = PathCompleter(context.env)
        self._hosts = self._registry.hosts

    @functools.cached_property
    def _slash(self) -> SlashRunner:
        from bridge.hub.lifecycle.slash.running import SlashRunner

        return SlashRunner(self._registry, self._crew, self._messenger, self._rewinder)

    def _make_live(self, journal: Journal) -> LiveSession:
        from bridge.hub.caps import refusing
        from bridge.hub.lifecycle import chat_plans
        from bridge.hub.session.session import LiveSession

        act_on_answer = functools.partial(chat_plans.act_on_answer, self._registry, self._messenger)
        live = LiveSession(journal, self._hosts, self.context, self._run, self._crew, act_on_answer)
        refusing.follow_parent(self._registry, live)
        self.budgets.watch(live)
        return self.limits.watch(live)

    def _toolbox_for(self, live: LiveSession) -> Toolbox:
        from bridge.hub.tools.toolbox import Toolbox

        return Toolbox(self._registry, self._crew, self._messenger, self.schedules, live)

    def _post(self, session: str, message: Outgoing) -> Accepted:
        return self._messenger.post(session, message)

    async def _send(self, session: str, message: Outgoing) -> Accepted:
        return await self._slash.send(session, message)

    async def recover(self) -> None:
        """Ends the processes, turns and cards that a crashed hub left behind."""
        await asyncio.to_thread(self._run.clear_dead)
        await asyncio.to_thread(self._hosts.recover)
        for sentence in await asyncio.to_thread(self.context.checkpoints.recover):
            log.warning("%s", sentence)
        abandoned = self._registry.take_abandoned()
        await finish_cut_work(self._registry)
        await self._rewinder.finish_cut_rewinds()
        await self._crew.close_cut_runs(abandoned)
        self._registry.give_up_undriven(list(abandoned))

    async def run_housekeeping(self) -> None:
        """Frees idle hosts, and clears up after a neighbouring `bridge run` that was killed."""
        idle_seconds = self.context.config.idle_minutes * 60
        while True:
            await asyncio.sleep(min(idle_seconds, _HOUSEKEEPING_SECONDS))
            try:
                if set(self._log.owners().values()) - {self._run.id}:
                    await self.recover()
                self.restarts.take_up()
                await finish_cut_work(self._registry)
                await self._rewinder.finish_cut_rewinds()
                answering.follow_rules(self._registry)  # Their files can be edited by hand.
                self.budgets.review()  # Another process can raise a limit.
                self.paths.forget_idle()
                self.schedules.look_for_changes()
                for live in self._registry.driven():
                    await live.release_if_idle(idle_seconds)
                await self._hosts.close_idle(idle_seconds)
            except StorageError as error:
                log.warning("%s", error)
            except Exception:
                log.exception("Housekeeping failed")

    async def close(self) -> None:
        """Stops every session and ends every host. Can be called again."""
        await self.schedules.close()
        await self.limits.close()
        await self._registry.finish_work()
        await self._crew.close()
        for outcome in await asyncio.gather(
            *(live.close() for live in self._registry.driven()), return_exceptions=True
        ):
            if isinstance(outcome, Exception):
                log.error("Could not close a session", exc_info=outcome)
        await self.budgets.close()
        await self._hosts.close()
        await self.paths.close()
        self._registry.close()
