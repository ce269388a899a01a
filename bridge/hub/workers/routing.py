"""From what was asked for to where and how it will run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bridge.hub.hosts.pool import FAST_MODEL, find_program, with_remedy
from bridge.hub.session.agents import agent_named
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.settings.registry import host_named
from bridge.hub.workers import ceilings
from bridge.hub.workers.classes import TaskClass, class_named
from bridge.hub.workers.free_hosts import any_limited, default_host
from bridge.hub.workers.image_hosts import image_hosts, refuse_those_that_never_can
from bridge.model.errors import Conflict, InvalidInput, Problem
from bridge.model.modes import Ceiling, Mode, capped
from bridge.model.origins import Origin
from bridge.model.sessions import Session
from bridge.model.workers import Dispatch, NewWorker, Route, RouteChange
from bridge.policy.guards.scope import is_narrower
from bridge.policy.patterns import read_scope


@dataclass(frozen=True, slots=True)
class Order:
    request: Dispatch
    hosts: tuple[str, ...] = ()
    origin: Origin = "agent"
    unattended: bool = False
    wakes_parent: bool = True
    group: str | None = None

    @property
    def base(self) -> str | None:
        """Only a person names one, since fetching it takes their credentials."""
        return self.request.base if isinstance(self.request, NewWorker) else None

    @property
    def by_person(self) -> bool:
        return self.origin == "person"

    def agent_on(self, host: str, kind: TaskClass) -> str | None:
        return (kind.agent_on(host) if self.request.agent is None else self.request.agent) or None

    def changed(self, change: RouteChange) -> "Order":
        changes = change.model_dump(exclude_none=True, exclude={"direct", "pin"})
        if change.host:  # A model's id, or an agent's name, means nothing on another host.
            changes = {"model": None, "agent": None} | changes
        return replace(self, request=self.request.model_copy(update=changes), hosts=() if change.host else self.hosts)


@dataclass(frozen=True, slots=True)
class Routed:
    route: Route
    task_class: TaskClass
    source: Session
    """The workers start from this session's files."""
    ceiling: Ceiling
    isolated: bool


async def route_of(registry: SessionRegistry, parent: Session, order: Order) -> Routed:
    """Asks the other hosts whether they are logged in, where the class wants another or one is at its limit."""
    kind = class_named(order.request.task_class, registry.context.data)
    if kind.images == "model":
        named = order.hosts or tuple(filter(None, [order.request.host]))
        order = replace(order, hosts=await image_hosts(registry, order.request, named, kind, parent.host))
    elif not (order.hosts or order.request.host) and (kind.host == "other" or any_limited(registry)):
        await registry.hosts.learn_readiness()
    routed = known_route(registry, registry.session(parent.id), order)
    agents = [(host, agent) for host in routed.route.hosts if (agent := order.agent_on(host, kind))]
    for host, agent in agents:
        if (spelt := await agent_named(registry, host, routed.source.cwd, agent)) != agent:
            raise InvalidInput(f"`agent` is spelt {spelt}, not {agent}.")
    # Asking a host takes a moment, in which the parent's mode can change.
    return known_route(registry, registry.session(parent.id), order) if agents else routed


async def check_agents_model(registry: SessionRegistry, order: Order, route: Route) -> None:
    """Code goes to a model that may train on it only by a person's choice, which a class's model is."""
    if order.request.model in (None, "", FAST_MODEL):
        return
    if any(each.needs_pick for each in await registry.hosts.models_of(route.hosts[0]) if each.id == route.model):
        raise InvalidInput(
            f"{route.model} has no login or may train on code, so only the user can choose it. Take another."
        )


def known_route(registry: SessionRegistry, parent: Session, order: Order) -> Routed:
    request, most = order.request, registry.context.config.workers.depth
    registry.check_can_go_on(parent)
    if (parent.worker.depth if parent.worker else 0) >= most:
        raise Conflict(f"Workers can be nested {most} deep at most (`workers.depth`). This task must be done here.")
    kind, source = class_named(request.task_class, registry.context.data), _source(registry, parent, request.about)
    hosts = _hosts(registry, order, kind, parent, source)
    if kind.images == "model":
        refuse_those_that_never_can(registry.context.hosts, hosts)
    if request.model and request.model != FAST_MODEL and len(hosts) > 1:
        raise InvalidInput("`model` is one host's, so leave it out with several `hosts`.")
    isolated = kind.folder == "temporary" or bool(parent.worker and parent.worker.isolated)
    ceiling = ceilings.ISOLATED if isolated else ceilings.at_dispatch(parent)
    # Otherwise its cards would wait for a person who chose `auto` in order to be away.
    requested = request.mode or (Mode.AUTO if (kind.mode, parent.mode) == (Mode.WORKSPACE, Mode.AUTO) else kind.mode)
    mode, why = capped(requested, ceiling)
    route = Route(
        task=request.task,
        task_class=request.task_class,
        hosts=hosts,
        model=(kind.model_on(hosts[0]) if request.model is None else request.model) or None,
        effort=(kind.effort if request.effort is None else request.effort) or None,
        agent=order.agent_on(hosts[0], kind),
        requested_mode=requested,
        mode=mode,
        capped=why,
        playbook=kind.playbook or None,
        # A worktree adds a branch to the repository, which nothing below `ask` may do.
        worktree=ceiling.mode.can_write
        and (mode.can_write or bool(order.base) if request.worktree is None else request.worktree),
        scope=_scope(order, kind, parent),
    )
    return Routed(route, kind, source, ceiling, isolated)


def _source(registry: SessionRegistry, parent: Session, about: str | None) -> Session:
    if about is None:
        return parent
    other = registry.log.session(about)
    if other is None or other.parent != parent.id:
        raise InvalidInput(f"`about` must be one of this session's workers, and {about!r} is not.")
    if other.worktree and other.worktree.state != "open":
        raise Conflict(f"`about`: the worktree of {about} was {other.worktree.state}. Leave `about` out.")
    return other


def _hosts(
    registry: SessionRegistry, order: Order, kind: TaskClass, parent: Session, author: Session
) -> tuple[str, ...]:
    context = registry.context
    names = order.hosts or (
        order.request.host or default_host(registry, order.request, kind, parent.host, author.host),
    )
    hosts = [host_named(name, context.hosts) for name in names]
    for host in hosts:
        if not find_program(host, context.env, context.data):
            raise Conflict(with_remedy(host, Problem.MISSING, f"{host.title} is not installed."))
    return tuple(dict.fromkeys(host.name for host in hosts))


def _scope(order: Order, kind: TaskClass, parent: Session) -> tuple[str, ...] | None:
    """An agent cannot set aside the scope that the user gave a class."""
    asked = order.request.scope
    scope = kind.scope if asked is None or (kind.scope is not None and not order.by_person) else asked
    if scope is None:
        return parent.worker.scope if parent.worker else None
    return checked_scope(scope, parent)


def checked_scope(typed: Sequence[str], parent: Session) -> tuple[str, ...]:
    scope, bound = read_scope(typed), parent.worker.scope if parent.worker else None
    for glob in scope:
        if glob.startswith(("/", "~")) or ".." in glob.split("/"):
            raise InvalidInput(f"`scope` takes globs from the top of the workspace, such as `src/**`, not {glob!r}.")
        if not is_narrower(glob, bound):
            raise InvalidInput(f"`scope` cannot exceed the parent's ({', '.join(bound or ())}), as {glob!r} would.")
    return scope
