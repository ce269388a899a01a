"""One run of a schedule: starting its session, telling how it stands, and clearing up after it."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from bridge.hub.changes.reviewing import at_rest
from bridge.hub.checkouts.placing import notices_on_base, placed, trusted_commit_at
from bridge.hub.git import worktrees
from bridge.hub.lending.bases import base_named
from bridge.hub.lifecycle.project_runs import begin_check
from bridge.hub.machine.places import existing_folder
from bridge.hub.schedules.book import ScheduleFile
from bridge.hub.session.creation import Lineage, new_session
from bridge.hub.session.git_outcomes import PRUNING, closing_record, record_closed
from bridge.hub.session.messages import Outgoing
from bridge.hub.session.pruned import restore_worktree
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.settings.registry import host_named
from bridge.model import events
from bridge.model.errors import BridgeError, Conflict, InvalidInput
from bridge.model.requests import Accepted
from bridge.model.schedules import RunState, Schedule, ScheduledRun
from bridge.model.sessions import Session

Send = Callable[[str, Outgoing], Awaitable[Accepted]]

_NOTE = (
    "A schedule started this task, and the user may be away. Decide what you can by yourself, and end with a short "
    "report of what you did and what is left. Your folder is a copy of the project, which the user merges later."
)


async def start(registry: SessionRegistry, send: Send, stored: ScheduleFile, session: str) -> None:
    """It can be repeated after a crash at any point, and still makes one session with one message."""
    schedule = stored.schedule
    if registry.find(session) is None:
        await _create(registry, stored, session)
    # What a model wrote names no command or file, even once a person has approved it.
    proposed = schedule.proposed_by is not None
    message = Outgoing("person", schedule.text, key=f"run-{session}", expand=not proposed, composed=proposed)
    if (await send(session, message)).message is None:
        raise InvalidInput("Its text is a command that gives the agent nothing to do.")


async def _create(registry: SessionRegistry, stored: ScheduleFile, session: str) -> None:
    context, schedule = registry.context, stored.schedule
    cwd = existing_folder(schedule.cwd, "cwd", context.env)
    created = new_session(
        "person",
        id=session,
        host=host_named(schedule.host, context.hosts).name,
        cwd=cwd,
        mode=schedule.mode,
        limit=context.config.ceiling,
        model=schedule.model,
        effort=schedule.effort,
        agent=schedule.agent,
        title=schedule.title,
        lineage=Lineage(
            schedule=schedule.id,
            budget=schedule.budget,
            refuse_cards=schedule.refuse_cards,
            planned_in=stored.bound_by,
            earlier_hosts=stored.bound_by_hosts,
        ),
    )
    base = await base_named(context, cwd, schedule.base) if schedule.base else None
    created = await placed(context, created, True, base=base, trusted=trusted_commit_at(registry.log, cwd))
    journal = registry.add(created)
    for notice in (_notice(schedule), *notices_on_base(created.worktree)):
        journal.record(notice)
    journal.record(events.NoteForModel(text=_NOTE))


def _notice(schedule: Schedule) -> events.Notice:
    return events.Notice(text=f"Started by schedule {schedule.id}: {schedule.summary} ({schedule.timezone}).")


def session_of(registry: SessionRegistry, run: ScheduledRun) -> Session | None:
    """The one in which it goes on, after any moves."""
    first = registry.find(run.session) if run.session else None
    return registry.latest(first) if first else None


def activity_of(session: Session) -> RunState | None:
    """None once nothing more will happen in it by itself."""
    if session.open_cards:
        return "waiting"
    if session.pause:
        return "paused"
    # The queue of one that was cut off too often waits for a person.
    is_queued = session.cut is None and any(not each.quiet for each in session.queue)
    return "running" if session.is_busy or session.awaited or is_queued else None


def is_over_budget(session: Session) -> bool:
    """A day's limit, unlike its own, ends by itself."""
    return session.pause is not None and session.pause.reason == "spending_limit" and session.pause.until is None


def as_it_stands(registry: SessionRegistry, run: ScheduledRun) -> ScheduledRun:
    """Only a run's start and end are stored. In between, its session tells."""
    if run.state == "queued":
        return run if session_of(registry, run) else run.model_copy(update={"session": None})
    if not (run.is_open and (session := session_of(registry, run))):
        return run
    return run.model_copy(update={"state": activity_of(session) or "running", "session": session.id})


def outcome_of(registry: SessionRegistry, session: Session) -> tuple[RunState, str | None]:
    if session.cut:
        return "failed", session.cut.text
    outcome: tuple[RunState, str | None] = "stopped", "It was stopped before it began."
    for event in registry.log.replay(session.id, ("turn.ended", "paused")):
        if isinstance(event, events.Paused):
            outcome = "stopped", f"It was stopped during a pause. {event.pause.text}"
        elif isinstance(event, events.TurnEnded) and not event.paused:
            outcome = ("done", None) if event.status == "completed" else (event.status, event.error or event.cause)
    return outcome


async def clear_up(registry: SessionRegistry, session: str) -> bool:
    """Frees its host and its commands, and its worktree unless that holds work. Returns whether it does."""
    live = registry.drive(session)
    await live.release()
    if not (worktree := live.state.worktree) or worktree.state != "open":
        return bool(worktree and not worktree.pruned)
    if any(not each.quiet for each in live.state.queue):
        return bool(await asyncio.to_thread(worktrees.work_in, worktree, registry.context.env))
    if await asyncio.to_thread(worktrees.work_in, worktree, registry.context.env):
        # The project may have no check, or be untrusted.
        with contextlib.suppress(BridgeError):
            await begin_check(registry, session)
            await live.runs.settled()
            await live.release()
        return True
    try:
        await registry.run_to_end(_remove_worktree(registry, session))
    except Conflict:
        return True  # A worker's work still has to be merged into it, or a person has just taken it up.
    return False


async def _remove_worktree(registry: SessionRegistry, session: str) -> None:
    """It counts as pruned, so that a reply to the run's report gets a new one."""
    live = registry.drive(session)
    with live.paused():
        async with at_rest(registry, session) as (worktree, users):
            for each in users:
                await each.release()
            with closing_record(registry, session, worktree, PRUNING, "discarded"):
                closed = await asyncio.to_thread(worktrees.remove, worktree, False, registry.context.env)
                said = "The run changed nothing, so its worktree was removed. The next message makes it anew."
                outcome = " ".join([said, *closed.notes])
                record_closed(registry, session, worktree, "discarded", outcome, pruned=True, spared=session)
        if any(not each.quiet for each in live.state.queue):
            await restore_worktree(registry, session)
