"""A route on its way to being chosen: as the model proposed it, then as a pin or the person changed it."""

from dataclasses import dataclass, replace
from typing import Literal

from bridge.hub.routing import offers
from bridge.hub.routing.settings import check_can_be_direct
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.workers.classes import class_named
from bridge.hub.workers.routing import Order, check_agents_model, known_route, route_of
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.routing import Pin
from bridge.model.sessions import Session
from bridge.model.workers import Route

_DESIGN = "design"
_MAX_NAMED = 5


@dataclass(frozen=True, slots=True)
class ProposedRoute:
    order: Order
    """What a worker would be given. A direct route has one too, since the person may want a worker after all."""
    summary: str
    confidence: float | None
    direct: bool
    by: Literal["model", "pin", "person"] = "model"

    @property
    def task_class(self) -> str:
        return self.order.request.task_class

    def pinned(self, pin: Pin) -> "ProposedRoute":
        return replace(self, order=pinned_order(self.order, pin), direct=pin.direct, by="pin")


def pinned_order(order: Order, pin: Pin) -> Order:
    chosen = {"host": pin.host, "model": pin.model, "effort": pin.effort, "agent": None}
    return replace(order, request=order.request.model_copy(update=chosen), hosts=())


def needs_sight(registry: SessionRegistry, task_class: str) -> bool:
    return _DESIGN in (task_class, class_named(task_class, registry.context.data).playbook)


def route_for(registry: SessionRegistry, session: Session, proposal: ProposedRoute) -> Route:
    """Makes the checks that need no word from a host."""
    request = proposal.order.request
    said = {"summary": proposal.summary, "confidence": proposal.confidence}
    if not proposal.direct:
        return known_route(registry, session, proposal.order).route.model_copy(update=said)
    check_can_be_direct(request.task_class, class_named(request.task_class, registry.context.data))
    own = Route(
        task=request.task,
        task_class=request.task_class,
        hosts=(session.host,),
        model=session.model or None,
        effort=session.effort,
        requested_mode=session.mode,
        mode=session.mode,
        capped=None,
        playbook=None,
        worktree=False,
        scope=None,
        direct=True,
    )
    return own.model_copy(update=said)


async def placed(registry: SessionRegistry, session: Session, proposal: ProposedRoute) -> ProposedRoute:
    """Settles the host and the model. An error says why the work cannot go there, and where it can."""
    route, order = route_for(registry, session, proposal) if proposal.direct else None, proposal.order
    if route is None:
        if named := order.request.host:
            await offers.check_ready(registry, session.host, named, order.request.model or None)
        route = (await route_of(registry, session, order)).route
        if not named:
            await offers.check_ready(registry, session.host, route.hosts[0], route.model)
        if proposal.by == "model":
            await check_agents_model(registry, order, route)
        # A limit that comes or goes must not change what a card showed.
        proposal = replace(proposal, order=replace(order, hosts=route.hosts))
    is_users_choice = proposal.by != "model" and (proposal.direct or order.request.model)
    if is_users_choice or not needs_sight(registry, route.task_class):
        return proposal
    return await _with_sight(registry, proposal, route)


async def _with_sight(registry: SessionRegistry, proposal: ProposedRoute, route: Route) -> ProposedRoute:
    order, host = proposal.order, route.hosts[0]
    if (seeing := await offers.with_sight(registry, host, route.model)) is None:
        return proposal
    if seeing and not (proposal.direct or order.request.model):
        await offers.check_ready(registry, host, host, seeing[0])
        return replace(proposal, order=replace(order, request=order.request.model_copy(update={"model": seeing[0]})))
    problem = f"Design needs a model that sees images, and {route.model or f'the default model of {host}'} does not."
    if seeing:
        raise InvalidInput(f"{problem} Route it to a worker on {host} with one of: {', '.join(seeing[:_MAX_NAMED])}.")
    others = ", ".join(name for name in await offers.ready_hosts(registry) if name != host)
    raise Conflict(f"{problem} {f'Route it to a worker on one of: {others}.' if others else 'Tell the user.'}")
