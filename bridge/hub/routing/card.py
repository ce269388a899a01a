"""The card on which the person accepts a route, or changes it."""

from dataclasses import replace

from bridge.hub.prompts import briefing
from bridge.hub.routing import offers
from bridge.hub.routing.proposals import ProposedRoute, route_for
from bridge.hub.routing.settings import read_settings, set_pin
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.model.cards import Permission
from bridge.model.decisions import Effect, Ruling
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.events import Decided
from bridge.model.requests import Answer
from bridge.model.routing import ROUTE_RULE, Pin
from bridge.model.workers import Route, RouteChange

_OF_THE_PLACE = {"direct", "host", "model", "effort", "agent"}


async def put_to_person(
    registry: SessionRegistry, live: LiveSession, proposal: ProposedRoute, reason: str, call: str, agent: str | None
) -> ProposedRoute:
    ready = await offers.ready_hosts(registry)
    mode, route = live.state.mode, route_for(registry, live.state, proposal).model_copy(update={"ready_hosts": ready})
    said = {"tool": "route", "title": _title(route), "effect": Effect.OTHER, "rule": ROUTE_RULE, "reason": reason}
    asked = {"call": call, "agent": agent, "mode": mode, "decision": Ruling.ASK}
    live.journal.record(Decided.model_validate(said | asked))

    def take_change(answer: Answer) -> None:
        """A change that cannot work keeps the card open."""
        nonlocal proposal
        change = answer.route or RouteChange()
        changed = _changed(registry, proposal, change)
        now = route_for(registry, live.state, changed)
        if not now.direct and now.hosts != route.hosts and now.hosts[0] not in ready:
            raise InvalidInput(f"`host` must be one that is ready ({', '.join(ready)}), not {now.hosts[0]}.")
        if change.pin:
            request = changed.order.request
            worker = Pin(host=now.hosts[0], model=request.model or None, effort=request.effort or None)
            set_pin(registry.context, now.task_class, Pin(direct=True) if now.direct else worker)
        proposal = changed

    def objection() -> str | None:
        # The card shows a mode, which this would make untrue.
        return None if live.state.mode is mode else "The mode changed. Route again if you still need to."

    shown = {"class": route.task_class, "summary": proposal.summary}
    shown |= {} if route.task == proposal.summary else {"task": route.task}
    permission = Permission.model_validate(said | {"input": shown, "route": route})
    closed = await live.cards.wait_for(permission, call, agent, before_allow=take_change, objection=objection)
    if closed.outcome != "allow":
        raise Conflict(briefing.not_allowed(closed, "the route"))
    return proposal


def _title(route: Route) -> str:
    if route.direct:
        return f"do {route.task_class} in this session"
    details = ", ".join(filter(None, (route.model, route.effort and f"{route.effort} effort")))
    return f"route {route.task_class} to {route.hosts[0]}{details and f' ({details})'} in {route.mode} mode"


def _changed(registry: SessionRegistry, proposal: ProposedRoute, change: RouteChange) -> ProposedRoute:
    given = change.model_dump(exclude_none=True, exclude={"pin"})
    if not given:
        return proposal
    of_a_worker = [name for name, value in given.items() if name not in ("task_class", "direct") and value]
    if change.direct and of_a_worker:
        raise InvalidInput(f"`{of_a_worker[0]}` is for a worker, so leave it out with `direct`.")
    direct = proposal.direct and not of_a_worker if change.direct is None else change.direct
    changed = replace(proposal, order=proposal.order.changed(change), direct=direct, by="person")
    is_reclassed = changed.task_class != proposal.task_class and not _OF_THE_PLACE.intersection(given)
    pin = read_settings(registry.context.data).pins.get(changed.task_class) if is_reclassed else None
    return changed.pinned(pin) if pin else changed
