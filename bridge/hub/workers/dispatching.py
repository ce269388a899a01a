"""Making a worker: its folder, its briefing and its first message."""

import asyncio
from dataclasses import replace

from bridge.hub.checkouts.locks import checkout_of
from bridge.hub.checkouts.placing import new_id, notices_on_base, placed, trusted_commit_at
from bridge.hub.git import worktrees
from bridge.hub.lending.bases import base_named
from bridge.hub.playbooks.playbooks import Playbook, load_playbook
from bridge.hub.prompts import briefing
from bridge.hub.session.creation import Lineage, new_session
from bridge.hub.session.messages import Outgoing, Post
from bridge.hub.session.pruned import restore_worktree
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.hub.workers.ceilings import lets_run_tests
from bridge.hub.workers.routing import Order, Routed, route_of
from bridge.model import events, sessions
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.sessions import Session
from bridge.model.workers import Worker
from bridge.model.worktrees import Base

_ROLE = (
    "You are a worker. Another agent or the user handed you one task, and sees only your report. Finish it on your "
    "own; ask the user only about a choice that is theirs. As your last step call the report tool of the bridge MCP "
    "server, with the status done, blocked or needs_input and a summary that stands alone."
)
_IN_WORKTREE = (
    "You work in your own copy of the project, with a copy of its installed dependencies but without build output. "
    "The user reviews your changes and merges them. Do not touch the original, and do not push. "
    "The copy may hold the user's uncommitted work, so if you commit, add your own files by name."
)
_ISOLATED = "You work in an empty temporary folder and cannot see the user's project. git_clone fetches a repository."
_WOULD_COLLIDE = (
    "Attempts at one task would overwrite each other's files in a shared folder. "
    "Let each have its own worktree, make them read-only, or dispatch to one host."
)


async def start_workers(registry: SessionRegistry, post: Post, parent: LiveSession, order: Order) -> list[Session]:
    """Starts all of them or none."""
    # Once it is under way it must not be cut in half, or a worktree would be left with no session.
    return await registry.run_to_end(_start(registry, post, parent, order))


async def _start(registry: SessionRegistry, post: Post, parent: LiveSession, order: Order) -> list[Session]:
    await restore_worktree(registry, parent.state.id)
    routed = await route_of(registry, parent.state, order)
    route = routed.route
    playbook = load_playbook(route.playbook, registry.context.data) if route.playbook else None
    group = order.group or (new_id() if len(route.hosts) > 1 else None)
    if group and route.mode.can_write and not route.worktree and routed.task_class.folder != "temporary":
        raise InvalidInput(_WOULD_COLLIDE)
    base = await _base_of(registry, order, routed)
    await parent.gate.keys.ready()
    # The worker's first events are stored before it has looked for keys itself.
    order = replace(order, request=parent.journal.masked(order.request))
    title = order.request.title or order.request.task
    made: list[events.SessionCreated] = []
    # The lock keeps the folder from which they start from being merged away meanwhile.
    async with registry.checkouts.held(checkout_of(parent.state), checkout_of(routed.source)):
        try:
            registry.check_can_go_on(parent.state)
            registry.check_can_go_on(registry.session(routed.source.id))
            for host in route.hosts:
                created = _created(registry, parent.state, order, routed, host, group)
                made.append(await _with_folder(registry, created, routed, title, base))
            guide = await _guide_for(registry, routed, made[0])
            if parent.turn.stopped and not order.by_person:
                raise Conflict(briefing.STOPPED)
        except BaseException:
            for worktree in filter(None, (created.worktree for created in made)):
                await asyncio.to_thread(worktrees.undo_creation, worktree, registry.context.env)
            raise
        if playbook and playbook.note:
            parent.journal.record(events.Notice(level="warning", text=playbook.note))
        return [_launch(registry, post, parent, order, routed, created, playbook, guide) for created in made]


async def _guide_for(registry: SessionRegistry, routed: Routed, created: events.SessionCreated) -> str | None:
    if "design" not in (routed.route.task_class, routed.route.playbook):
        return None
    from bridge.hub.style.summary import summary_for  # Its library of colours is large.

    return await asyncio.to_thread(summary_for, registry.context, sessions.created(created))


async def _base_of(registry: SessionRegistry, order: Order, routed: Routed) -> Base | None:
    if order.base is None:
        return None
    if not routed.route.worktree or routed.isolated or order.request.about:
        raise InvalidInput(
            "`base` needs a worktree of its own. That rules out `about`, `worktree: false`, a class that works "
            "in a temporary folder, and a parent that cannot write."
        )
    return await base_named(registry.context, routed.source.cwd, order.base)


def _created(
    registry: SessionRegistry, parent: Session, order: Order, routed: Routed, host: str, group: str | None
) -> events.SessionCreated:
    route, request = routed.route, order.request
    worker = Worker(
        task_class=route.task_class,
        project=parent.project,
        depth=parent.worker.depth + 1 if parent.worker else 1,
        run_began=registry.log.last_seq(),
        group=group,
        scope=route.scope,
        scope_fixed=(order.by_person and request.scope is not None) or routed.task_class.scope is not None,
        above=(*(parent.worker.above if parent.worker else ()), *parent.earlier, parent.id),
        isolated=routed.isolated,
        runs_tests=routed.task_class.runs_tests and lets_run_tests(parent, request.mode, routed.isolated),
        wakes_parent=order.wakes_parent,
        images=routed.task_class.images,
    )
    return new_session(
        order.origin,
        host=host,
        cwd=routed.source.cwd,
        mode=route.requested_mode,
        limit=routed.ceiling,
        model=(routed.task_class.model_on(host) if request.model is None else request.model) or None,
        effort=route.effort,
        agent=order.agent_on(host, routed.task_class),
        title=request.title,
        lineage=Lineage.of_worker(parent, worker, routed.ceiling),
    )


async def _with_folder(
    registry: SessionRegistry, created: events.SessionCreated, routed: Routed, title: str, base: Base | None
) -> events.SessionCreated:
    if routed.task_class.folder == "temporary":
        folder = registry.context.data.temporary_workspace(created.session)
        folder.mkdir(mode=0o700, parents=True)
        return created.model_copy(update={"cwd": str(folder)})
    trusted = trusted_commit_at(registry.log, created.cwd)
    if routed.route.worktree:
        return await placed(registry.context, created, True, title=title, base=base, trusted=trusted)
    return created.model_copy(update={"base": routed.source.base, "stranger": created.stranger or bool(trusted)})


def _launch(
    registry: SessionRegistry,
    post: Post,
    parent: LiveSession,
    order: Order,
    routed: Routed,
    created: events.SessionCreated,
    playbook: Playbook | None,
    guide: str | None,
) -> Session:
    journal = registry.add(created)
    for notice in notices_on_base(created.worktree):
        journal.record(notice)
    parent.journal.record(events.Dispatched(worker=created.session))
    text = _briefing(routed, created, playbook, about_another=routed.source.id != parent.state.id)
    journal.record(events.Briefed(playbook=playbook and playbook.name, text=f"{text}\n\n{guide}" if guide else text))
    if playbook and playbook.note:
        journal.record(events.Notice(level="warning", text=playbook.note))
    untrusted = parent.state.untrusted and not order.by_person
    post(created.session, Outgoing(order.origin, order.request.task, unattended=order.unattended, untrusted=untrusted))
    return registry.session(created.session)


def _briefing(routed: Routed, created: events.SessionCreated, playbook: Playbook | None, about_another: bool) -> str:
    scope, base = routed.route.scope, routed.source.base
    parts = [
        _ROLE,
        _IN_WORKTREE if created.worktree else None,
        _ISOLATED if routed.task_class.folder == "temporary" else None,
        f"These are another worker's files. `git diff {base}` and `git status` show its changes."
        if about_another and base
        else None,
        f"You may write only the files that match: {', '.join(scope) or '(none)'}." if scope is not None else None,
        routed.task_class.instructions,
        f"Follow this playbook.\n\n{playbook.text}" if playbook else None,
    ]
    return "\n\n".join(filter(None, parts))
