"""In `ask`, an agent's dispatch is a card that shows the route and lets the person change it."""

from dataclasses import replace

from bridge.hub.prompts import briefing
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.hub.workers.routing import Order, check_agents_model, known_route, route_of
from bridge.model.cards import Permission
from bridge.model.decisions import Effect, Ruling
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.events import Decided
from bridge.model.modes import Mode
from bridge.model.requests import Answer

_REASON = "Needs approval in ask mode: it starts a worker."


async def approved_order(
    registry: SessionRegistry, parent: LiveSession, order: Order, call: str, agent: str | None, reason: str | None
) -> Order:
    """With `reason`, it opens a card in any mode."""
    route = (await route_of(registry, parent.state, order)).route
    await check_agents_model(registry, order, route)
    if (mode := parent.state.mode) is not Mode.ASK and reason is None:
        return order
    order = replace(order, hosts=route.hosts)  # A limit that comes or goes must not change what the card showed.
    title = f"dispatch {route.task_class} to {', '.join(route.hosts)} in {route.mode} mode"
    reason = reason or _REASON
    said = {"tool": "dispatch", "title": title, "effect": Effect.OTHER, "rule": "dispatch", "reason": reason}
    decided = said | {"call": call, "agent": agent, "mode": mode, "decision": Ruling.ASK}
    parent.journal.record(Decided.model_validate(decided))
    arguments = order.request.model_dump(mode="json", by_alias=True, exclude_defaults=True)

    def take_change(answer: Answer) -> None:
        nonlocal order
        if answer.route and (answer.route.direct or answer.route.pin):
            raise InvalidInput("`direct` and `pin` are for the card of a route, and this is a dispatch.")
        changed = order.changed(answer.route) if answer.route else order
        known_route(registry, parent.state, changed)  # A bad change keeps the card open.
        order = changed

    def objection() -> str | None:
        # The card shows the worker's mode, which a change of the parent's would make untrue.
        return None if parent.state.mode is mode else "The mode changed. Dispatch again if you still need to."

    permission = Permission.model_validate(said | {"input": arguments, "route": route})
    closed = await parent.cards.wait_for(permission, call, agent, before_allow=take_change, objection=objection)
    if closed.outcome != "allow":
        raise Conflict(briefing.not_allowed(closed, "the dispatch"))
    return order
