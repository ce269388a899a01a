"""The one place that builds a session's first event, and says what a session inherits from another."""

from dataclasses import dataclass

from bridge.hub.checkouts.placing import new_id
from bridge.model.choices import Effort
from bridge.model.events import SessionCreated
from bridge.model.modes import Ceiling, Mode, capped
from bridge.model.origins import Origin
from bridge.model.sessions import Session
from bridge.model.spending import Budget
from bridge.model.workers import Worker
from bridge.model.worktrees import Worktree


@dataclass(frozen=True)
class Lineage:
    """What ties a new session to a chat channel or to other sessions. Each field is one of `SessionCreated`."""

    channel: str | None = None
    parent: str | None = None
    worker: Worker | None = None
    ceiling: Ceiling | None = None
    refuse_cards: bool = False
    budget: Budget | None = None
    earlier: tuple[str, ...] = ()
    earlier_hosts: tuple[str, ...] = ()
    planned_in: tuple[str, ...] = ()
    forked_from: str | None = None
    schedule: str | None = None
    untrusted: bool = False
    stranger: bool = False
    routed: bool = False
    worktree: Worktree | None = None
    base: str | None = None
    sandboxed: bool = False

    @classmethod
    def of_worker(cls, parent: Session, worker: Worker, ceiling: Ceiling) -> "Lineage":
        return cls(
            channel=parent.channel,
            parent=parent.id,
            worker=worker,
            ceiling=ceiling,
            refuse_cards=parent.refuse_cards,
            stranger=parent.stranger,
            earlier_hosts=parent.earlier_hosts,
            planned_in=parent.planned_in,
        )

    @classmethod
    def of_move(cls, old: Session) -> "Lineage":
        """A move keeps the folder and every restriction."""
        return cls(
            channel=old.channel,
            ceiling=old.ceiling,
            refuse_cards=old.refuse_cards,
            budget=old.budget,
            earlier=(*old.earlier, old.id),
            earlier_hosts=(*old.earlier_hosts, old.host),
            planned_in=old.planned_in,
            schedule=old.schedule,
            routed=old.routed,
            untrusted=old.untrusted,
            stranger=old.stranger,
            worktree=old.worktree,
            base=old.base,
            sandboxed=old.sandboxed,
        )

    @classmethod
    def of_fork(cls, old: Session, host: str) -> "Lineage":
        """A fork keeps every restriction. It names no earlier sessions, since it gets copies of their rules."""
        shares_folder = old.worktree is None or old.worktree.state == "open"
        return cls(
            channel=old.channel,
            ceiling=old.ceiling,
            refuse_cards=old.refuse_cards,
            budget=old.budget,
            earlier_hosts=old.earlier_hosts if host == old.host else (*old.earlier_hosts, old.host),
            forked_from=old.id,
            routed=old.routed,
            untrusted=old.untrusted,
            # A person who has merged the work has taken it for their own.
            stranger=old.stranger and shares_folder,
            worktree=old.worktree if shares_folder else None,
            base=old.base,
            sandboxed=old.sandboxed,
        )

    @classmethod
    def of_plan(cls, chat: Session, latest: Session) -> "Lineage":
        """A person approved the plan, so the channel's level is left behind. The chat's deny rules still hold."""
        return cls(
            refuse_cards=latest.refuse_cards,
            earlier_hosts=(*latest.earlier_hosts, latest.host),
            planned_in=(*latest.earlier, latest.id),
            base=chat.base,
            stranger=chat.stranger,
            sandboxed=chat.sandboxed,
        )


def new_session(
    origin: Origin,
    *,
    host: str,
    cwd: str,
    mode: Mode,
    limit: Ceiling | None = None,
    model: str | None = None,
    effort: Effort | None = None,
    agent: str | None = None,
    title: str | None = None,
    lineage: Lineage | None = None,
    id: str | None = None,
) -> SessionCreated:
    """The session starts in `mode`, or as near to it as `limit` allows. The caller stores the event."""
    allowed, why = capped(mode, limit)
    return SessionCreated(
        session=id or new_id(),
        origin=origin,
        host=host,
        cwd=cwd,
        mode=allowed,
        requested_mode=None if allowed is mode else mode,
        capped=why,
        model=model,
        effort=effort,
        host_agent=agent,
        title=title,
        **vars(lineage or Lineage()),
    )
