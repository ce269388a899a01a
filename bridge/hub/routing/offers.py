"""The hosts and models that a route may lead to."""

import re
from collections.abc import Sequence

from bridge.hub.hosts.pool import FAST_MODEL
from bridge.hub.session.registry import SessionRegistry
from bridge.model.adapter import ModelInfo
from bridge.model.choices import EFFORTS, Effort
from bridge.model.errors import Conflict, HostError
from bridge.model.routing import Assignee

_USUAL_EFFORT: Effort = "medium"


async def ready_hosts(registry: SessionRegistry) -> tuple[str, ...]:
    """Asks each host afresh, since a login can begin or end at any time."""
    hosts = registry.hosts
    hosts.ready = [status.name for status in await hosts.statuses() if status.ready]
    return tuple(name for name in hosts.ready if not hosts.limits.binding(name, None))


async def check_ready(registry: SessionRegistry, running: str, host: str, model: str | None) -> None:
    """`running` is a host that is known to work, and so need not be asked."""
    known = registry.hosts.named(host)
    if registry.hosts.limits.binding(known.name, model):
        problem = "is at its usage limit."
    elif known.name == running or (status := await registry.hosts.status(known)).ready:
        return
    else:
        problem = f"is not ready. {status.remedy}"
    others = ", ".join(name for name in await ready_hosts(registry) if name != known.name)
    raise Conflict(f"{known.title} {problem} {f'Ready hosts: {others}.' if others else 'No other host is ready.'}")


async def _listing(registry: SessionRegistry, host: str, model: str | None) -> tuple[ModelInfo | None, list[ModelInfo]]:
    """The model's own entry, if it has one, and the models that may stand in for it."""
    models = await registry.hosts.models_of(host)
    if model == FAST_MODEL:
        model = await registry.hosts.fast_model(registry.hosts.named(host))
    own = next((each for each in models if (each.id == model if model else each.default)), None)
    # They have its provider, so that code goes to no new company.
    provider = (own.id if own else model or "").rpartition("/")[0]
    return own, [each for each in models if each.id.rpartition("/")[0] == provider and not each.needs_pick]


async def with_sight(registry: SessionRegistry, host: str, model: str | None) -> Sequence[str] | None:
    """None unless the model is known to see no images. Then those beside it that do, the most like it first."""
    own, beside = await _listing(registry, host, model)
    if own is None or own.sees_images:
        return None
    seeing = (each for each in beside if each.sees_images)
    nearest = sorted(seeing, key=lambda each: (not _are_kin(own, each), abs(each.strength - own.strength)))
    return [each.id for each in nearest]


def _are_kin(one: ModelInfo, other: ModelInfo) -> bool:
    """Whether their names begin with one word, since a provider can serve the models of many makers."""
    first, second = (re.split(r"[^a-z]", each.id.rpartition("/")[2].lower())[0] for each in (one, other))
    return first == second


async def stronger_than(registry: SessionRegistry, now: Assignee, needs_sight: bool) -> Assignee | None:
    """The next larger model of the same provider, or else the same one thinking harder."""
    try:
        own, beside = await _listing(registry, now.host, now.model)
    except HostError:
        return None  # The work need not wait for a suggestion.
    if own is None:
        return None
    larger = [each for each in beside if each.strength > own.strength and (each.sees_images or not needs_sight)]
    if larger:
        nearest = min(larger, key=lambda each: (not _are_kin(own, each), each.strength, not each.default))
        return Assignee(host=now.host, model=nearest.id, effort=now.effort)
    from_effort = EFFORTS.index(now.effort or _USUAL_EFFORT)
    harder = next((effort for effort in own.efforts if EFFORTS.index(effort) > from_effort), None)
    return Assignee(host=now.host, model=own.id, effort=harder) if harder else None
