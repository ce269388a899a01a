"""Tools for handing out work, following it, and reporting on it."""

import asyncio
import contextlib

from pydantic import Field

from bridge.hub.changes.showing import work_of
from bridge.hub.journal.transcript import shortened
from bridge.hub.prompts import briefing
from bridge.hub.session.messages import Outgoing
from bridge.hub.session.session import LiveSession
from bridge.hub.tools.base import Caller, ToolSet
from bridge.hub.workers import results
from bridge.hub.workers.approval import approved_order
from bridge.hub.workers.catalogue import catalogue_text
from bridge.hub.workers.delivery import collect
from bridge.hub.workers.dispatching import start_workers
from bridge.hub.workers.routing import Order
from bridge.model.cards import Reply
from bridge.model.causes import Cause
from bridge.model.errors import InvalidInput, NotFound
from bridge.model.modes import Mode
from bridge.model.records import Request
from bridge.model.sessions import Session
from bridge.model.workers import Dispatch, ReportStatus, Result

tools = ToolSet()

_MAX_READ = 40_000


class DispatchTool(Dispatch):
    """Hand a task to a worker, which has its own context and can run on any host. You get its id at once and go on.
    Its result comes to you by itself, so end your turn rather than poll. Classes: explore, task, code, review, design,
    image, research, general; the catalogue tool has the details."""

    hosts: tuple[str, ...] = Field(default=(), max_length=8, description="Several, for one attempt on each.")


@tools.add
async def dispatch(caller: Caller, request: DispatchTool) -> Reply:
    if request.host and request.hosts:
        raise InvalidInput("Give `host` or `hosts`, not both.")
    caller.crew.count_unasked_runs(caller.live.state, len(request.hosts) or 1)
    order = Order(request, request.hosts, unattended=caller.live.turn.unattended)
    reason = None
    if caller.live.state.routed:
        from bridge.hub.routing.router import for_dispatch  # A hub with no routed session need not load it.

        order, reason = for_dispatch(caller.registry, caller.live.state, order)
    order = await approved_order(caller.registry, caller.live, order, caller.call, caller.agent, reason)
    started = await start_workers(caller.registry, caller.messenger.post, caller.live, order)
    lines = started_lines(caller.live.state, started)
    return Reply(True, "\n".join(["Dispatched.", *lines, "The result will come to you as a message."]))


def started_lines(parent: Session, started: list[Session]) -> list[str]:
    lines = [_line(session) for session in started]
    if started[0].capped and parent.mode is Mode.PLAN:
        lines.append("Dispatch the implementation after the plan is approved.")
    elif started[0].capped and not parent.mode.can_write:
        lines.append("Hand in a plan, and dispatch the implementation after the plan is approved.")
    return lines


def _line(session: Session) -> str:
    worker = results.worker_of(session)
    state = worker.result.status if worker.state == "finished" and worker.result else worker.state
    mode = f"mode {session.mode}"
    if session.capped:
        mode = f"requested mode {session.requested_mode}, effective mode {session.mode}"
    facts = [worker.task_class, session.host, session.model, mode, state]
    facts.append(f"goes on as worker {session.moved_to}" if session.moved_to else None)
    facts.append("waiting for the user" if session.open_cards else None)
    facts.append(f"paused ({session.pause.text})" if session.pause else None)
    if session.worktree and session.worktree.state != "discarded" and not session.moved_to:
        facts.append("merged" if session.worktree.state == "merged" else "in its own worktree, not merged")
    return f"Worker {session.id}: {', '.join(filter(None, facts))}. {session.capped or ''}".rstrip()


class Catalogue(Request):
    """List the task classes and hosts that dispatch accepts."""

    host: str | None = Field(default=None, description="List this host's models too.")


@tools.add
async def catalogue(caller: Caller, request: Catalogue) -> Reply:
    ready = None
    if caller.live.state.routed:
        from bridge.hub.routing.offers import ready_hosts

        ready = await ready_hosts(caller.registry)
    return Reply(True, await catalogue_text(caller.registry, request.host, ready))


class ListWorkers(Request):
    """List your workers."""

    unfinished: bool = Field(default=False, description="Only those that are queued or running.")


@tools.add
async def worker_list(caller: Caller, request: ListWorkers) -> Reply:
    state = caller.live.state
    own = [
        each for each in caller.registry.log.children(state.id) if not request.unfinished or each.id in state.awaited
    ]
    nothing = "You have no unfinished workers." if request.unfinished else "You have no workers."
    return Reply(True, "\n".join(f"{_line(each)} Task: {each.title}" for each in own) or nothing)


class _OfWorker(Request):
    id: str = Field(description="One of your workers.")


def _own(caller: Caller, worker: str) -> LiveSession:
    found = caller.registry.log.session(worker)
    if found is None or found.parent != caller.live.state.id:
        raise NotFound(f"You have no worker {worker}. worker_list names yours.")
    return caller.registry.drive(caller.registry.latest(found).id)


class WorkerStatus(_OfWorker):
    """See a worker's state, mode, todos and spending."""


@tools.add
async def worker_status(caller: Caller, request: WorkerStatus) -> Reply:
    state = _own(caller, request.id).state
    price = "" if state.usage.cost is None else f", ${state.usage.cost:.2f}"
    price += f", with no price for {state.usage.unpriced_tokens}" if price and state.usage.unpriced_tokens else ""
    spent = f"Used {state.usage.input_tokens + state.usage.output_tokens} tokens{price}."
    todos = "\n".join(f"- [{todo.status}] {todo.text}" for todo in state.todos)
    return Reply(True, "\n".join(filter(None, (_line(state), spent, todos and results.untrusted(todos)))))


class WorkerRead(_OfWorker):
    """Read what a worker has said and done in its latest run."""

    diff: bool = Field(default=False, description="Read the changes that it made instead.")


@tools.add
async def worker_read(caller: Caller, request: WorkerRead) -> Reply:
    state = _own(caller, request.id).state
    if request.diff:
        text = results.diff_of(await work_of(caller.registry, state.id))
    else:
        text = results.record_of(caller.registry.log, state)
    return Reply(True, f"{_line(state)}\n{results.untrusted(shortened(text, _MAX_READ))}")


class WorkerWait(Request):
    """Wait for your workers' results. Use it only if you cannot go on, or end your turn, without them."""

    id: str | None = Field(default=None, description="Leave out to wait for all.")
    timeout_seconds: float = Field(default=600, ge=0, le=3600)


@tools.add
async def worker_wait(caller: Caller, request: WorkerWait) -> Reply:
    live, only, began = caller.live, request.id and _own(caller, request.id).state.id, caller.registry.log.last_seq()
    if caller.agent and not only:
        raise InvalidInput("A subagent must give `id`, or it would take results that are meant for the main agent.")

    def wanted() -> str | None:
        found = caller.registry.find(only) if only else None
        return caller.registry.latest(found).id if found else only  # It can move to another host meanwhile.

    def awaited() -> list[str]:
        return [each for each in live.state.awaited if wanted() in (None, each)]

    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(request.timeout_seconds):
            while awaited() and not live.turn.stopped:
                await caller.crew.next_result()
    # A host can end a turn without cancelling its calls, and then nobody would read the results.
    abandoned = not caller.agent and next(caller.registry.log.replay(live.state.id, ("turn.ended",), began), None)
    if live.turn.stopped or abandoned:
        return Reply(False, briefing.STOPPED)
    parts = [*collect(live, wanted()), *(_line(caller.registry.session(each)) for each in awaited())]
    return Reply(True, "\n\n".join(parts) or "There is nothing to wait for. You have had every result.")


class WorkerSend(_OfWorker):
    """Send a worker a message. One that has finished starts again with its context, and reports again."""

    text: str = Field(pattern=r"\S", max_length=200_000)


@tools.add
async def worker_send(caller: Caller, request: WorkerSend) -> Reply:
    worker = _own(caller, request.id)
    live = caller.live
    if live.state.reviewing and worker.state.mode.can_write:
        return Reply(False, f"{briefing.REVIEWING} That worker can write, so it is sent nothing.")
    message = Outgoing(
        "agent", request.text, steer=True, unattended=live.turn.unattended, untrusted=live.state.untrusted, sender=live
    )
    await caller.messenger.send(worker.state.id, message)
    return Reply(True, f"Sent. {_line(worker.state)}")


class WorkerStop(_OfWorker):
    """Stop a worker and its own workers, and get what it has so far."""


@tools.add
async def worker_stop(caller: Caller, request: WorkerStop) -> Reply:
    worker = _own(caller, request.id)
    await caller.crew.stop(worker, drop_queue=True, cause=Cause("Its parent's agent stopped it."))
    if caller.live.turn.stopped:
        return Reply(False, briefing.STOPPED)
    return Reply(True, "\n\n".join(collect(caller.live, worker.state.id)) or _line(worker.state))


class ReportResult(Request):
    """For workers only: hand in your result as your last step, then end your turn."""

    status: ReportStatus
    summary: str = Field(pattern=r"\S", description="What whoever dispatched you needs. They see nothing else.")
    follow_ups: tuple[str, ...] = Field(default=(), max_length=20, description="Work that is left, or your questions.")


@tools.add
async def report(caller: Caller, request: ReportResult) -> Reply:
    if caller.live.state.worker is None:
        raise InvalidInput("You are not a worker. Give the user your answer as usual.")
    if len(request.summary) + sum(map(len, request.follow_ups)) > results.MAX_IN_SUMMARY:
        raise InvalidInput(f"That is over {results.MAX_IN_SUMMARY} characters. Shorten it, and report again.")
    caller.crew.note_report(caller.live.state.id, Result(**request.model_dump()))
    return Reply(True, "Noted. End your turn now, and it is delivered.")
