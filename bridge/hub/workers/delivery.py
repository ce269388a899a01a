"""Putting a result in its parent's queue, and taking it out again for a tool's reply."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from bridge.hub.session.cuts import was_unattended
from bridge.hub.session.messages import Outgoing, Post
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.workers.escalation import advice_after
from bridge.hub.workers.results import as_message, worker_of
from bridge.model import events
from bridge.model.sessions import Session
from bridge.model.workers import AGAIN, Result

if TYPE_CHECKING:
    from bridge.hub.session.session import LiveSession


def result_key(worker: Session) -> str:
    """The id of the message with the result of its present run."""
    return f"{worker.id}-result-{worker_of(worker).runs + 1}"


def deliver(registry: SessionRegistry, post: Post, live: LiveSession, result: Result, quiet: bool) -> bool:
    """Returns whether the result is to wake the parent.

    The parent gets it first. After a failure between the two records, the message's id keeps it from coming twice.
    """
    state, worker = live.state, worker_of(live.state)
    parent, key = registry.drive(state.parent or ""), result_key(state)
    worktree = parent.state.worktree
    closed = parent.state.archived or (worktree is not None and worktree.state != "open")
    held = parent.state.cut is not None and parent.state.cut.holds_results
    advice = advice_after(registry, parent.state, state, result)
    message = Outgoing(
        "agent",
        "\n".join(filter(None, (as_message(registry, state, result), advice))),
        key=key,
        from_worker=state.id,
        unattended=was_unattended(registry.log, state.id),
        untrusted=state.untrusted,
        quiet=quiet or closed or held or not worker.wakes_parent,
    )
    post(parent.state.id, message)
    finished = worker.model_copy(update={"state": "finished", "runs": worker.runs + 1, "result": result})
    live.journal.record(events.WorkerChanged(worker=finished))
    return not message.quiet


def queue_again(parent: LiveSession, results: Sequence[events.Message]) -> None:
    """They wait for the next message, or a host that cannot start would be tried for ever."""
    awaited = parent.state.awaited
    for result in results:
        parent.journal.record(result.model_copy(update={"id": AGAIN + result.id, "seq": None, "quiet": True}))
    for worker in awaited:
        if worker not in parent.state.awaited:  # It has begun another run since.
            parent.journal.record(events.Dispatched(worker=worker))


def collect(parent: LiveSession, only: str | None) -> list[str]:
    """Takes results out of the queue, so that they do not come a second time as messages."""
    arrived = [each for each in parent.state.queue if each.from_worker and only in (None, each.from_worker)]
    for queued in arrived:
        parent.journal.record(events.MessageSteered(message=queued.id))
    parent.follow_ceiling()
    return [cast(events.Message, parent.journal.log.event(queued.seq)).text for queued in arrived]
