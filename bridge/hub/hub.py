"""The hub: what every door calls."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from bridge.hub.cards.cards import split_card_id
from bridge.hub.changes.closing import finish_cut_work
from bridge.hub.checkouts.locks import CheckoutLocks
from bridge.hub.context import Context
from bridge.hub.hosts.pool import Hosts, with_remedy
from bridge.hub.journal import attachments
from bridge.hub.journal.draft_file import DraftFile
from bridge.hub.journal.feed import Feed
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.recovery import close_loose_ends
from bridge.hub.machine.places import existing_folder
from bridge.hub.session.chat_ceilings import ChatCeilings
from bridge.hub.session.session import LiveSession
from bridge.hub.session.slash import run_slash_command
from bridge.hub.settings.runs import Run
from bridge.hub.workers.crew import Crew
from bridge.model import causes, events
from bridge.model.adapter import ModelInfo
from bridge.model.cards import Card, PlanChange
from bridge.model.errors import Conflict, HostError, InvalidInput, NotFound, StorageError
from bridge.model.requests import Accepted, Answer, HostStatus, NewMessage, SessionChange, Stop
from bridge.model.sessions import Session
from bridge.model.validation import check_length
from bridge.store.log import EventLog

log = logging.getLogger(__name__)

_HOUSEKEEPING_SECONDS = 5


@contextlib.asynccontextmanager
async def open_hub(context: Context) -> AsyncIterator["Hub"]:
    context.data.create()
    async with contextlib.AsyncExitStack() as stack:
        event_log = stack.enter_context(contextlib.closing(EventLog(context.data.database)))
        run = Run(context.data)
        stack.push_async_callback(asyncio.to_thread, run.close)
        hub = Hub(context, event_log, run)
        stack.push_async_callback(hub.close)
        await hub.recover()
        stack.callback(asyncio.create_task(hub.run_housekeeping()).cancel)
        yield hub


class Hub:
    def __init__(self, context: Context, event_log: EventLog, run: Run) -> None:
        self.context = context
        self.feed = Feed(event_log, self._drafts)
        self.log = event_log
        self.checkouts = CheckoutLocks()
        self.chat_ceilings = ChatCeilings()
        self.crew = Crew(self)
        self.run = run
        self._hosts = Hosts(context, run)
        self._live: dict[str, LiveSession] = {}
        self._slash_notes: dict[tuple[str, str], str] = {}
        """By session and key. Such a command stores no message, and a second `/build` could approve another plan."""

    def sessions(self) -> list[Session]:
        return self.log.sessions()

    def session(self, session: str) -> Session:
        state = self._live[session].state if session in self._live else self.log.session(session)
        if state is None:
            raise NotFound(f"There is no session {session}.")
        return state

    def event_page(self, session: str, after: int) -> list[bytes]:
        """One page, each event as JSON."""
        return [stored.json for stored in self.log.page(after, self.session(session).id)]

    def last_seq(self) -> int:
        return self.log.last_seq()

    def add(self, created: events.SessionCreated) -> Journal:
        """Stores a new session, and gives its journal, in which its past can be filled in before anything drives it."""
        stamps = {"time": time.time(), "sandboxed": self.context.sandbox.available}
        stored, state = self.log.create(created.model_copy(update=stamps), self.run.id)
        self.feed.publish(state.id, stored)
        return Journal(state, self.log, self.feed)

    async def change_session(self, session: str, change: SessionChange) -> Session:
        live = self.drive(session)
        if change.folders is not None or change.ports is not None:
            named = (existing_folder(each, "folders", self.context.env) for each in change.folders or ())
            folders = change.folders and tuple(dict.fromkeys(named))
            await live.grant(folders, change.ports and tuple(sorted(set(change.ports))))
        if change.archived:
            await self.crew.stop(live, drop_queue=True, cause=causes.ARCHIVED)
            await live.release()
        if change.title or change.model is not None or change.archived is not None:
            live.journal.record(events.SessionUpdated(title=change.title, model=change.model, archived=change.archived))
        if change.mode:
            live.set_mode(change.mode)
            await self.crew.modes_settled(live)
        return live.state

    async def send(self, session: str, message: NewMessage) -> Accepted:
        live = self.drive(session)
        if message.key and self.log.has_message(session, message.key):
            return Accepted(message=message.key, queued=any(each.id == message.key for each in live.state.queue))
        if message.key and (note := self._slash_notes.get((session, message.key))):
            return Accepted(message=None, note=note)
        if not message.text.strip() and not message.images:
            raise InvalidInput("`text`: There is nothing to send. Type a message, or attach an image.")
        check_length("text", message.text)
        if live.state.worker:
            await self.crew.reopen(live)
        self.check_can_go_on(live.state)
        self.crew.heard_from_person(live.state)
        images = [attachments.save_image(each, self.context.data.attachments(session)) for each in message.images]
        done = run_slash_command(message.text, live, message.may_raise_mode)
        if done is None:
            return live.send(message.text, images, message.steer, message.unattended, message.key)
        if message.key:
            self._slash_notes[session, message.key] = done.note
        accepted = Accepted(message=None)
        if done.rest or images:
            accepted = live.send(done.rest, images, message.steer, message.unattended, message.key)
        await self.crew.modes_settled(live)
        return accepted.model_copy(update={"note": done.note})

    def check_can_go_on(self, session: Session) -> None:
        if session.moved_to:
            raise Conflict(f"This conversation was moved. Carry on in session {session.moved_to}.")
        if session.worktree and session.worktree.state != "open":
            raise Conflict(f"Its worktree was {session.worktree.state}. Start a new session in {session.project}.")

    def drop_message(self, session: str, message: str) -> Session:
        self.drive(session).drop_message(message)
        return self.session(session)

    def image(self, session: str, name: str) -> Path:
        return attachments.image_path(name, self.context.data.attachments(self.session(session).id))

    async def stop(self, session: str, how: Stop) -> Session:
        live = self.drive(session)
        await self.crew.stop(live, how.drop_queue)
        if how.release:
            await live.release()
        return live.state

    def cards(self) -> list[Card]:
        return sorted((card for live in self._live.values() for card in live.cards.open), key=lambda c: c.opened_at)

    def answer(self, card: str, answer: Answer) -> events.CardClosed:
        live = self._session_of(card)
        closed = live.cards.answer(card, answer)
        if closed is None:
            raise Conflict(f"Card {card} is already settled.")
        if answer.always:
            self.follow_rules()
        return closed.model_copy(update={"session": live.state.id, "time": time.time()})

    def edit_plan(self, card: str, change: PlanChange) -> Card:
        if edited := self._session_of(card).cards.edit(card, change):
            return edited
        raise Conflict(f"Card {card} is already settled.")

    def _session_of(self, card: str) -> LiveSession:
        session, number = split_card_id(card)
        state = self.log.session(session)
        if state is None or not 0 < number <= state.cards_opened:
            raise NotFound(f"There is no card {card}.")
        return self.drive(session)

    def follow_rules(self) -> None:
        """Settles the open cards, in every session, that a change of the rules has decided."""
        for live in self.driven():
            if live.cards.open:
                live.gate.follow_rules()

    async def host_statuses(self) -> list[HostStatus]:
        return await asyncio.gather(*map(self._hosts.status, self._hosts.known))

    async def models(self, name: str) -> list[ModelInfo]:
        try:
            host = self._hosts.named(name)
        except InvalidInput as error:
            raise NotFound(str(error)) from None
        try:
            return await self._hosts.models(host)
        except HostError as error:
            raise HostError(error.problem, with_remedy(host, error.problem, str(error))) from error

    def driven(self) -> list[LiveSession]:
        return list(self._live.values())

    def _drafts(self) -> Iterator[events.Delta]:
        return (draft for live in self._live.values() for draft in live.transcript.drafts())

    def drive(self, session: str) -> LiveSession:
        """Takes the session over, unless another running process has it."""
        if session not in self._live:
            self.session(session)
            owner = self.log.owners().get(session)
            if owner not in (None, self.run.id):
                self.run.clear_dead()
            journal = self._take(session, owner)
            if journal is None:
                raise Conflict(f"Session {session} is being driven by another bridge process. Wait for that to end.")
            if journal.state.sandboxed != self.context.sandbox.available:
                journal.record(events.SessionUpdated(sandboxed=self.context.sandbox.available))
            self._live[session] = LiveSession(journal, self._hosts, self.context, self.run, self.crew)
            self._live[session].follow_ceiling()
        return self._live[session]

    def _take(self, session: str, owner: str | None) -> Journal | None:
        taken = owner not in (None, self.run.id) and self.run.is_alive(str(owner))
        if taken or not self.log.hand_over(session, owner, self.run.id):
            return None
        journal = Journal(self.session(session), self.log, self.feed)
        close_loose_ends(journal, DraftFile(self.context.data.drafts(session)))
        return journal

    async def recover(self) -> None:
        """Ends the processes, turns and cards that a crashed hub left behind."""
        await asyncio.to_thread(self.run.clear_dead)
        owners = self.log.owners().items()
        left = [each for each, owner in owners if owner != self.run.id and self._take(each, owner)]
        await finish_cut_work(self)
        await self.crew.close_cut_runs(left)
        for session in left:
            if session not in self._live:
                self.log.hand_over(session, self.run.id, None)

    async def run_housekeeping(self) -> None:
        """Frees idle hosts, and clears up after a neighbouring `bridge run` that was killed."""
        idle_seconds = self.context.config.idle_minutes * 60
        while True:
            await asyncio.sleep(min(idle_seconds, _HOUSEKEEPING_SECONDS))
            try:
                if set(self.log.owners().values()) - {self.run.id}:
                    await self.recover()
                await finish_cut_work(self)
                self.follow_rules()  # their files can be edited by hand
                for live in list(self._live.values()):
                    await live.release_if_idle(idle_seconds)
                await self._hosts.close_idle(idle_seconds)
            except StorageError as error:
                log.warning("%s", error)
            except Exception:
                log.exception("Housekeeping failed")

    async def close(self) -> None:
        """Stops every session and ends every host. Can be called again."""
        await self.crew.close()
        for outcome in await asyncio.gather(*(live.close() for live in self._live.values()), return_exceptions=True):
            if isinstance(outcome, Exception):
                log.error("Could not close a session", exc_info=outcome)
        await self._hosts.close()
        for live in self._live.values():
            live.journal.close()
        # A session that keeps its owner is brought to an end by the next start.
        unsaved = {session for session, live in self._live.items() if live.journal.behind}
        with contextlib.suppress(StorageError):
            for session, owner in self.log.owners().items():
                if owner == self.run.id and session not in unsaved and not self.session(session).in_turn:
                    self.log.hand_over(session, owner, None)
