"""Forking: a new session that begins with another's conversation up to a message, and has its restrictions.

It gets copies of all that it needs, so that the other can go on, be rewound or be deleted. Its events are stored in
one transaction, after its rules, so no crash can leave a fork without its restrictions.
"""

import asyncio
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bridge.hub.checkouts.placing import placed
from bridge.hub.checkouts.supplies.waiting import BRIEFLY, ready
from bridge.hub.context import Context
from bridge.hub.hosts.pool import find_program, with_remedy
from bridge.hub.journal.history import history
from bridge.hub.lifecycle import branching
from bridge.hub.lifecycle.fork_folder import folder_of, in_new_worktree
from bridge.hub.lifecycle.sending import Messenger
from bridge.hub.lifecycle.slash.tasks import as_task
from bridge.hub.prompts import handover
from bridge.hub.session.agents import agent_named, word_of_switch
from bridge.hub.session.creation import Lineage, new_session
from bridge.hub.session.messages import Outgoing
from bridge.hub.session.pruned import restore_worktree
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.terminal_turns import MAX_IMPORTED
from bridge.hub.settings.registry import host_named
from bridge.hub.workers.crew import Crew
from bridge.model import events
from bridge.model.cards import is_blank
from bridge.model.decisions import Ruling
from bridge.model.errors import Conflict, InvalidInput, NotFound, Problem, StorageError
from bridge.model.forks import Fork
from bridge.model.modes import Mode
from bridge.model.sessions import Session
from bridge.model.validation import check_length
from bridge.store.log import EventLog

_SHOWN = (
    *("message", "message.expanded", "message.steered", "memory.recalled", "turn.started"),
    *("reasoning", "tool.started", "tool.finished", "picture"),
)


async def fork_session(
    registry: SessionRegistry, crew: Crew, messenger: Messenger, session: str, fork: Fork
) -> Session:
    live, context = registry.drive(session), registry.context
    _check(context, live.state, fork)
    first = await as_task(context, live.state, Outgoing("person", fork.text, expand=True)) if fork.text else None
    if fork.agent:
        agent = await agent_named(registry, fork.host or live.state.host, folder_of(live.state), fork.agent)
        fork = fork.model_copy(update={"agent": agent})
    if not fork.worktree:  # Or the fork would work in the project itself.
        await restore_worktree(registry, session)
    await live.gate.keys.ready()  # The fork's first events go through this session's mask.
    if not live.state.in_turn:
        await live.catch_up()
    old = live.state
    past = branching.past_of(registry.log, session)
    message = _first_left_out(registry.log, old, past, fork.message)
    host = host_named(fork.host or old.host, context.hosts).name
    created = new_session(
        "person",
        host=host,
        cwd=folder_of(old),
        mode=fork.mode or old.requested_mode,
        limit=crew.ceiling_of(old),
        model=fork.model or ((old.model or None) if host == old.host else None),
        effort=old.effort if fork.effort is None else fork.effort or None,
        agent=old.agent if fork.agent is None and host == old.host else fork.agent or None,
        title=fork.title or (old.title and f"{old.title.removesuffix(' (fork)')[:190]} (fork)"),
        lineage=Lineage.of_fork(old, host),
    )
    # The session can go on or be rewound while the worktree is made, so all is read from the log before that.
    kept = branching.before_message(past, message)
    copied = list(_transcript(registry.log, session, message))
    switch, moment = _switch(registry, old, host, kept, message), registry.log.last_seq() + 1
    if fork.worktree:
        left_out = next((each for each in past[len(kept) :] if isinstance(each, events.Message)), None)
        created = await in_new_worktree(registry, old, created, left_out)
    elif created.cwd != old.cwd:
        created = await placed(context, created, in_worktree=False)
    await asyncio.to_thread(_copy_files, context, old, created.session)
    # This also refuses if the session was deleted meanwhile, and its rules with it.
    if registry.session(session).worktree != old.worktree and not fork.worktree:
        raise Conflict("Its worktree was closed meanwhile. Fork again.")
    _copy_rules(context, old, created.session)
    note = handover.fork_note(old.cwd, created.cwd, context.data.scratch(created.session), fork.worktree)
    forked_here = events.Forked(from_session=session, from_host=old.host, message=message, as_of=moment, note=note)
    arrival = [*_settings(old, created), *copied, forked_here, branching.with_note(switch, note)]
    if switch.fork:
        arrival += word_of_switch(old, created.host_agent)
    if todos := branching.todos_of(kept):
        arrival.append(events.Todos(todos=todos))
    if created.cwd == old.cwd and (switch.fork or not context.config.guards.read_before_write):
        arrival += _files_seen(registry.log, session, kept)
    if first:
        arrival.append(messenger.stage(created.session, first))
    live.journal.record_together([each.model_copy(update={"session": created.session}) for each in arrival])
    forked = registry.drive(created.session)
    forked.next_turn()
    await ready(forked.state.worktree, context.env, BRIEFLY)
    return forked.state


async def start_afresh(
    registry: SessionRegistry, crew: Crew, messenger: Messenger, session: str, first: Outgoing | None
) -> Session:
    """Starts a session with another's folder, settings and restrictions, and none of its conversation."""
    live, context = registry.drive(session), registry.context
    if live.state.worker:
        raise Conflict("A worker has one task. Dispatch another from its parent.")
    _check(context, live.state, Fork())
    first = first and await as_task(context, live.state, first)
    await restore_worktree(registry, session)
    await live.gate.keys.ready()  # The first message goes through this session's mask.
    old = live.state
    created = new_session(
        "person",
        host=old.host,
        cwd=folder_of(old),
        mode=old.requested_mode,
        limit=crew.ceiling_of(old),
        model=old.model or None,
        effort=old.effort,
        agent=old.agent,
        lineage=replace(Lineage.of_fork(old, old.host), forked_from=None, untrusted=False),
    )
    if created.worktree is None:
        created = await placed(context, created, in_worktree=False)
    if registry.session(session).worktree != old.worktree:
        raise Conflict("Its worktree was closed meanwhile. Try again.")
    arrival = [*_settings(old, created), *([messenger.stage(created.session, first)] if first else ())]
    _copy_rules(context, old, created.session)
    live.journal.record_together([each.model_copy(update={"session": created.session}) for each in arrival])
    new = registry.drive(created.session)
    new.next_turn()
    return new.state


def _check(context: Context, old: Session, fork: Fork) -> None:
    host = host_named(fork.host or old.host, context.hosts)
    if old.worker:
        raise Conflict("A worker cannot be forked. Fork its parent, or dispatch its task again.")
    if (
        old.worktree
        and old.worktree.is_strangers
        and old.worktree.state == "discarded"
        and not (fork.worktree or old.worktree.pruned)
    ):
        raise Conflict(
            "It worked on a stranger's pull request, so it cannot go on in the project. Fork with a worktree."
        )
    if fork.text and is_blank(fork.text):
        raise InvalidInput("`text` cannot be blank. Type something, or leave it out.")
    check_length("text", fork.text or "")
    if not find_program(host, context.env, context.data):
        raise Conflict(with_remedy(host, Problem.MISSING, f"{host.title} is not installed."))
    if problem := context.rules.broken:
        raise Conflict(f"Its rules cannot be copied. {problem}")
    if not os.path.isdir(folder := folder_of(old)):
        raise Conflict(f"The workspace {folder} is gone. Put it back, and fork again.")


def _first_left_out(log: EventLog, old: Session, past: Sequence[events.Event], named: str | None) -> str | None:
    """The user message before which the fork begins, or None if it has them all."""
    running = history(log, old.id, ("turn.started",))[-1:] if old.in_turn else []
    current = next((each.message for each in running if isinstance(each, events.TurnStarted)), None)
    if named is None:
        return current
    messages = [each for each in past if isinstance(each, events.Message)]
    rest = messages[len(branching.before_message(messages, named)) :]
    if not rest:
        if any(queued.id == named for queued in old.queue):
            raise Conflict(f"`message`: {named} is still queued. Leave it out, to fork at the end.")
        raise NotFound(f"`message`: The conversation has no message {named}.")
    following = next((each.id for each in rest if each.role == "user"), None)
    if following is None and current:
        raise Conflict("`message`: Its turn is still running. Wait for the end, or fork at an earlier message.")
    return following


def _settings(old: Session, created: events.SessionCreated) -> Iterator[events.Event]:
    yield created
    if created.mode is Mode.PLAN and old.return_mode is not Mode.ASK:
        requested = created.requested_mode or created.mode
        yield events.ModeChanged(
            mode=created.mode, requested_mode=requested, return_mode=old.return_mode, capped=created.capped, by="user"
        )
    if old.folders or old.ports:
        yield events.SessionUpdated(folders=old.folders, ports=old.ports)


def _switch(
    registry: SessionRegistry, old: Session, host: str, kept: Sequence[events.Event], message: str | None
) -> events.ConversationSwitched:
    title = host_named(old.host, registry.context.hosts).title
    opening = handover.RESTARTED if host == old.host else handover.from_host(title, same_folder=False)
    record = handover.handover_text(opening, kept, branching.todos_of(kept), (), with_plan=True) if kept else None
    if host == old.host:
        return branching.switch_to(registry.log, old.id, message, record)
    return events.ConversationSwitched(text=record)


def _files_seen(log: EventLog, session: str, kept: Sequence[events.Event]) -> list[events.Event]:
    """A model that keeps its tool results has read these. The guard then refuses a write over a later change."""
    end = max((each.seq or 0 for each in kept), default=0)
    return [each for each in history(log, session, ("files.seen",)) if (each.seq or 0) < end]


def _transcript(log: EventLog, session: str, message: str | None) -> Iterator[events.Event]:
    """What the fork shows of its past. Decisions and usage are not copied, or they would be counted twice."""
    shown = branching.before_message(handover.as_heard(history(log, session, _SHOWN)), message)
    said = [index for index, each in enumerate(shown) if isinstance(each, events.Message)]
    if (left_out := len(said) - MAX_IMPORTED) > 0:
        yield events.Notice(text=f"{left_out} earlier messages are not shown.")
        shown = shown[said[left_out] :]
    finished = {each.call for each in shown if isinstance(each, events.ToolFinished)}
    for event in shown:
        if isinstance(event, events.Message):
            yield event.model_copy(update={"imported": True})
        elif not (isinstance(event, events.ToolStarted) and event.call not in finished):
            yield event


def _copy_rules(context: Context, old: Session, new: str) -> None:
    """What was allowed for the one session is asked again."""
    in_force = context.rules.of_sessions((old.id, *old.earlier, *old.planned_in))
    if restrictions := [replace(rule, session=new) for rule in in_force if rule.decision is not Ruling.ALLOW]:
        context.rules.add(restrictions)


def _copy_files(context: Context, old: Session, new: str) -> None:
    """Its images, where its web addresses came from, and which remotes were the person's own. Blocks."""
    data, family = context.data, (*old.earlier, old.id)
    try:
        if data.attachments(old.id).is_dir():
            shutil.copytree(data.attachments(old.id), data.attachments(new))
        for ledger in (path for each in family for path in data.provenance.glob(f"{each}.*")):
            with ledger.with_stem(new).open("ab") as copy:
                copy.write(ledger.read_bytes())
        if outset := next(filter(Path.exists, (data.lending / f"{each}.json" for each in family)), None):
            shutil.copy(outset, outset.with_stem(new))
    except OSError as error:
        raise StorageError(f"Cannot copy the session's files in {data.root}: {error}.") from error
