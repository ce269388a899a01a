"""A paused worker's run going on in a new worker on another host. A session itself never changes its host."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from bridge.hub.session.creation import Lineage
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.workers.classes import class_named
from bridge.hub.workers.results import worker_of
from bridge.model import events
from bridge.model.errors import BridgeError
from bridge.model.sessions import Session
from bridge.model.workers import Result


def can_move(worker: Session) -> bool:
    """A host's own agent, and an attempt that is to be compared, belong to their host.

    In a folder that it shares, only its own record tells which files it changed, and that would be left behind.
    """
    own = worker_of(worker)
    if own.images == "model":  # A fallback host need not make them.
        return False
    return not (worker.agent or own.group) and bool(worker.worktree or own.isolated or not worker.mode.can_write)


def model_on(registry: SessionRegistry, worker: Session, host: str) -> str | None:
    with contextlib.suppress(BridgeError):  # Its class may have been deleted since.
        return class_named(worker_of(worker).task_class, registry.context.data).model_on(host) or None
    return None


def lineage_of(registry: SessionRegistry, old: Session) -> Lineage:
    fresh = {"state": "queued", "runs": 0, "run_began": registry.log.last_seq(), "result": None}
    return replace(Lineage.of_move(old), parent=old.parent, worker=worker_of(old).model_copy(update=fresh))


def relieving(registry: SessionRegistry, old: Session, new: str) -> Iterator[events.Event]:
    """Each event names its session. The parent gets one result, which is the new worker's."""
    if old.briefing:
        yield registry.log.event(old.briefing).model_copy(update={"session": new})
    worker = worker_of(old)
    result = Result(status="stopped", summary="", cause=f"It was at a usage limit, and goes on as worker {new}.")
    ended = worker.model_copy(update={"state": "finished", "runs": worker.runs + 1, "result": result})
    yield events.WorkerChanged(session=old.id, worker=ended)
    yield events.Dispatched(session=old.parent or "", worker=new, replaces=old.id)
