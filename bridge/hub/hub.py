"""The hub: what every door calls. It hands each call to the part whose job it is."""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.hub.assembly import Assembly
from bridge.hub.caps.max_mode import as_it_would_run
from bridge.hub.context import Context
from bridge.hub.journal import attachments
from bridge.hub.lifecycle import answering
from bridge.hub.machine.places import existing_folder
from bridge.hub.session.messages import Outgoing
from bridge.hub.settings.runs import Run
from bridge.hub.workers.results import results_of
from bridge.model import causes, events
from bridge.model.adapter import ModelInfo
from bridge.model.cards import Card, PlanChange
from bridge.model.changes import Changes, ChangesQuery, Committed, NewCommit, Revert, RevertDone, UndoRevert, Unmerged
from bridge.model.checks import CheckStatus
from bridge.model.choices import AgentInfo
from bridge.model.errors import InvalidInput
from bridge.model.forks import Fork
from bridge.model.lazy import lazy_module
from bridge.model.modes import Mode
from bridge.model.origins import Origin
from bridge.model.requests import Accepted, Answer, HostStatus, Move, NewMessage, NewSession, SessionChange, Stop
from bridge.model.sessions import Session
from bridge.model.tasks import TaskScope
from bridge.model.workers import NewWorker, RunResult
from bridge.model.worktrees import (
    BranchesQuery,
    BranchList,
    CurrentBranch,
    Discard,
    HandConflict,
    HandedConflict,
    Merge,
    MergePreview,
)
from bridge.store.log import EventLog

if TYPE_CHECKING:
    from bridge.hub.caps import refusing
    from bridge.hub.changes import conflicts, reverting, reviewing, showing
    from bridge.hub.changes.browser import FileBrowser
    from bridge.hub.keys import release
    from bridge.hub.lending import bases
    from bridge.hub.lifecycle import forking, handing_back, moving, project_runs, starting
    from bridge.hub.lifecycle.for_chat import HubForChat
    from bridge.hub.memory.memories import Memories
    from bridge.hub.publishing.publisher import Publisher
    from bridge.hub.reports.away import AwayReports
    from bridge.hub.session import processes
    from bridge.hub.session.session import LiveSession
    from bridge.hub.tools.visual.servers import Servers
    from bridge.model.background import PortGrant, ProcessList, ProcessOutput, ProjectPorts
    from bridge.model.handback import HandBack, HandedBack
    from bridge.model.history import PastConversation
    from bridge.model.keys import KeyFiles
    from bridge.model.rewinds import Rewind, RewindPreview, UndoRewind
else:
    refusing = lazy_module("bridge.hub.caps.refusing")
    conflicts = lazy_module("bridge.hub.changes.conflicts")
    reverting = lazy_module("bridge.hub.changes.reverting")
    reviewing = lazy_module("bridge.hub.changes.reviewing")
    showing = lazy_module("bridge.hub.changes.showing")
    release = lazy_module("bridge.hub.keys.release")
    bases = lazy_module("bridge.hub.lending.bases")
    forking = lazy_module("bridge.hub.lifecycle.forking")
    handing_back = lazy_module("bridge.hub.lifecycle.handing_back")
    moving = lazy_module("bridge.hub.lifecycle.moving")
    project_runs = lazy_module("bridge.hub.lifecycle.project_runs")
    starting = lazy_module("bridge.hub.lifecycle.starting")
    processes = lazy_module("bridge.hub.session.processes")

_MAX_THREADS = 256
"""They wait for git and its hooks. With the default of six on two cores, slow merges would hold up every project."""


@contextlib.asynccontextmanager
async def open_hub(context: Context, lasting: bool = True) -> AsyncIterator[Hub]:
    """One that is not `lasting` serves a single command. It resumes nothing, and none of its work is resumed."""
    context.data.create()
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_MAX_THREADS))
    async with contextlib.AsyncExitStack() as stack:
        event_log = stack.enter_context(contextlib.closing(EventLog(context.data.database)))
        stack.callback(context.checkpoints.close)
        run = Run(context.data, lasting)
        stack.push_async_callback(asyncio.to_thread, run.close)
        hub = Hub(context, event_log, run)
        stack.push_async_callback(hub.close)
        await hub.recover()
        hub.restarts.take_up()
        tasks = TaskScope()
        stack.push_async_callback(tasks.close)
        tasks.spawn(hub.run_housekeeping())
        hub.schedules.look_for_changes()
        tasks.spawn(hub.upkeep.run())
        yield hub


class Hub(Assembly):
    @functools.cached_property
    def for_chat(self) -> HubForChat:
        from bridge.hub.lifecycle.for_chat import HubForChat

        return HubForChat(self._registry, self._crew, self._messenger, self._chat_ceilings, lambda: self.away)

    @functools.cached_property
    def files(self) -> FileBrowser:
        from bridge.hub.changes.browser import FileBrowser

        return FileBrowser(self._registry, self.paths)

    @functools.cached_property
    def publisher(self) -> Publisher:
        from bridge.hub.publishing.publisher import Publisher  # A hub that never pushes need not load it.

        return Publisher(self._registry, self._messenger, self.start_session, self.archive)

    @functools.cached_property
    def away(self) -> AwayReports:
        from bridge.hub.reports.away import AwayReports  # A script's hub need not load it.

        return AwayReports(self.context, self.last_seq, self.cards, self.schedules)

    @functools.cached_property
    def memories(self) -> Memories:
        from bridge.hub.memory.memories import Memories

        return Memories(self.context)

    async def start_session(self, request: NewSession) -> Session:
        return self._being_set_up(await self._folded(await starting.start_session(self._registry, request)))

    async def _folded(self, session: Session) -> Session:
        """`auto` folds if there is no reviewer, and the answer that gives a new session must say so."""
        if session.mode is Mode.AUTO:
            await self.drive(session.id).mode_settled()
        return self._registry.session(session.id)

    def _being_set_up(self, session: Session) -> Session:
        """A new worktree's setup need not wait for the first message."""
        if session.worktree:
            self.drive(session.id).runs.begin_setup()
        return session

    async def move_session(self, session: str, move: Move) -> Session:
        return await self._folded(await moving.move_session(self._registry, self._crew, self._messenger, session, move))

    async def fork_session(self, session: str, fork: Fork) -> Session:
        forked = forking.fork_session(self._registry, self._crew, self._messenger, session, fork)
        return self._being_set_up(await self._folded(await self._registry.run_to_end(forked)))

    async def hand_back(self, session: str, request: HandBack) -> HandedBack:
        return await self._registry.run_to_end(handing_back.hand_back(self._registry, self._crew, session, request))

    async def rewind(self, session: str, request: Rewind | UndoRewind) -> Session:
        await self._rewinder.rewind(session, request)
        return self.session(session)

    async def preview_rewind(self, session: str, request: Rewind | UndoRewind) -> RewindPreview:
        return await self._rewinder.preview(session, request)

    async def past_conversations(self) -> list[PastConversation]:
        return await starting.past_conversations(self._registry)

    async def archive(self, session: str) -> Session:
        """This goes on to its end, even if the caller is cancelled."""
        return await self._registry.run_to_end(self.change_session(session, SessionChange(archived=True)))

    async def dispatch(self, session: str, worker: NewWorker) -> Session:
        """Starts the worker that a person asked for."""
        from bridge.hub.workers.dispatching import start_workers
        from bridge.hub.workers.routing import Order

        order = Order(
            worker, origin="person", unattended=worker.unattended, wakes_parent=worker.wake, group=worker.group
        )
        return (await start_workers(self._registry, self._post, self.drive(session), order))[0]

    def results(self, worker: str) -> list[RunResult]:
        return results_of(self._log, self.session(worker))

    async def check_status(self, session: str) -> CheckStatus:
        return await self.drive(session).runs.status()

    async def begin_check(self, session: str) -> CheckStatus:
        return await project_runs.begin_check(self._registry, session)

    async def send_check(self, session: str) -> Accepted:
        return await project_runs.send_failure(self._registry, self._crew, self._messenger, session)

    async def begin_setup(self, session: str) -> Session:
        return await project_runs.begin_setup(self._registry, session)

    async def changes(self, session: str, query: ChangesQuery | None = None) -> Changes:
        return await showing.changes_of(self._registry, session, query or ChangesQuery())

    async def revert(self, session: str, revert: Revert) -> RevertDone:
        return await self._registry.run_to_end(reverting.revert(self._registry, session, revert))

    async def undo_revert(self, session: str, undo: UndoRevert) -> RevertDone:
        return await self._registry.run_to_end(reverting.undo_revert(self._registry, session, undo))

    async def key_files(self, session: str) -> KeyFiles:
        return await showing.key_files_of(self._registry, session)

    def hide_key_file(self, session: str, path: str) -> Session:
        release.take_back(self.drive(session).journal, path)
        return self.session(session)

    async def unmerged(self, session: str) -> Unmerged:
        return await reviewing.unmerged_in(self._registry, session)

    async def commit(self, session: str, commit: NewCommit) -> Committed:
        return await reviewing.commit(self._registry, session, commit)

    async def preview_merge(self, session: str, merge: Merge) -> MergePreview:
        return await reviewing.preview(self._registry, session, merge)

    async def merge(self, session: str, merge: Merge) -> Session:
        return await reviewing.merge(self._registry, session, merge)

    async def hand_conflict(self, session: str, request: HandConflict) -> HandedConflict:
        files, text = await self._registry.run_to_end(conflicts.prepare_conflict(self._registry, session, request))
        sent = await self._send(session, Outgoing("person", text, composed=True))  # The agent named the files.
        return HandedConflict(files=files, message=sent.message)

    async def branches(self, query: BranchesQuery) -> BranchList:
        return await bases.branches_in(self.context, query)

    async def branch(self, session: str) -> CurrentBranch:
        from bridge.hub.git.branches import current_branch

        return await asyncio.to_thread(current_branch, self.session(session).cwd, self.context.env)

    async def discard(self, session: str, discard: Discard) -> Session:
        return await reviewing.discard(self._registry, session, discard)

    def sessions(self) -> list[Session]:
        return list(map(self._shown, self._registry.sessions()))

    def session(self, session: str) -> Session:
        return self._shown(self._registry.session(session))

    def _shown(self, session: Session) -> Session:
        return as_it_would_run(session, self.context.config.max_mode, self._crew.ceiling_of)

    def replay(self, session: str | None, types: tuple[str, ...] = (), after: int = 0) -> Iterator[events.Event]:
        """Yields the stored events of one session or of all. `types` narrows them."""
        return self._log.replay(session, types, after)

    def event_page(self, session: str, after: int) -> list[bytes]:
        """Returns one page of events, each as JSON."""
        return [stored.json for stored in self._log.page(after, self.session(session).id)]

    async def wait_for_log(self) -> None:
        """Gives another program a few seconds to let go of the database."""
        await self._log.wait_for_lock()

    def last_seq(self) -> int:
        return self._log.last_seq()

    async def change_session(self, session: str, change: SessionChange) -> Session:
        from bridge.hub.session.agents import agent_named, set_agent

        live = self.drive(session)
        if change.routed and live.state.worker:
            raise InvalidInput("`routed` is not for a worker, which has its task already.")
        agent = change.agent and await agent_named(self._registry, live.state.host, live.state.cwd, change.agent)
        if change.refuse_cards is not None:
            refusing.set_refusing(self._registry, live, change.refuse_cards)
        if change.folders is not None or change.ports is not None:
            named = (existing_folder(each, "folders", self.context.env) for each in change.folders or ())
            folders = change.folders and tuple(dict.fromkeys(named))
            await live.grant(folders, change.ports and tuple(sorted(set(change.ports))))
        if change.archived:
            await self._crew.stop(live, drop_queue=True, cause=causes.ARCHIVED)
            await live.release()
        if plain := change.model_dump(include={"title", "model", "effort", "archived", "routed"}, exclude_none=True):
            live.journal.record(events.SessionUpdated(**plain))
        if change.model is not None and live.state.pause:
            live.next_turn()  # The limit may not bind the new model.
        if agent is not None:
            set_agent(live.journal, agent or None)
        if change.mode:
            live.set_mode(change.mode)
            await self._crew.modes_settled(live)
        if change.budget is not None:  # This is last, since the session may go on at once.
            self.budgets.set_for_session(live, change.budget)
        return live.state

    async def send(self, session: str, message: NewMessage) -> Accepted:
        """Sends what a person typed in the panel, the CLI or a program of theirs."""
        return await self._send(session, Outgoing("person", **dict(message)))

    def drop_message(self, session: str, message: str) -> Session:
        self.drive(session).drop_message(message)
        return self.session(session)

    def image(self, session: str, name: str) -> Path:
        return attachments.image_path(name, self.context.data.attachments(self.session(session).id))

    def attached_file(self, session: str, name: str) -> Path:
        return attachments.file_path(name, self.context.data.attachments(self.session(session).id))

    async def stop(self, session: str, how: Stop) -> Session:
        live = self.drive(session)
        await self._crew.stop(live, how.drop_queue, causes.USER if how.all or how.release else causes.USER_ENDS_TURN)
        if how.release:
            await live.release()
        return live.state

    async def processes(self, session: str) -> ProcessList:
        return await processes.list_processes(self._registry, session)

    async def process_output(self, session: str, process: str) -> ProcessOutput:
        return await processes.output_of(self._registry, session, process)

    async def stop_process(self, session: str, process: str) -> ProcessList:
        return await self._registry.run_to_end(processes.stop_process(self._registry, session, process))

    async def project_ports(self, cwd: str) -> ProjectPorts:
        return await processes.project_ports(self._registry, cwd)

    async def grant_ports(self, grant: PortGrant) -> ProjectPorts:
        return await self._registry.run_to_end(processes.grant_ports(self._registry, grant))

    def cards(self, origin: Origin = "person") -> list[Card]:
        return answering.open_cards(self._registry, origin)

    async def overrule(self, card: str) -> events.ReviewerOverruled:
        from bridge.hub.lifecycle.overruling import overrule

        return await overrule(self._registry, self._messenger, card)

    def answer(self, card: str, answer: Answer, origin: Origin) -> events.CardClosed:
        return answering.answer_card(self._registry, card, answer, origin)

    def edit_plan(self, card: str, change: PlanChange) -> Card:
        return answering.edit_plan(self._registry, card, change)

    def follow_rules(self) -> None:
        answering.follow_rules(self._registry)

    async def host_statuses(self) -> list[HostStatus]:
        return await self._hosts.statuses()

    async def models(self, name: str) -> list[ModelInfo]:
        return await self._hosts.models_of(name)

    async def agents(self, host: str, cwd: str) -> list[AgentInfo]:
        from bridge.hub.session.agents import agents_of

        folder = existing_folder(cwd, "cwd", self.context.env)
        return await agents_of(self._registry, self._hosts.named(host).name, folder)

    async def servers(self, session: str, page_port: int | None = None) -> Servers:
        """The ways to the servers that a page of this session may reach. `page_port` is where the page comes from."""
        from bridge.hub.tools.visual.servers import servers_for

        return await servers_for(self.drive(session), self.context.data, page_port)

    def drive(self, session: str) -> LiveSession:
        """This reaches into the session's parts, so it is not for the doors."""
        return self._registry.drive(session)
